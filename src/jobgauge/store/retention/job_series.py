"""Thins and deletes the series of old jobs. Their summaries and reports are final from then on."""

from collections.abc import Collection, Mapping
from enum import IntEnum

from sqlalchemy import ColumnElement, Connection, delete, exists, func, insert, select, update

from jobgauge.series.block import Block, JobSeries
from jobgauge.series.pieces import Piece
from jobgauge.series.thinning import thinned
from jobgauge.store.database import Database
from jobgauge.store.derived.archive import archived_nodes, packed, read_archive, write_packed
from jobgauge.store.derived.prepared import write_parts
from jobgauge.store.engines.in_parts import in_parts
from jobgauge.store.schema.derived_tables import (
    aged_runs,
    archived_blocks,
    archived_topologies,
    prepared_parts,
)
from jobgauge.store.schema.run_tables import HAS_ENDED, runs

_NODES_PER_COMMIT = 8


class Stage(IntEnum):
    FINAL = 0
    THINNED = 1
    DELETED = 2


def ended_before(time: int) -> ColumnElement[bool]:
    """Where nobody saw a run's end, its start or its submission counts."""
    unseen = runs.c.end_time.is_(None) & (func.coalesce(runs.c.start_time, runs.c.submit_time) < time)
    return ((runs.c.end_time < time) | unseen) & HAS_ENDED & ~runs.c.is_example


def runs_short_of(connection: Connection, stage: Stage, before: int) -> list[int]:
    """Of those with series that ended before then."""
    aged = aged_runs.c.run_id == runs.c.id
    has_series = exists().where(archived_blocks.c.run_id == runs.c.id) | exists().where(aged)
    is_short = ~exists().where(aged, aged_runs.c.stage >= int(stage))
    query = select(runs.c.id).where(ended_before(before), runs.c.stale == 0, has_series, is_short)
    return list(connection.scalars(query.order_by(runs.c.id))) if before else []


def make_final(database: Database, run_id: int, parts: Mapping[str, bytes] | None) -> bool:
    """False if the run has changed meanwhile. `parts` replace what was prepared for its page."""
    with database.write() as connection:
        if not connection.scalar(select(runs.c.id).filter_by(id=run_id, stale=0, is_active=False)):
            return False
        if not final_among(connection, [run_id]):
            connection.execute(insert(aged_runs).values(run_id=run_id, stage=int(Stage.FINAL)))
        if parts:
            write_parts(connection, run_id, parts)
    return True


def final_among(connection: Connection, run_ids: Collection[int]) -> set[int]:
    of_each = (select(aged_runs.c.run_id).where(aged_runs.c.run_id.in_(some)) for some in in_parts(run_ids))
    return {run_id for query in of_each for run_id in connection.scalars(query)}


def keep_summaries(database: Database, run_ids: Collection[int]) -> None:
    """Of final runs that have become stale. What is left of their series would give a false one."""
    with database.write() as connection:
        for some in in_parts(run_ids):
            connection.execute(update(runs).where(runs.c.id.in_(some)).values(stale=0))


def reopen(connection: Connection, run_id: int) -> None:
    """A run that gets whole series again."""
    if connection.execute(delete(aged_runs).filter_by(run_id=run_id)).rowcount:
        connection.execute(delete(prepared_parts).filter_by(run_id=run_id))


def age_series(database: Database, run_id: int, stage: Stage) -> None:
    """A few nodes at a time, so that samples never wait long. It may be repeated after a crash."""
    with database.read() as connection:
        groups = in_parts(archived_nodes(connection, run_id), _NODES_PER_COMMIT) or [[]]
    for nodes in groups:
        with database.read() as connection:
            kept = nodes if stage == Stage.THINNED else []
            new = [packed(_thinned(read_archive(connection, run_id, node=node))) for node in kept]
        with database.write() as connection:
            if not final_among(connection, [run_id]):
                return
            for table in (archived_blocks, archived_topologies):
                connection.execute(delete(table).where(table.c.run_id == run_id, table.c.node.in_(nodes)))
            for series in new:
                write_packed(connection, run_id, series, is_new=True)
            if nodes is groups[-1]:
                connection.execute(update(aged_runs).filter_by(run_id=run_id).values(stage=int(stage)))


def _thinned(of_node: JobSeries) -> JobSeries:
    pieces = [Piece(block.key[1:], block.ids, block.times_ms, block.values) for block in of_node.blocks]
    blocks = (
        Block(block.key, *piece[1:])
        for block, piece in zip(of_node.blocks, thinned(pieces) if pieces else [], strict=True)
    )
    return JobSeries(tuple(blocks), of_node.topologies, of_node.sources)
