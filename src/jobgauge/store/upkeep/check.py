"""Looks for damage in a store or a backup, without changing it."""

import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Connection, LargeBinary, Table, Text, exists
from sqlalchemy.exc import DBAPIError

from jobgauge.series.codec import DamagedError
from jobgauge.store.database import Database
from jobgauge.store.engines.dialects import is_postgresql
from jobgauge.store.schema import metadata
from jobgauge.store.upkeep.backup_file import require_as_written
from jobgauge.store.upkeep.progress import Show
from jobgauge.store.upkeep.readers import Reader, readers_for
from jobgauge.store.upkeep.rows import batches_of, count_rows
from jobgauge.store.upkeep.snapshots import Snapshot, snapshot_of_file, snapshot_of_postgresql
from jobgauge.store.upkeep.sqlite_files import AT_REST, IN_USE, faults_of, file_in

_MOST_NAMED_ROWS = 5  # of each table


@dataclass
class Checked:
    place: str
    rows: int = 0
    faults: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # what could not be checked, and why


def check_store(folder: Path, url: str, show: Show) -> Checked:
    """A server may be running."""
    if not url:
        return _check_file(file_in(folder), IN_USE, show)
    from jobgauge.store.upkeep.amcheck import check_servers

    with snapshot_of_postgresql(url) as snapshot:
        checked = _check_tables(snapshot, show)
    with closing(Database(Path(), url, migrates=False)) as database:
        faults, checked.left_out = check_servers(database, show)
    checked.faults[:0] = faults
    return checked


def check_backup(path: Path, show: Show) -> Checked:
    require_as_written(path, show)
    return _check_file(path, AT_REST, show)


def _check_file(path: Path, how: str, show: Show) -> Checked:
    with snapshot_of_file(path, how) as snapshot:
        faults = [f"SQLite: {fault}" for fault in faults_of(snapshot.main, show)]
        checked = _check_tables(snapshot, show)
    checked.faults[:0] = faults
    return checked


def _check_tables(snapshot: Snapshot, show: Show) -> Checked:
    checked, readers = Checked(snapshot.name), readers_for(snapshot.main)
    for table in metadata.sorted_tables:
        connection = snapshot.of(table)
        try:
            with connection.begin_nested():  # or on PostgreSQL one table's failure would end the check
                checked.faults += _broken_references(connection, table)
                if wrong := list(_wrong_types(connection, table)):
                    checked.faults += wrong
                else:
                    _read_rows(connection, table, readers.get(table, lambda _: None), checked, show)
        except DBAPIError as error:
            checked.faults.append(f"{table.name} cannot be read: {str(error.orig).splitlines()[0][:200]}")
    return checked


def _broken_references(connection: Connection, table: Table) -> Iterator[str]:
    for key in table.foreign_keys:
        target = key.column.table.alias()
        is_broken = key.parent.is_not(None), ~exists().where(target.c[key.column.name] == key.parent)
        if count := count_rows(connection, table, *is_broken):
            yield f"{table.name}: rows that refer to a missing one of {key.column.table.name}: {count:,}"


def _wrong_types(connection: Connection, table: Table) -> Iterator[str]:
    """SQLite lets any column hold anything."""
    if is_postgresql(connection):
        return
    sums = (f"sum(typeof([{one.name}]) NOT IN ('null', {_classes_of(one.type)}))" for one in table.columns)
    counts = connection.exec_driver_sql(f"SELECT {', '.join(sums)} FROM {table.name}").one()
    for column, count in zip(table.columns, counts, strict=True):
        if count:
            yield f"{table.name}: rows whose {column.name} has the wrong type: {count:,}"


def _classes_of(kind: object) -> str:
    stored = getattr(kind, "impl", kind)
    if isinstance(stored, LargeBinary):
        return "'blob'"
    return "'text'" if isinstance(stored, Text) else "'integer', 'real'"


def _read_rows(connection: Connection, table: Table, read: Reader, checked: Checked, show: Show) -> None:
    damaged = 0
    for batch in batches_of(connection, table, "Checking", show):
        checked.rows += len(batch)
        for row in batch:
            try:
                read(row)
            except (DamagedError, ValueError, TypeError, zlib.error) as error:
                if (damaged := damaged + 1) <= _MOST_NAMED_ROWS:
                    key = ", ".join(f"{one.name} {row._mapping[one.name]}" for one in table.primary_key)
                    why = error if isinstance(error, DamagedError) else f"it cannot be decoded: {error}"
                    checked.faults.append(f"{table.name} ({key}): {why}")
    if damaged > _MOST_NAMED_ROWS:
        checked.faults.append(f"{table.name}: more damaged rows: {damaged - _MOST_NAMED_ROWS:,}")
