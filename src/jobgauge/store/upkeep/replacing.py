"""Puts another file in the place of a data folder's database, in one step."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from jobgauge.store.upkeep.sqlite_files import sync

_UNUSABLE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def replace_database(path: Path, new: Path, keep_as: Path | None = None) -> None:
    """No other process may use the folder. A kill leaves the old database or the new."""
    if os.geteuid() == 0:  # else the server could not open it
        owner = (path if path.exists() else path.parent).stat()
        os.chown(new, owner.st_uid, owner.st_gid, follow_symlinks=False)
    sync(new)
    journal = Path(f"{path}-wal")
    if path.exists():
        _empty_journal(path)
        if keep_as:
            os.link(path, keep_as)
    # SQLite would apply an old journal to the new file. One is left only beside a file that it cannot open.
    if keep_as and journal.exists():
        os.rename(journal, f"{keep_as}-wal")
    for end in ("-wal", "-shm", "-journal"):
        Path(f"{path}{end}").unlink(missing_ok=True)
    sync(path.parent)
    os.replace(new, path)
    sync(path.parent)


def _empty_journal(path: Path) -> None:
    try:
        with closing(sqlite3.connect(path, timeout=5)) as connection:
            is_blocked, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF not in _UNUSABLE:
            raise
    except UnicodeDecodeError:  # SQLite's complaint quotes a damaged schema
        pass
    else:
        if is_blocked:
            raise sqlite3.OperationalError("another program is using the database")
