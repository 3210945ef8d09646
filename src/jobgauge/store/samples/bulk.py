"""The one way in which rows enter the tables of samples."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, Table
from sqlalchemy.dialects.sqlite import insert


def insert_new(connection: Connection, table: Table, rows: Sequence[Mapping[str, object]]) -> None:
    """Ignores a row whose key exists. Each row names every column."""
    if rows:
        connection.execute(insert(table).on_conflict_do_nothing(), rows)
