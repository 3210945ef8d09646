"""The option that says how much history to read."""

import time
from datetime import datetime
from typing import Annotated

import typer

from jobgauge.model.errors import BadInputError
from jobgauge.model.spans import span_s
from jobgauge.model.text import quoted

SinceOption = Annotated[
    str | None,
    typer.Option(
        "--since", metavar="WHEN", help="Also read history, back to a date such as 2025-01-31, or for 30d."
    ),
]
_YEAR_2000 = 946_684_800


def parse_since(text: str | None) -> int | None:
    if text is None:
        return None
    now = int(time.time())
    try:
        age_s = span_s(text)
        since = int(datetime.fromisoformat(text).timestamp()) if age_s is None else now - age_s
    except (ValueError, OverflowError) as error:
        raise BadInputError(
            f"--since {quoted(text)} is neither a date such as 2025-01-31 nor an age such as 12h, 30d or 4w"
        ) from error
    if not _YEAR_2000 <= since <= now:
        raise BadInputError(f"--since {quoted(text)} must lie between the year 2000 and now")
    return since
