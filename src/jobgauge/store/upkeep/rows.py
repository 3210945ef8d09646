"""A table's rows in batches, with the same values from either database, and a digest of them."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import msgspec
from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Integer,
    LargeBinary,
    Row,
    Table,
    case,
    cast,
    func,
    select,
)

from jobgauge.store.engines.column_types import Float
from jobgauge.store.engines.dialects import is_postgresql
from jobgauge.store.upkeep.progress import Show

AnyRow = Row[*tuple[Any, ...]]
_ROWS_PER_BATCH, _BLOBS_PER_BATCH = 1000, 100


@dataclass
class Tally:
    """The digest is a sum, so that neither database need sort a table."""

    rows: int = 0
    digest: int = 0

    def add(self, batch: Sequence[AnyRow]) -> None:
        self.rows += len(batch)
        encode = msgspec.msgpack.encode
        self.digest += sum(int.from_bytes(hashlib.sha256(encode(tuple(row))).digest()) for row in batch)


def count_rows(connection: Connection, table: Table, *which: ColumnElement[bool]) -> int:
    return connection.execute(select(func.count()).select_from(table).where(*which)).scalar_one()


def batches_of(connection: Connection, table: Table, verb: str, show: Show) -> Iterator[Sequence[AnyRow]]:
    if not (total := count_rows(connection, table)):
        return
    has_blobs = any(isinstance(column.type, LargeBinary) for column in table.columns)
    query = select(*(_portable(connection, column).label(column.name) for column in table.columns))
    query = query.execution_options(yield_per=_BLOBS_PER_BATCH if has_blobs else _ROWS_PER_BATCH)
    done = 0
    with closing(connection.execute(query)) as result:
        for batch in result.partitions():
            yield batch
            done += len(batch)
            show(f"{verb} {table.name}", done, total)


def tally_of(connection: Connection, table: Table, show: Show) -> Tally:
    tally = Tally()
    for batch in batches_of(connection, table, "Verifying", show):
        tally.add(batch)
    return tally


def _portable(connection: Connection, column: Column[Any]) -> ColumnElement[Any]:
    if isinstance(column.type, Float):
        return column + 0.0  # SQLite does not keep the sign of a zero
    if isinstance(column.type, Integer) and not is_postgresql(connection):
        # SQLite keeps a fraction that PostgreSQL would have rounded when it was stored.
        return case((func.typeof(column) == "real", cast(func.round(column), Integer)), else_=column)
    return column
