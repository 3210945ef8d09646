"""Each agent's figures in its newest frame. They are worked out on reading, so that ingest pays nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from sqlalchemy import Connection, select

from jobgauge.series.latest import Latest, latest_in
from jobgauge.store.engines.in_parts import in_parts
from jobgauge.store.samples.nodes import Node
from jobgauge.store.samples.outlines import read_outlines
from jobgauge.store.schema.sample_tables import frames, node_times, nodes
from jobgauge.store.shards.placement import rows_at_hand


class AgentNow(NamedTuple):
    node: Node  # its time is that of the figures, where it has any
    latest: Latest


def list_latest(connection: Connection, names: Collection[str] | None, fresh_ms: int) -> list[AgentNow]:
    """Of all nodes, or of those named. One whose figures are from before `fresh_ms` has none."""
    query = select(nodes.c.name, nodes.c.cluster, node_times).join(node_times)
    rows = connection.execute(query if names is None else query.where(nodes.c.name.in_(names))).all()
    by_time = defaultdict(list)
    for row in rows:
        if row.latest_ms >= fresh_ms:
            by_time[row.latest_frame_ms].append(row.node_id)
    figures = {
        node_id: latest
        for time_ms, node_ids in by_time.items()
        for some in in_parts(node_ids)
        for node_id, latest in _figures_at(connection, some, time_ms)
    }
    return [
        AgentNow(
            Node(row.name, row.cluster, row.latest_ms or row.last_sample_ms),
            figures.get(row.node_id) or Latest(),
        )
        for row in rows
    ]


def _figures_at(connection: Connection, node_ids: list[int], time_ms: int) -> Iterator[tuple[int, Latest]]:
    """Those from a token that is bound to hosts come last, and stand."""
    query = select(frames.c.node_id, frames.c.layout_id, frames.c.data, frames.c.is_bound)
    found = rows_at_hand(connection, query.where(frames.c.time_ms == time_ms), node_ids)
    outlines = read_outlines(connection, {row.layout_id for row in found})
    for node_id, layout_id, values, _ in sorted(found, key=lambda row: row.is_bound):
        if layout_id in outlines and outlines[layout_id].is_of_node:
            yield node_id, latest_in(values, outlines[layout_id])
