"""All tables of a store at one moment, read without changing or migrating it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, Table, inspect

from jobgauge.model.errors import BadInputError
from jobgauge.store import migrating
from jobgauge.store.database import Database
from jobgauge.store.errors import StoreError
from jobgauge.store.schema.sample_tables import SAMPLE_TABLES
from jobgauge.store.upkeep.sqlite_files import AT_REST, as_store_errors, opened

_RENEW_STORE = "start the server on it once, which brings it up to date"
_RENEW_BACKUP = "restore it into a data folder, start the server on that once, and check or move that"
_ON_SHARDS = """
SELECT inhrelid::regclass::text FROM pg_inherits JOIN pg_foreign_table ON ftrelid = inhrelid
WHERE inhparent = %s::regclass
"""


@dataclass(frozen=True)
class Snapshot:
    name: str  # for messages
    main: Connection
    samples: Connection

    def of(self, table: Table) -> Connection:
        return self.samples if table in SAMPLE_TABLES else self.main


@contextmanager
def snapshot_of_file(path: Path, how: str) -> Iterator[Snapshot]:
    with as_store_errors(f"read {path}"), opened(path, how) as connection:
        connection.exec_driver_sql("BEGIN")
        require_current(connection, str(path), _RENEW_BACKUP if how == AT_REST else _RENEW_STORE)
        yield Snapshot(str(path), connection, connection)


@contextmanager
def snapshot_of_postgresql(url: str) -> Iterator[Snapshot]:
    with closing(Database(Path(), url, migrates=False)) as database:
        with database.read() as connection:
            require_current(connection, database.place)
        with _snapshot_of(database) as snapshot:
            yield snapshot


@contextmanager
def _snapshot_of(database: Database) -> Iterator[Snapshot]:
    """A shard takes its own snapshot when it is first asked. That holds all of a node's rows, raw or
    compacted, but they may name layouts and nodes that an earlier snapshot of the rest lacks. So the rest
    comes second.
    """
    with database.read() as samples:
        is_sharded = False
        for table in SAMPLE_TABLES:
            on_shards = samples.exec_driver_sql(_ON_SHARDS, (table.name,)).scalars().all()
            is_sharded |= bool(on_shards)
            for name in on_shards or [table.name]:  # this also keeps their partitions from being dropped
                samples.exec_driver_sql(f"SELECT 1 FROM {name} LIMIT 1")
        if not is_sharded:
            yield Snapshot(database.place, samples, samples)
            return
        with database.read() as main:
            main.exec_driver_sql("SELECT 1")
            yield Snapshot(database.place, main, samples)


def require_known(connection: Connection, name: str) -> bool:
    """A store of this format or an older one. Gives whether it is this one."""
    is_current = migrating.is_current(connection, name)
    if not (is_current or inspect(connection).get_table_names()):
        raise BadInputError(f"{name} is empty")
    return is_current


def require_current(connection: Connection, name: str, remedy: str = _RENEW_STORE) -> None:
    if not require_known(connection, name):
        raise StoreError(f"{name} is in an older format: {remedy}")
