"""Copies a data folder's database to PostgreSQL."""

from pathlib import Path

from jobgauge.store.engines.sqlite import alone_in
from jobgauge.store.upkeep.filling import fill
from jobgauge.store.upkeep.progress import Show
from jobgauge.store.upkeep.snapshots import snapshot_of_file
from jobgauge.store.upkeep.sqlite_files import IN_USE, file_in


def move_to_postgresql(folder: Path, url: str, show: Show) -> int:
    """Gives the number of rows. Nothing may use the folder meanwhile, or the copy would lack its work."""
    path = file_in(folder)
    with alone_in(folder), snapshot_of_file(path, IN_USE) as source:
        return fill(source, url, show).rows
