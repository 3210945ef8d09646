"""Each collector's last minute, for the grid of nodes. Compaction leaves that raw."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection, select

from jobgauge.series.collected import Ids, SentSeries, Tick
from jobgauge.store.engines.in_parts import in_parts
from jobgauge.store.samples.chunks import RawRow
from jobgauge.store.samples.collected_chunks import ticks_in
from jobgauge.store.samples.collected_series import read_series, union_of
from jobgauge.store.samples.nodes import Node
from jobgauge.store.schema.sample_tables import collected_frames as frames
from jobgauge.store.schema.sample_tables import collected_nodes as nodes
from jobgauge.store.shards.placement import rows_at_hand

_LATEST_MS = 60_000  # a collector sends its metrics in several parts, usually once a minute


def read_latest(
    connection: Connection, names: Sequence[str] | None, fresh_ms: int
) -> tuple[list[tuple[Node, list[Tick]]], dict[int, SentSeries]]:
    """All nodes or those named, each with its last minute if that is fresh, and the series of those."""
    query = select(nodes.c.id, nodes.c.name, nodes.c.cluster, nodes.c.last_sample_ms)
    listed = connection.execute(query if names is None else query.where(nodes.c.name.in_(names)))
    found = {node_id: Node(name, cluster, last_ms) for node_id, name, cluster, last_ms in listed}
    fresh = sorted(
        (node.last_sample_ms, key) for key, node in found.items() if node.last_sample_ms >= fresh_ms
    )
    rows: dict[int, list[RawRow]] = defaultdict(list)
    # In order of time, so that the span of a query holds few other rows.
    for some in in_parts(fresh):
        node_ids = [node_id for _, node_id in some]
        during = frames.c.time_ms.between(some[0][0] - _LATEST_MS, some[-1][0])
        for row in rows_at_hand(connection, select(frames).where(during), node_ids):
            if 0 <= found[row[0]].last_sample_ms - row[1] <= _LATEST_MS:
                rows[row[0]].append(row)
    layouts: dict[bytes, Ids] = {}
    latest = [(node, ticks_in(rows[node_id], layouts)) for node_id, node in found.items()]
    return latest, read_series(connection, union_of(layouts.values()).tolist())
