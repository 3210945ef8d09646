"""What was prepared for the page of a run with many samples: named parts, each compressed."""

import zlib
from collections.abc import Collection, Mapping

from sqlalchemy import Connection, delete, insert, select

from jobgauge.store.schema.derived_tables import prepared_parts
from jobgauge.store.schema.run_tables import runs


def packed_part(document: bytes) -> bytes:
    return zlib.compress(document, 3)


def write_parts(connection: Connection, run_id: int, parts: Mapping[str, bytes]) -> None:
    """`parts` are packed. They replace all that the run had, unless it was deleted meanwhile."""
    connection.execute(delete(prepared_parts).filter_by(run_id=run_id))
    if connection.scalar(select(runs.c.id).filter_by(id=run_id)):
        rows = [{"run_id": run_id, "name": name, "data": data} for name, data in parts.items()]
        connection.execute(insert(prepared_parts), rows)


def read_parts(connection: Connection, run_id: int, names: Collection[str]) -> dict[str, bytes]:
    query = select(prepared_parts).filter_by(run_id=run_id).where(prepared_parts.c.name.in_(names))
    return {row.name: zlib.decompress(row.data) for row in connection.execute(query)}


def is_stale(connection: Connection, run_id: int) -> bool:
    return bool(connection.scalar(select(runs.c.stale).filter_by(id=run_id)))
