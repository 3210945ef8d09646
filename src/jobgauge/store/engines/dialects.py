"""The SQL that SQLite and PostgreSQL spell differently."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Boolean, ColumnElement, Connection, Table, func, insert, literal, literal_column
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from jobgauge.store.engines.column_types import Text


def is_postgresql(connection: Connection) -> bool:
    return connection.dialect.name == "postgresql"


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that has `on_conflict_do_update`, `on_conflict_do_nothing` and `excluded`."""
    return postgresql.insert(table) if is_postgresql(connection) else sqlite.insert(table)


def insert_many(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """By COPY on PostgreSQL. All rows name the same columns."""
    if not rows:
        return
    if not is_postgresql(connection):
        connection.execute(insert(table), rows)
        return
    dialect, columns = connection.dialect, [table.c[name] for name in rows[0]]
    to_store = {one.name: one.type.dialect_impl(dialect).bind_processor(dialect) for one in columns}
    names = ", ".join(map(dialect.identifier_preparer.format_column, columns))
    cursor: Any = connection.connection.cursor()
    with cursor, cursor.copy(f"COPY {table.name} ({names}) FROM STDIN") as copy:
        for row in rows:
            copy.write_row([store(row[name]) if store else row[name] for name, store in to_store.items()])


def cache_pages(connection: Connection, kibibytes: int) -> None:
    """For the rest of the connection's life. PostgreSQL has its own cache."""
    if not is_postgresql(connection):
        connection.exec_driver_sql(f"PRAGMA cache_size=-{kibibytes:d}")


def begins_with(column: ColumnElement[str], beginning: str) -> ColumnElement[bool]:
    """Not LIKE, which ignores case on SQLite only."""
    return first_characters(column, len(beginning)) == beginning


def first_characters(column: ColumnElement[str], count: int) -> ColumnElement[str]:
    # Not bound, as PostgreSQL's function takes no number of 64 bits.
    return func.substr(column, literal_column("1"), literal_column(f"{count:d}"), type_=Text)


def holds_in_any_case(column: ColumnElement[str], part: str) -> ColumnElement[bool]:
    """Both know the cases of ASCII's letters only."""
    escaped = part.replace("/", "//").replace("%", "/%").replace("_", "/_")
    return _LikeInAnyCase(column, literal(f"%{escaped}%", Text))


class _LikeInAnyCase(FunctionElement[bool]):
    type = Boolean()
    inherit_cache = True


@compiles(_LikeInAnyCase)
def _spell_like(element: _LikeInAnyCase, compiler: SQLCompiler, **options: Any) -> str:
    # SQLite's LIKE ignores case anyway, and the lower() of SQLAlchemy's ilike would double a search's time.
    text, pattern = (compiler.process(clause, **options) for clause in element.clauses)
    return f"({text} {'LIKE' if compiler.dialect.name == 'sqlite' else 'ILIKE'} {pattern} ESCAPE '/')"
