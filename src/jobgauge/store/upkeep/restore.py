"""Makes a backup the content of a data folder, or of an empty PostgreSQL database."""

import time
from pathlib import Path

from jobgauge.model.errors import BadInputError
from jobgauge.store.engines.sqlite import FILE_NAME, alone_in, prepare_folder
from jobgauge.store.upkeep.backup_file import require_as_written, require_backup, unseal
from jobgauge.store.upkeep.filling import fill
from jobgauge.store.upkeep.progress import Show
from jobgauge.store.upkeep.replacing import replace_database
from jobgauge.store.upkeep.snapshots import require_known, snapshot_of_file
from jobgauge.store.upkeep.sqlite_files import AT_REST, as_store_errors, opened, partial_for, sync


def restore_to_folder(backup: Path, folder: Path, may_replace: bool, show: Show) -> Path | None:
    """Gives the new name of the database that was there."""
    require_backup(backup)
    prepare_folder(folder, with_file=False)
    path = folder / FILE_NAME
    with as_store_errors(f"restore into {folder}"), alone_in(folder):
        has_data = any(one.exists() and one.stat().st_size for one in (path, Path(f"{path}-wal")))
        if has_data and not may_replace:
            raise BadInputError(
                f"{folder} holds a database: add --replace, which keeps it under another name"
            )
        with partial_for(path) as partial:
            with partial.open("wb") as copy:
                require_as_written(backup, show, copy)
            unseal(partial)
            with opened(partial, AT_REST) as connection:
                require_known(connection, str(backup))  # an older format is migrated when it is opened
            kept = _free_name(path) if has_data else None
            replace_database(path, partial, kept)
        sync(folder.absolute().parent)  # the folder itself may be new
    return kept


def restore_to_postgresql(backup: Path, url: str, show: Show) -> str:
    """Gives the database's name."""
    require_as_written(backup, show)
    with snapshot_of_file(backup, AT_REST) as source:
        return fill(source, url, show).place


def _free_name(path: Path) -> Path:
    moment = int(time.time())
    while (
        kept := Path(f"{path}.replaced-{time.strftime('%Y%m%d-%H%M%S', time.localtime(moment))}")
    ).exists():
        moment += 1
    return kept
