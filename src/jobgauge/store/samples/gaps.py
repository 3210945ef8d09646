"""The spans of which an agent has said that it dropped samples."""

from collections.abc import Iterable

from sqlalchemy import Connection, exists, select

from jobgauge.model.batch import Gap
from jobgauge.model.dropped import DroppedSamples
from jobgauge.store.dialects import upsert
from jobgauge.store.in_parts import in_parts
from jobgauge.store.schema import nodes, sample_gaps


def add_gaps(connection: Connection, gaps: Iterable[tuple[int, Gap]]) -> None:
    """With each one's node. A gap that has grown comes again with the same start."""
    if rows := [{"node_id": node_id, **gap._asdict()} for node_id, gap in sorted(gaps)]:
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


def has_gaps_since(connection: Connection, since: int) -> bool:
    return bool(connection.scalar(select(exists().where(sample_gaps.c.until_ms >= since * 1000))))
