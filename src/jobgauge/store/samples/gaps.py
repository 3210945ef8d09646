"""The spans of which an agent has said that it dropped samples."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, select

from jobgauge.model.batch import Gap
from jobgauge.model.job import Job
from jobgauge.store.engines.dialects import upsert
from jobgauge.store.engines.in_parts import in_parts
from jobgauge.store.schema.sample_tables import nodes, sample_gaps


class DroppedSamples(NamedTuple):
    node: str
    since: int
    until: int
    samples: int
    cause: str


def add_gaps(connection: Connection, gaps: Iterable[tuple[int, Gap]]) -> None:
    """With each one's node. A gap that has grown comes again with the same start."""
    largest = {
        (node_id, gap.from_ms): gap for node_id, gap in sorted(gaps)
    }  # a key twice fails on PostgreSQL
    if rows := [{"node_id": node_id, **gap._asdict()} for (node_id, _), gap in largest.items()]:
        new = upsert(connection, sample_gaps)
        grown = {"until_ms": new.excluded.until_ms, "frames": new.excluded.frames}
        is_larger = new.excluded.frames > sample_gaps.c.frames
        key = list(sample_gaps.primary_key)
        connection.execute(new.on_conflict_do_update(index_elements=key, set_=grown, where=is_larger), rows)


def read_gaps(
    connection: Connection, cluster: str | None, names: Iterable[str], since: int, until: int
) -> list[DroppedSamples]:
    """Those of these nodes that overlap the span, which is in seconds. The latest come first."""
    query = select(nodes.c.name, nodes.c.cluster, sample_gaps).join(sample_gaps)
    query = query.where(sample_gaps.c.until_ms >= since * 1000, sample_gaps.c.from_ms < (until + 1) * 1000)
    # Slurm may know a node by its full name, and the agent by its short one.
    wanted = {known_as for name in names for known_as in (name, name.partition(".")[0])}
    found = [
        DroppedSamples(row.name, row.from_ms // 1000, row.until_ms // 1000, row.frames, row.cause)
        for some in in_parts(wanted)
        for row in connection.execute(query.where(nodes.c.name.in_(some)))
        if not (cluster and row.cluster) or row.cluster == cluster
    ]
    return sorted(found, key=lambda gap: (-gap.until, gap.node))


def gaps_of_job(connection: Connection, job: Job) -> list[DroppedSamples]:
    if job.start_time is None or job.recording:
        return []
    until = job.end_time or (int(time.time()) if job.is_active else job.observed_at)
    return read_gaps(connection, job.cluster, job.node_names, job.start_time, until)


def nodes_with_gaps(connection: Connection, since: int) -> list[str]:
    query = select(nodes.c.name).join(sample_gaps).where(sample_gaps.c.until_ms >= since * 1000)
    return sorted(connection.scalars(query.distinct()))
