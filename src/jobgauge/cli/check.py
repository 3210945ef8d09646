"""`jobgauge check`."""

from pathlib import Path
from typing import Annotated

import typer

from jobgauge.cli.common.options import DataOption, settings_with
from jobgauge.cli.common.progress import shown_progress
from jobgauge.model.errors import BadInputError
from jobgauge.model.text import printable


def check(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A backup to check instead of the store.")
    ] = None,
    data: DataOption = None,
) -> None:
    """Look for damage in all that the server has stored, and change nothing. The server may be running."""
    from jobgauge.store.upkeep.check import check_backup, check_store

    if file and data:
        raise BadInputError("name a backup or --data, not both")
    settings = settings_with(data)
    with shown_progress() as show:
        checked = (
            check_backup(file, show) if file else check_store(settings.data_folder, settings.database, show)
        )
    for line in (*checked.faults, *(f"Not checked: {what}" for what in checked.left_out)):
        print(printable(line))
    verdict = "It is damaged" if checked.faults else "No damage found"
    print(printable(f"Checked {checked.rows:,} rows of {checked.place}. {verdict}."))
    if checked.faults:
        raise typer.Exit(1)
