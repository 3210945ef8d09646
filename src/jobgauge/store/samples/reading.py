"""The series that agents sent."""

from collections.abc import Collection, Sequence

import msgspec
from sqlalchemy import Connection, select

from jobgauge.model.frames import Frame
from jobgauge.model.topology import Topology
from jobgauge.series.assemble import blocks_from_frames, join_blocks
from jobgauge.series.block import Block, JobSeries
from jobgauge.store.samples.layouts import read_layouts
from jobgauge.store.samples.nodes import nodes_named
from jobgauge.store.schema import frames


def read_series(
    connection: Connection,
    cluster: str | None,
    names: Sequence[str],
    span_ms: tuple[int, int],
    job: int | None,
    bound_only: bool = False,
    metrics: Collection[str] = (),
) -> JobSeries:
    """One job's series on these nodes, and the nodes' own, within the span. `metrics` may narrow them."""
    # Slurm may know a node by its full name, and the agent by its short one.
    slurm_names = {**{name.partition(".")[0]: name for name in names}, **{name: name for name in names}}
    blocks: list[Block] = []
    topologies = {}
    for node in nodes_named(connection, list(slurm_names)):
        if cluster and node.cluster and node.cluster != cluster:
            continue
        query = select(frames.c.time_ms, frames.c.layout_id, frames.c.data)
        query = query.where(frames.c.node_id == node.id, frames.c.time_ms.between(*span_ms))
        query = query.where(frames.c.is_bound) if bound_only else query
        # Otherwise any agent's token could hide a node's own frame, by sending one for the same time.
        query = query.order_by(frames.c.is_bound.desc(), frames.c.time_ms)
        found = [Frame(*row) for row in connection.execute(query)]
        name = slurm_names[node.name]
        used = read_layouts(connection, {frame.layout_id for frame in found})
        blocks += blocks_from_frames(name, found, used, job, metrics)
        if found and node.topology:
            topologies[name] = msgspec.json.decode(node.topology, type=Topology)
    return JobSeries(tuple(join_blocks(blocks)), topologies)
