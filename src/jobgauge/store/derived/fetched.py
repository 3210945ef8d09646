"""What Prometheus gave for each run, and which runs it should be asked about."""

from collections.abc import Collection

import msgspec
from sqlalchemy import ColumnElement, Connection, exists, select, update

from jobgauge.model.job import Job
from jobgauge.series.attribution import PROMETHEUS, from_source
from jobgauge.series.block import JobSeries
from jobgauge.store.derived import archive
from jobgauge.store.engines.dialects import upsert
from jobgauge.store.jobs.run_rows import job_of
from jobgauge.store.schema.derived_tables import fetched_series as fetched
from jobgauge.store.schema.run_tables import HAS_ENDED, runs

_Packed = list[tuple[str, int, bytes]]


def runs_due(
    connection: Connection, cluster: str, ended: range, now: int, but_not: Collection[int], limit: int
) -> dict[int, Job]:
    """Up to `limit` runs that ended in that time, the latest first, and as many running ones."""
    query = select(runs.c.id, runs.c.facts).outerjoin(fetched).limit(limit)
    query = query.where(runs.c.start_time.is_not(None), ~runs.c.is_example, runs.c.id.not_in(but_not))
    query = query.where(runs.c.cluster == cluster) if cluster else query
    is_new: ColumnElement[bool] = fetched.c.run_id.is_(None)
    is_unfinished = is_new | fetched.c.due.is_not(None)
    over = query.where(runs.c.end_time.between(ended.start, ended.stop - 1), HAS_ENDED, is_unfinished)
    running = query.where(runs.c.is_active, is_new | (fetched.c.due <= now))
    queries = (over.order_by(runs.c.end_time.desc()), running.order_by(fetched.c.due.nulls_first()))
    return {run_id: job_of(facts) for one in queries for run_id, facts in connection.execute(one)}


def pack(series: JobSeries) -> bytes | None:
    blocks = archive.packed(series).blocks
    return msgspec.msgpack.encode(blocks) if blocks else None


def put_fetched(connection: Connection, run_id: int, packed: bytes | None, due: int | None) -> None:
    """`due` is when to ask again, or None for never. Without series, the earlier ones stay."""
    changes = 0 if packed is None else 1
    if connection.execute(update(runs).filter_by(id=run_id).values(stale=runs.c.stale + changes)).rowcount:
        values = {"due": due, **({} if packed is None else {"data": packed})}
        new = upsert(connection, fetched).values(run_id=run_id, **values)
        connection.execute(new.on_conflict_do_update(index_elements=["run_id"], set_=values))


def never_fetched(connection: Connection, run_ids: Collection[int]) -> set[int]:
    return set(run_ids) - set(
        connection.scalars(select(fetched.c.run_id).where(fetched.c.run_id.in_(run_ids)))
    )


def read_fetched(connection: Connection, run_id: int) -> JobSeries:
    data = connection.scalar(select(fetched.c.data).filter_by(run_id=run_id))
    rows = msgspec.msgpack.decode(data, type=_Packed) if data else []
    return from_source(PROMETHEUS, archive.unpacked(rows).blocks)


def drop_archived(connection: Connection, run_ids: list[int]) -> None:
    """Of those runs whose archive is now up to date."""
    is_archived = exists().where(runs.c.id == fetched.c.run_id, runs.c.stale == 0, ~runs.c.is_active)
    connection.execute(update(fetched).where(fetched.c.run_id.in_(run_ids), is_archived).values(data=None))
