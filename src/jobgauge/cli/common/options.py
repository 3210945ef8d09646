"""Options that several commands share."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import typer

from jobgauge.model.errors import BadInputError
from jobgauge.model.text import printable, quoted
from jobgauge.settings import Settings, load_settings

if TYPE_CHECKING:
    from jobgauge.store.store import Store

DataOption = Annotated[
    Path | None,
    typer.Option(
        "--data",
        metavar="DIR",
        help="The data folder, unless `database` is set. Default: ~/.local/share/jobgauge",
    ),
]
TimezoneOption = Annotated[
    str | None,
    typer.Option(
        "--timezone", metavar="ZONE", help="The zone of times in saved text. Default: this machine's."
    ),
]
ScopeOption = Annotated[
    str | None,
    typer.Option(
        "--scope",
        metavar="SCOPE",
        help="Give each metric by node, socket, memoryDomain, core, hwthread or accelerator.",
    ),
]
ColumnsOption = Annotated[
    str | None,
    typer.Option(
        "--columns", metavar="NAMES", help="The fields of sacct or sstat output that has no header."
    ),
]


def settings_with(data: Path | None) -> Settings:
    settings = load_settings()
    if data is None:
        return settings
    if settings.database and os.path.exists(data / "jobgauge.db"):
        print(
            f"jobgauge: the setting `database` wins over the data in {data}, which are not used",
            file=sys.stderr,
        )
    return replace(settings, data=str(data))


def settings_to_change(data: Path | None) -> Settings:
    """For commands that delete or replace. A trial on a copy must never reach the real database."""
    if data and load_settings().database:
        raise BadInputError("--data names a folder, but the setting `database` names PostgreSQL: drop one")
    return settings_with(data)


@contextmanager
def store_at(data: Path | None) -> Iterator["Store"]:
    """Says when it is new: after a typo or as the wrong user, no server would ever see the change."""
    from jobgauge.store.store import Store

    settings = settings_with(data)
    is_new = not (settings.database or os.path.exists(settings.data_folder / "jobgauge.db"))
    note = f"made a new database in {settings.data_folder}"
    with closing(Store(settings.data_folder, settings.database)) as store:
        try:
            yield store
        except BadInputError as error:
            if is_new:
                raise BadInputError(f"{error} ({note})") from error
            raise
    if is_new:
        print(printable(f"jobgauge: {note}"), file=sys.stderr)


def zone_named(name: str | None) -> tzinfo | None:
    try:
        return None if name is None else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise BadInputError(f"{quoted(name or '')} is not a time zone such as Europe/Oslo") from error
