"""SQLite files, taken as they are: nothing here creates tables or migrates them."""

import fcntl
import glob
import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from jobgauge.model.errors import BadInputError
from jobgauge.store.engines.sqlite import FILE_NAME
from jobgauge.store.errors import InUseError, StoreError
from jobgauge.store.upkeep.progress import Show

IN_USE = "mode=ro"  # a server may be writing to it
AT_REST = "immutable=1"  # takes no locks, so it may lie on a network file system
PRIVATE = "mode=rw&nolock=1"  # one that only this process knows of
_STEPS_BETWEEN_SIGNS = 20_000
_MOST_FAULTS = 20


def file_in(folder: Path) -> Path:
    path = folder / FILE_NAME
    with as_store_errors(f"read {folder}"):
        if not path.is_file():
            raise BadInputError(f"{folder} is no data folder: it has no {FILE_NAME}")
    return path


@contextmanager
def as_store_errors(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"cannot {action}: {error.strerror}") from error
    except (DBAPIError, sqlite3.Error) as error:
        if not isinstance(cause := getattr(error, "orig", error), sqlite3.Error):
            raise  # PostgreSQL's, on the other side of a copy
        raise StoreError(f"cannot {action}: {cause}") from error


@contextmanager
def opened(path: Path, how: str) -> Iterator[Connection]:
    """Each statement commits by itself, unless the caller says BEGIN."""

    def connect() -> sqlite3.Connection:
        return sqlite3.connect(_uri(path, how), uri=True, isolation_level=None, timeout=30)

    with create_engine("sqlite://", creator=connect, poolclass=NullPool).connect() as connection:
        yield connection


@contextmanager
def partial_for(path: Path) -> Iterator[Path]:
    """An empty, private file beside the path. It is gone afterwards, and so is any that a kill has left."""
    prefix, suffix = f".{path.name}.", ".partial"
    for left in path.parent.glob(f"{glob.escape(prefix)}{'?' * 8}{suffix}*"):
        with suppress(FileNotFoundError, PermissionError), left.open("r+b") as abandoned:
            _claim(abandoned.fileno(), path)
            left.unlink()
    file, name = tempfile.mkstemp(suffix, prefix, path.parent)
    try:
        _claim(file, path)
        yield Path(name)
    finally:
        os.close(file)
        for end in ("", "-journal"):
            Path(name + end).unlink(missing_ok=True)


def _claim(file: int, path: Path) -> None:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InUseError(f"another command is writing {path}: wait for that") from None
    except OSError:
        pass  # some network file systems have no locks


def copy_compactly(source: Path, target: Path, show: Show) -> None:
    """One snapshot, without its free pages, into an empty file. No writer waits for it."""
    with opened(source, IN_USE) as connection:
        used = (
            "SELECT (page_count - freelist_count) * page_size"
            " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        total = connection.exec_driver_sql(used).scalar_one() >> 20
        with _signs_of_life(connection, lambda: show("Copying MiB", target.stat().st_size >> 20, total)):
            connection.exec_driver_sql("VACUUM INTO ?", (_uri(target, PRIVATE),))


def faults_of(connection: Connection, show: Show) -> list[str]:
    """What SQLite itself finds wrong with its pages and indexes."""
    try:
        with _signs_of_life(connection, lambda: show("Checking pages and indexes", 0, None)):
            found = connection.exec_driver_sql(f"PRAGMA integrity_check({_MOST_FAULTS})").scalars().all()
    except DBAPIError as error:
        return [str(error.orig)]
    return [line for text in found for line in text.splitlines() if line != "ok" and line[:3] != "***"]


def sync(path: Path) -> None:
    """A file's content, or a folder's names."""
    file = os.open(path, os.O_RDONLY)
    try:
        os.fsync(file)
    finally:
        os.close(file)


@contextmanager
def _signs_of_life(connection: Connection, give: Callable[[], None]) -> Iterator[None]:
    driver = connection.connection.driver_connection
    assert driver is not None
    driver.set_progress_handler(give, _STEPS_BETWEEN_SIGNS)
    try:
        yield
    except DBAPIError as error:
        if getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_INTERRUPT:
            raise KeyboardInterrupt from None  # the driver swallows one that is raised in the handler
        raise
    finally:
        driver.set_progress_handler(None, 0)


def _uri(path: Path, how: str) -> str:
    return f"{path.absolute().as_uri()}?{how}"
