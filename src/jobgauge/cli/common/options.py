"""Options that several commands share."""

import os
import sys
from contextlib import closing
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import typer

from jobgauge.model.errors import BadInputError
from jobgauge.model.text import quoted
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


def store_at(data: Path | None) -> "closing[Store]":
    from jobgauge.store.store import Store

    settings = settings_with(data)
    return closing(Store(settings.data_folder, settings.database))


def zone_named(name: str | None) -> tzinfo | None:
    try:
        return None if name is None else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise BadInputError(f"{quoted(name or '')} is not a time zone such as Europe/Oslo") from error
