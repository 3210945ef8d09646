"""Fills an empty PostgreSQL database from an SQLite file, for `move` and `restore`.

The table `unfinished_copy` stands in the target from before its first row until after its verification.
No server opens such a database, and the next try may empty it.
"""

import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, inspect, literal, select

from jobgauge.model.errors import BadInputError
from jobgauge.store import migrating
from jobgauge.store.database import Database
from jobgauge.store.errors import StoreError
from jobgauge.store.migrating import UNFINISHED_COPY
from jobgauge.store.samples.partitions import empty_on_postgresql, prepare, prepare_past
from jobgauge.store.schema import metadata
from jobgauge.store.schema.sample_tables import SAMPLE_TABLES
from jobgauge.store.upkeep.copier import copy_tables
from jobgauge.store.upkeep.progress import Show
from jobgauge.store.upkeep.rows import count_rows, tally_of
from jobgauge.store.upkeep.snapshots import Snapshot

_HOUR_MS = 3_600_000
_LOCAL_TABLES = ", ".join(table.name for table in metadata.sorted_tables if table not in SAMPLE_TABLES)


class Filled(NamedTuple):
    place: str
    rows: int


def fill(source: Snapshot, url: str, show: Show) -> Filled:
    with closing(Database(Path(), url, migrates=False)) as target, target.exclusively("copy") as is_held:
        if not is_held():
            raise StoreError(f"another move or restore is filling {target.place}")
        if not _claim(target):
            return Filled(target.place, _rows_if_same(source, target, show))
        _make_partitions(source, target)
        rows = copy_tables(source, target.write, show)
        show("Gathering statistics", 0, None)
        with target.write() as connection:
            connection.exec_driver_sql(f"ANALYZE {_LOCAL_TABLES}")
            connection.exec_driver_sql(f"DROP TABLE {UNFINISHED_COPY}")
        return Filled(target.place, rows)


def _claim(target: Database) -> bool:
    """Leaves the tables empty and marked, or changes nothing and gives False."""
    with target.write() as connection:
        if was_begun := UNFINISHED_COPY in inspect(connection).get_table_names():
            connection.exec_driver_sql(f"DROP TABLE {UNFINISHED_COPY}")
        if not migrating.is_current(connection, target.place):
            if not was_begun and inspect(connection).get_table_names():
                raise _not_empty(target)
            migrating.migrate(connection)
        if was_begun:
            empty_on_postgresql(target)
            connection.exec_driver_sql(f"TRUNCATE {_LOCAL_TABLES} RESTART IDENTITY")
        elif has_rows(connection):
            return False
        connection.exec_driver_sql(f"CREATE TABLE {UNFINISHED_COPY} ()")
    return True


def has_rows(connection: Connection) -> bool:
    firsts = (select(literal(1)).select_from(table).limit(1) for table in metadata.sorted_tables)
    return any(map(connection.scalar, firsts))


def _rows_if_same(source: Snapshot, target: Database, show: Show) -> int:
    """A try that was killed after its last commit has left nothing to do."""
    tables = metadata.sorted_tables
    with target.read() as copy:
        if any(count_rows(source.of(table), table) != count_rows(copy, table) for table in tables) or any(
            tally_of(source.of(table), table, show) != tally_of(copy, table, show) for table in tables
        ):
            raise _not_empty(target)
        return sum(count_rows(copy, table) for table in tables)


def _not_empty(target: Database) -> BadInputError:
    return BadInputError(f"{target.place} is not empty: make a new database, and start no server on it first")


def _make_partitions(source: Snapshot, target: Database) -> None:
    now = time.time()
    prepare(target, now)
    for table in SAMPLE_TABLES:
        hours = source.samples.scalars(select(table.c.time_ms - table.c.time_ms % _HOUR_MS).distinct())
        prepare_past(target, table, list(hours), now)
