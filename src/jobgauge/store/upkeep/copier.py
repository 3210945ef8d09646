"""Copies every table from SQLite to PostgreSQL or the other way, and verifies the copy."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, cast

from sqlalchemy import Connection, Table, func, select, text

from jobgauge.store.engines.dialects import is_postgresql
from jobgauge.store.errors import StoreError
from jobgauge.store.samples.bulk import insert_new
from jobgauge.store.schema import metadata
from jobgauge.store.schema.sample_tables import SAMPLE_TABLES
from jobgauge.store.upkeep.progress import Show
from jobgauge.store.upkeep.rows import AnyRow, Tally, batches_of, tally_of
from jobgauge.store.upkeep.snapshots import Snapshot

if TYPE_CHECKING:
    import psycopg

Transaction = Callable[[], AbstractContextManager[Connection]]
_SEQUENCE = "pg_get_serial_sequence(:table, :column)"


def copy_tables(source: Snapshot, transaction: Transaction, show: Show) -> int:
    """Into empty tables, each after those that it refers to. Gives the number of rows."""
    tallies = {table: _copy(source, table, transaction, show) for table in metadata.sorted_tables}
    with transaction() as target:
        for table, wanted in tallies.items():
            if (found := tally_of(target, table, show)) != wanted:
                how = "content" if found.rows == wanted.rows else f"{found.rows:,} rows for {wanted.rows:,}"
                raise StoreError(f"the copy of the table {table.name} differs from its source: {how}")
            if table.autoincrement_column is not None:
                _continue_ids(target, table, _last_id(source.main, table))
    return sum(tally.rows for tally in tallies.values())


def _copy(source: Snapshot, table: Table, transaction: Transaction, show: Show) -> Tally:
    tally = Tally()

    def batches() -> Iterable[Sequence[AnyRow]]:
        for batch in batches_of(source.of(table), table, "Copying", show):
            tally.add(batch)
            yield batch

    try:
        if table in SAMPLE_TABLES:
            for batch in batches():  # they pass through a staging table, which only a commit keeps small
                with transaction() as target:
                    insert_new(target, table, [row._asdict() for row in batch])
        else:
            with transaction() as target:
                (_copy_in if is_postgresql(target) else _insert)(target, table, batches())
    except (TypeError, AttributeError) as error:  # SQLite lets any column hold anything
        problem = f"the table {table.name} of {source.name} holds a value of the wrong type"
        raise StoreError(f"{problem}: run `jobgauge check`") from error
    return tally


def _copy_in(target: Connection, table: Table, batches: Iterable[Sequence[AnyRow]]) -> None:
    """In one statement, since a row may refer to a later one of its table."""
    statement = f"COPY {table.name} ({_names(target, table)}) FROM STDIN"
    with (
        cast("psycopg.Cursor", target.connection.cursor()) as cursor,
        cursor.copy(statement.encode()) as copy,
    ):
        for batch in batches:
            for row in batch:
                copy.write_row(tuple(row))


def _insert(target: Connection, table: Table, batches: Iterable[Sequence[AnyRow]]) -> None:
    statement = f"INSERT INTO {table.name} ({_names(target, table)}) VALUES ({','.join('?' * len(table.c))})"
    for batch in batches:
        target.exec_driver_sql(statement, list(map(tuple, batch)))


def _names(target: Connection, table: Table) -> str:
    return ", ".join(map(target.dialect.identifier_preparer.quote, table.columns.keys()))


def _last_id(connection: Connection, table: Table) -> int:
    """The highest that was ever given, which may be a deleted row's."""
    if is_postgresql(connection):
        query = f"SELECT pg_sequence_last_value({_SEQUENCE})"
    else:
        query = "SELECT seq FROM sqlite_sequence WHERE name = :table"
    given = connection.scalar(text(query), _id_column(table))
    return max(given or 0, connection.scalar(select(func.max(table.autoincrement_column))) or 0)


def _continue_ids(target: Connection, table: Table, last_id: int) -> None:
    values = {**_id_column(table), "last": last_id}
    if last_id > 0 and is_postgresql(target):
        target.execute(text(f"SELECT setval({_SEQUENCE}, :last)"), values)
    elif last_id > 0 and table.dialect_options["sqlite"]["autoincrement"]:
        target.execute(text("DELETE FROM sqlite_sequence WHERE name = :table"), values)
        target.execute(text("INSERT INTO sqlite_sequence VALUES (:table, :last)"), values)


def _id_column(table: Table) -> dict[str, str]:
    assert table.autoincrement_column is not None
    return {"table": table.name, "column": table.autoincrement_column.name}
