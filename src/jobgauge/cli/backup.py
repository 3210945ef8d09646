"""`jobgauge backup` and `jobgauge restore`."""

from pathlib import Path
from typing import Annotated

import typer

from jobgauge.cli.common.options import DataOption, settings_to_change, settings_with
from jobgauge.cli.common.progress import shown_progress
from jobgauge.model.errors import BadInputError
from jobgauge.model.text import printable


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write it.")],
    data: DataOption = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace an earlier backup of that name.")
    ] = False,
) -> None:
    """Write all that the server has stored to one file. The server may be running."""
    from jobgauge.analysis.wording import size
    from jobgauge.store.upkeep.backup import back_up

    settings = settings_with(data)
    with shown_progress() as show:
        back_up(settings.data_folder, settings.database, file, replace, show)
    print(printable(f"Wrote and verified {file}, {size(file.stat().st_size)}"))


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="From `jobgauge backup`.")],
    data: DataOption = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Set aside the database that the data folder holds.")
    ] = False,
) -> None:
    """Load a backup into the data folder, or into the empty database that the setting `database` names."""
    from jobgauge.store.upkeep.restore import restore_to_folder, restore_to_postgresql

    settings, kept = settings_to_change(data), None
    if settings.database and replace:
        raise BadInputError("--replace is for a data folder: on PostgreSQL, restore into a new database")
    with shown_progress() as show:
        if settings.database:
            place = restore_to_postgresql(file, settings.database, show)
        else:
            place, kept = (
                str(settings.data_folder),
                restore_to_folder(file, settings.data_folder, replace, show),
            )
    print(printable(f"Restored {file} into {place}"))
    if kept:
        print(printable(f"The database that was there is now {kept}. Delete it once all is well."))
