"""Opens a test's store on either database, and undoes what a test did to it."""

import sqlite3
import tempfile
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import pytest
from sqlalchemy import delete, func, insert, select

from jobgauge.store.database import FILE_NAME, Database
from jobgauge.store.schema import metadata
from jobgauge.store.store import Store
from tests.support.database_link import database_setting, link
from tests.support.postgresql import shared_server

BACKENDS = ["sqlite", pytest.param("postgresql", marks=pytest.mark.daemon)]


@cache
def _empty_database():
    """Making the tables takes longer than most tests."""
    with tempfile.TemporaryDirectory() as name:
        Store(Path(name)).close()
        return (Path(name) / FILE_NAME).read_bytes()


@contextmanager
def store_on(backend, folder):
    url = shared_server().new_database() if backend == "postgresql" else ""
    if url:
        link(folder, url)
    elif not (folder / FILE_NAME).exists():
        folder.mkdir(0o700, parents=True, exist_ok=True)
        (folder / FILE_NAME).write_bytes(_empty_database())
    with closing(Store(folder, url)) as store:
        yield store
    if url:
        shared_server().drop(url)


@contextmanager
def folders_on_postgresql():
    """Meanwhile, each data folder that this process opens stands for a database of its own."""
    open_database = Database.__init__

    def open_instead(database, folder, url="", **options):
        if not url:
            if not database_setting(folder):
                link(folder, shared_server().new_database())
            (folder / FILE_NAME).touch()  # by which commands tell a data folder
            url = database_setting(folder)["JOBGAUGE_DATABASE"]
        open_database(database, folder, url, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Database, "__init__", open_instead)
        yield


def count(store, table):
    with store.database.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def saved_state(database):
    return _SavedRows(database) if database.is_postgresql else _SavedFile(database)


class _SavedFile:
    def __init__(self, database):
        self._live, self._saved = sqlite3.connect(database.path), sqlite3.connect(":memory:")

    def version(self):
        return self._live.execute("PRAGMA data_version").fetchone()

    def save(self):
        self._live.backup(self._saved)

    def restore(self):
        self._saved.backup(self._live)

    def close(self):
        self._live.close()
        self._saved.close()


class _SavedRows:
    def __init__(self, database):
        self._database, self._saved = database, {}

    def version(self):
        """Which transactions wrote each table's rows."""
        writers = (
            f"(SELECT array_agg(xmin::text ORDER BY xmin::text) FROM {name})" for name in metadata.tables
        )
        with self._database.read() as connection:
            return connection.exec_driver_sql(f"SELECT {', '.join(writers)}").one()

    def save(self):
        with self._database.read() as connection:
            self._saved = {
                one: connection.execute(select(one)).mappings().all() for one in metadata.sorted_tables
            }

    def restore(self):
        with self._database.write() as connection:
            for table in reversed(self._saved):
                connection.execute(delete(table))
            for table, rows in self._saved.items():
                if rows:
                    connection.execute(insert(table), rows)

    def close(self):
        pass
