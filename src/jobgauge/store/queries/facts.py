"""A run's facts that have no column of their own, in SQL."""

from typing import Any

from sqlalchemy import Boolean, ColumnElement, cast, exists, literal_column
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from jobgauge.store.engines.column_types import Integer, Text
from jobgauge.store.schema.run_tables import runs


def text_fact(*path: str) -> ColumnElement[str]:
    return _Fact(runs.c.facts, *map(literal_column, path))


def number_fact(*path: str) -> ColumnElement[int]:
    return cast(text_fact(*path), Integer)


def flag_fact(*path: str) -> ColumnElement[bool]:
    return cast(text_fact(*path), Boolean)


def has_node(name: str) -> ColumnElement[bool]:
    nodes = _NodeNames(runs.c.facts).table_valued(literal_column("value", Text))
    return exists().select_from(nodes).where(nodes.c.value == name)


class _Fact(FunctionElement[str]):
    type = Text()
    inherit_cache = True


class _NodeNames(FunctionElement[Any]):
    name = "node_names"
    inherit_cache = True


@compiles(_Fact, "sqlite")
def _fact_in_sqlite(element: _Fact, compiler: SQLCompiler, **options: Any) -> str:
    facts, *path = (compiler.process(clause, **options) for clause in element.clauses)
    return f"json_extract({facts}, '$.{'.'.join(path)}')"


@compiles(_Fact, "postgresql")
def _fact_in_postgresql(element: _Fact, compiler: SQLCompiler, **options: Any) -> str:
    facts, *path = (compiler.process(clause, **options) for clause in element.clauses)
    return f"({_as_json(facts)} #>> '{{{','.join(path)}}}')" + ' COLLATE "C"'


@compiles(_NodeNames, "sqlite")
def _nodes_in_sqlite(element: _NodeNames, compiler: SQLCompiler, **options: Any) -> str:
    return f"json_each({compiler.process(element.clauses, **options)}, '$.node_names')"


@compiles(_NodeNames, "postgresql")
def _nodes_in_postgresql(element: _NodeNames, compiler: SQLCompiler, **options: Any) -> str:
    return (
        f"json_array_elements_text({_as_json(compiler.process(element.clauses, **options))} -> 'node_names')"
    )


def _as_json(facts: str) -> str:
    """PostgreSQL reads no key of a document that has an escaped NUL anywhere."""
    return rf"replace({facts}, E'\\u0000', E'\\ufffd')::json"
