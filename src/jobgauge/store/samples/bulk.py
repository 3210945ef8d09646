"""The one way in which rows enter the tables of samples."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import TYPE_CHECKING, cast

from sqlalchemy import Connection, Dialect, Table

from jobgauge.store.engines.dialects import is_postgresql
from jobgauge.store.shards.placement import reaching

if TYPE_CHECKING:
    import psycopg

_Rows = Sequence[Mapping[str, object]]
# Nothing vacuums a temporary table, and truncating it each time would double the cost of a small commit.
_STAGING = """
DO $$ BEGIN
    IF to_regclass('pg_temp.staged_{table}') IS NULL THEN
        CREATE TEMP TABLE staged_{table} (LIKE {table} INCLUDING STORAGE) WITH (toast_tuple_target = 8160);
    ELSIF pg_table_size('pg_temp.staged_{table}') > 2000000 THEN
        TRUNCATE staged_{table};
    END IF;
END $$
"""
# Two writers that take the same keys in the same order cannot deadlock.
_UNSTAGE = """
WITH staged AS (DELETE FROM staged_{table} RETURNING *)
INSERT INTO {table} SELECT * FROM staged ORDER BY {key} ON CONFLICT DO NOTHING
"""


def insert_new(connection: Connection, table: Table, rows: _Rows) -> None:
    """Ignores a row whose key exists. Each row names every column."""
    if not rows:
        return
    if is_postgresql(connection):
        with reaching(connection, {cast(int, row["node_id"]) for row in rows}):
            _copy_new(connection, table, rows)
    else:
        names = table.columns.keys()  # as text, since SQLAlchemy takes longer for each row than SQLite
        into = f"{table.name} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
        values = list(map(itemgetter(*names), rows))
        connection.exec_driver_sql(f"INSERT INTO {into} ON CONFLICT DO NOTHING", values)


def _copy_new(connection: Connection, table: Table, rows: _Rows) -> None:
    """COPY cannot skip a key that exists, so it fills a table of this session first."""
    names, key = table.columns.keys(), ", ".join(table.primary_key.columns.keys())
    connection.exec_driver_sql(_STAGING.format(table=table.name))
    with (
        cast("psycopg.Cursor", connection.connection.cursor()) as cursor,
        cursor.copy(f"COPY staged_{table.name} ({', '.join(names)}) FROM STDIN (FORMAT binary)") as copy,
    ):
        copy.set_types(_types_of(table, connection.dialect))
        for values in map(itemgetter(*names), rows):
            copy.write_row(values)
    connection.exec_driver_sql(_UNSTAGE.format(table=table.name, key=key))


@lru_cache(maxsize=16)
def _types_of(table: Table, dialect: Dialect) -> list[str]:
    return [column.type.compile(dialect).split()[0].lower() for column in table.columns]
