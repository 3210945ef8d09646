"""Opens the store's database, on SQLite or PostgreSQL, and gives transactions and locks."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, exc

from jobgauge.model.errors import BadInputError
from jobgauge.store import migrating
from jobgauge.store.engines.sqlite import FILE_NAME, Sqlite
from jobgauge.store.errors import StoreError

if TYPE_CHECKING:
    from jobgauge.store.engines.postgresql import Postgresql

__all__ = ["FILE_NAME", "Database", "StoreError"]


class Database:
    def __init__(self, folder: Path, url: str = "", *, migrates: bool = True) -> None:
        """With a URL, the tables are on that PostgreSQL server, and the folder is not touched."""
        self.folder, self.url, self.is_postgresql = folder, url, bool(url)
        self.path = folder / FILE_NAME
        self._backend = _postgresql(url) if url else Sqlite(folder)
        self.place = self._backend.name if url else str(folder)  # for messages: it has no password
        try:
            if migrates:
                self._migrate()
        except BaseException:
            self.close()
            raise

    def read(self) -> AbstractContextManager[Connection]:
        """Sees one snapshot throughout."""
        return self._transaction(self._backend.begin_read)

    def write(self) -> AbstractContextManager[Connection]:
        """One at a time, across all processes."""
        return self._transaction(self._backend.begin_write)

    def write_samples(self) -> AbstractContextManager[Connection]:
        """On PostgreSQL it runs beside other writers, and each statement sees their latest commits."""
        return self._transaction(self._backend.begin_write_samples)

    @contextmanager
    def outside_transaction(self) -> Iterator[Connection]:
        """For statements such as VACUUM. Each commits by itself."""
        with self._as_store_errors(), self._backend.engine.connect() as connection:
            yield (connection.execution_options(isolation_level="AUTOCOMMIT") if self.url else connection)

    @contextmanager
    def exclusively(self, name: str) -> Iterator[Callable[[], bool]]:
        """Takes a lock across processes, without waiting. Gives a function that tells whether it is held.

        Ask it before each piece of work: a restart of PostgreSQL takes the lock away for good.
        """
        with self._as_store_errors(), self._backend.lock(name) as is_held:
            yield is_held

    def size_bytes(self) -> int:
        with self.read() as connection:
            return int(connection.exec_driver_sql(self._backend.size_query).scalar_one())

    def free_bytes(self) -> int | None:
        return self._backend.free_bytes()

    def close(self) -> None:
        self._backend.close()

    @contextmanager
    def _transaction(self, begin: Callable[[Connection], None]) -> Iterator[Connection]:
        with self._as_store_errors(), self._backend.engine.begin() as connection:
            begin(connection)
            yield connection

    @contextmanager
    def _as_store_errors(self) -> Iterator[None]:
        name, driver_error = self._backend.name, self._backend.engine.dialect.loaded_dbapi.Error
        try:
            yield
        except exc.TimeoutError as error:
            raise StoreError(f"cannot use {name}: all connections to it are busy") from error
        except (exc.DBAPIError, driver_error) as error:
            cause = self._backend.cause_of(getattr(error, "orig", error))
            raise StoreError(f"cannot use {name}: {cause}") from error

    def _migrate(self) -> None:
        """Changes nothing until it knows the format, and takes no lock where that is the current one."""
        with self.read() as connection:
            is_current = migrating.is_current(connection, self._backend.name)
        with self.outside_transaction() as connection:
            self._backend.prepare(connection)
        if is_current:
            return
        with self.write() as connection:
            if not migrating.is_current(
                connection, self._backend.name
            ):  # another process may have been first
                migrating.migrate(connection)


def _postgresql(url: str) -> "Postgresql":
    if not find_spec("psycopg"):
        raise BadInputError(
            "PostgreSQL needs psycopg, which is not installed: pip install 'jobgauge[postgresql]'"
        )
    from jobgauge.store.engines.postgresql import Postgresql

    return Postgresql(url)
