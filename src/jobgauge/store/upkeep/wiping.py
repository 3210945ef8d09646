"""Writes a data folder's database anew, since deleted rows linger in its free pages and its journal."""

from pathlib import Path

from jobgauge.store.engines.sqlite import alone_in
from jobgauge.store.upkeep.progress import Show
from jobgauge.store.upkeep.replacing import replace_database
from jobgauge.store.upkeep.sqlite_files import as_store_errors, copy_compactly, file_in, partial_for


def wipe_deleted_rows(folder: Path, show: Show) -> None:
    path = file_in(folder)
    with as_store_errors(f"write {path} anew"), alone_in(folder), partial_for(path) as partial:
        copy_compactly(path, partial, show)
        replace_database(path, partial)
