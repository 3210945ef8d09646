"""Writes a store, while it is in use, to one file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection

from jobgauge.model.errors import BadInputError
from jobgauge.store import migrating
from jobgauge.store.engines.sqlite import FILE_NAME
from jobgauge.store.errors import StoreError
from jobgauge.store.upkeep import sqlite_files
from jobgauge.store.upkeep.backup_file import is_backup, seal
from jobgauge.store.upkeep.copier import copy_tables
from jobgauge.store.upkeep.progress import Show
from jobgauge.store.upkeep.snapshots import require_known, snapshot_of_postgresql
from jobgauge.store.upkeep.sqlite_files import AT_REST, PRIVATE, as_store_errors, opened, sync


def back_up(folder: Path, url: str, path: Path, may_replace: bool, show: Show) -> None:
    """The file gets its name only once it is whole, verified and on the disk."""
    source = None if url else sqlite_files.file_in(folder)
    with as_store_errors(f"back up to {path}"):
        _require_room_at(path, may_replace)
        with sqlite_files.partial_for(path) as partial:
            if source:
                sqlite_files.copy_compactly(source, partial, show)
            else:
                _copy_from_postgresql(url, partial, show)
            _verify(partial, str(source or "the database"), show)
            seal(partial, show)
            sync(partial)
            # Unlike a rename, a link fails if the name was taken meanwhile.
            (os.replace if may_replace else os.link)(partial, path)
        sync(path.parent)


def _require_room_at(path: Path, may_replace: bool) -> None:
    if not path.parent.is_dir():
        raise BadInputError(f"there is no folder {path.parent}")
    if path.name in (FILE_NAME + end for end in ("", "-wal", "-shm", "-journal")):
        raise BadInputError(f"{path.name} is the name of a server's own file: choose another")
    if not os.path.lexists(path):
        return
    if not is_backup(path):
        raise BadInputError(f"{path} exists, and is no backup: choose another name")
    if not may_replace:
        raise BadInputError(f"{path} exists: choose another name, or add --replace")


def _copy_from_postgresql(url: str, partial: Path, show: Show) -> None:
    with opened(partial, PRIVATE) as target:
        for pragma in ("auto_vacuum=FULL", "journal_mode=MEMORY", "synchronous=OFF", "secure_delete=OFF"):
            target.exec_driver_sql(f"PRAGMA {pragma}")
        target.commit()

        @contextmanager
        def transaction() -> Iterator[Connection]:
            # Named here, or the source's connection would take the blame for a full disk.
            with as_store_errors(f"back up to {partial.parent}"), target.begin():
                target.exec_driver_sql("BEGIN")
                yield target

        with transaction():
            migrating.migrate(target)
        with snapshot_of_postgresql(url) as source:
            copy_tables(source, transaction, show)


def _verify(partial: Path, source: str, show: Show) -> None:
    with opened(partial, AT_REST) as copy:
        if faults := sqlite_files.faults_of(copy, show):
            raise StoreError(f"the copy of {source} is damaged ({faults[0]}): run `jobgauge check`")
        require_known(copy, source)  # an older format is kept as it is
