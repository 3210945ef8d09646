"""What is asked for each node and period. To build a statement takes longer than to run it."""

from functools import cache
from typing import NamedTuple

from sqlalchemy import Delete, Executable, Table, bindparam, delete, select

ROWS_PER_QUERY = 256


class Statements(NamedTuple):
    """Each takes what `within` gives."""

    frames: Executable
    first_frames: Executable  # in order of time, and at most ROWS_PER_QUERY
    delete_frames: Delete
    times_of_whole_chunks: Executable
    delete_whole_chunks: Executable  # gives the part and the data of each
    delete_thinned_chunks: Executable  # likewise


def within(node_id: int, first_ms: int, last_ms: int) -> dict[str, int]:
    return {"node": node_id, "first_ms": first_ms, "last_ms": last_ms}


@cache
def statements_on(frames: Table, chunks: Table) -> Statements:
    in_frames, in_chunks = (
        (table.c.node_id == bindparam("node"))
        & table.c.time_ms.between(bindparam("first_ms"), bindparam("last_ms"))
        for table in (frames, chunks)
    )
    delete_chunks = delete(chunks).where(in_chunks).returning(chunks.c.part, chunks.c.data)
    return Statements(
        select(frames).where(in_frames),
        select(frames).where(in_frames).order_by(frames.c.time_ms).limit(ROWS_PER_QUERY),
        delete(frames).where(in_frames),
        select(chunks.c.time_ms).where(in_chunks, chunks.c.part >= 0),
        delete_chunks.where(chunks.c.part >= 0),
        delete_chunks.where(chunks.c.part < 0),
    )
