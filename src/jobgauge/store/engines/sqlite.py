"""The store in one SQLite file of the data folder."""

import fcntl
import os
import re
import shutil
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from sqlite3 import Connection as SqliteConnection

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import OperationalError

from jobgauge.store.errors import InUseError, StoreError

FILE_NAME = "jobgauge.db"
_NETWORK_FILE_SYSTEMS = re.compile(
    r"nfs4?|lustre|gpfs|beegfs|cifs|smb3|ceph|panfs|wekafs|afs|fuse\.(sshfs|glusterfs)"
)
_BUSY_TIMEOUT_S = 30
_PRAGMAS = (
    f"journal_size_limit={64 << 20}",
    "synchronous=FULL",  # an agent forgets a sample once the server has answered
    "foreign_keys=ON",
    "secure_delete=FAST",  # Debian's default would write zeros over all that compaction frees
)


class Sqlite:
    # With the pages that are only in the journal so far, as all of a new database's are.
    size_query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"

    def __init__(self, folder: Path) -> None:
        prepare_folder(folder)
        held = _lock_folder(
            folder, fcntl.LOCK_SH, f"{folder} is being restored, moved or wiped: wait for that"
        )
        self._leave_folder = weakref.finalize(self, os.close, held)
        self._folder = folder
        self.name = str(folder / FILE_NAME)
        self.engine = create_engine(
            URL.create("sqlite", database=self.name),
            connect_args={"timeout": _BUSY_TIMEOUT_S, "isolation_level": None},
            max_overflow=-1,
        )
        event.listen(self.engine, "connect", _configure)

    def prepare(self, connection: Connection) -> None:
        """What the file itself remembers."""
        # Only a new file can be made to shrink later. On any other, the pragma would wait for the write lock.
        if connection.exec_driver_sql("PRAGMA page_count").scalar() == 0:
            # Not INCREMENTAL, which searches all free pages for each one that it gives back.
            connection.exec_driver_sql("PRAGMA auto_vacuum=FULL")
        # Of two processes that change the mode at once, SQLite fails one without a wait.
        deadline = time.monotonic() + _BUSY_TIMEOUT_S
        while True:
            try:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL").scalar()
                return
            except OperationalError as error:
                if "locked" not in str(error.orig) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def begin_read(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def begin_write(self, connection: Connection) -> None:
        # Taking the lock at once makes a second writer wait, where a later upgrade would make it fail.
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    begin_write_samples = begin_write

    @contextmanager
    def lock(self, name: str) -> Iterator[Callable[[], bool]]:
        # A file of its own: closing a second descriptor of the database would drop SQLite's locks.
        path = self._folder / f"{name}.lock"
        try:
            file = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        except OSError as error:
            raise StoreError(f"cannot open {path}: {error.strerror}") from error
        try:
            is_held = _try_lock(file)
            if os.geteuid() == 0 and os.fstat(file).st_nlink == 1:  # else the server could never open it
                os.fchown(file, self._folder.stat().st_uid, -1)
            yield lambda: is_held
        finally:
            os.close(file)

    def free_bytes(self) -> int | None:
        return shutil.disk_usage(self._folder).free

    def cause_of(self, error: BaseException) -> str:
        return str(error)

    def close(self) -> None:
        self.engine.dispose()
        self._leave_folder()


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Refuses while any process has the folder's database open, and lets none open it meanwhile."""
    held = _lock_folder(folder, fcntl.LOCK_EX, f"a server or a command is using {folder}: stop it first")
    try:
        yield
    finally:
        os.close(held)


def file_system_of(folder: Path, mounts: str) -> str:
    """The type of the mount that holds `folder`, by the text of /proc/self/mounts."""
    holding = [
        (len(point), place, kind)
        for place, (_, point, kind, *_) in enumerate(map(str.split, mounts.splitlines()))
        if folder.is_relative_to(point.replace(r"\040", " "))
    ]
    return max(holding)[2] if holding else ""


def _lock_folder(folder: Path, kind: int, refusal: str) -> int:
    try:
        held = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise StoreError(f"cannot open {folder}: {error.strerror}") from error
    if not _try_lock(held, kind):
        os.close(held)
        raise InUseError(refusal)
    return held


def _try_lock(file: int, kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def prepare_folder(folder: Path, with_file: bool = True) -> None:
    try:
        mounts = Path("/proc/self/mounts")
        kind = file_system_of(folder.resolve(), mounts.read_text(errors="replace") if mounts.exists() else "")
        if _NETWORK_FILE_SYSTEMS.fullmatch(kind):
            raise StoreError(
                f"the data folder {folder} is on {kind}, where SQLite is unsafe: choose a local one"
            )
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise PermissionError(0, "Permission denied")
        # It holds every user's jobs. SQLite gives its journal the same mode.
        if with_file and not (folder / FILE_NAME).exists():
            (folder / FILE_NAME).touch(mode=0o600)
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise StoreError(f"cannot write to the data folder {folder}: {cause}") from error


def _configure(connection: SqliteConnection, _record: object) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
