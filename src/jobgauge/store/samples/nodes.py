"""The nodes that send samples."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, Table, bindparam, func, insert, select, update

from jobgauge.model.batch import Batch
from jobgauge.model.frames import Layout
from jobgauge.series.latest import Latest, latest_in
from jobgauge.store.schema import collected_nodes, nodes

SILENT_AFTER_S = 300
_NAMES_PER_QUERY = 500
_FIND_NODE = select(nodes.c.id, nodes.c.last_sample_ms, nodes.c.latest_ms).where(
    nodes.c.name == bindparam("name"), nodes.c.cluster == bindparam("cluster")
)
_LATEST = msgspec.json.Decoder(Latest)


@dataclass(frozen=True)
class Node:
    name: str
    cluster: str
    last_sample_ms: int


def list_nodes(connection: Connection, *tables: Table) -> list[Node]:
    """Of `nodes`, of `collected_nodes`, or if none is named, of both. A node may be in both."""
    return [
        Node(*row)
        for table in tables or (nodes, collected_nodes)
        for row in connection.execute(
            select(table.c.name, table.c.cluster, table.c.last_sample_ms).order_by(table.c.name)
        )
    ]


def list_latest(connection: Connection, names: Collection[str] | None) -> list[tuple[Node, Latest]]:
    """Of all nodes, or of those named. A node's time is that of these figures, where it has any."""
    last_ms = func.coalesce(nodes.c.latest_ms, nodes.c.last_sample_ms)
    query = select(nodes.c.name, nodes.c.cluster, last_ms, nodes.c.latest)
    rows = connection.execute(query if names is None else query.where(nodes.c.name.in_(names)))
    return [(Node(name, cluster, at), _LATEST.decode(latest or "{}")) for name, cluster, at, latest in rows]


def nodes_named(connection: Connection, names: list[str]) -> list[Row[*tuple[Any, ...]]]:
    parts = (names[start : start + _NAMES_PER_QUERY] for start in range(0, len(names), _NAMES_PER_QUERY))
    return [row for part in parts for row in connection.execute(select(nodes).where(nodes.c.name.in_(part)))]


def note_node(connection: Connection, batch: Batch, used: Mapping[str, Layout]) -> int:
    identity = {"name": batch.node, "cluster": batch.cluster or ""}
    known = connection.execute(_FIND_NODE, identity).first()
    latest = max(frame.time_ms for frame in batch.frames)
    values: dict[str, object] = {"last_sample_ms": max(latest, known.last_sample_ms if known else 0)}
    if (newest := latest_in(batch.frames, used)) and newest[0] >= ((known and known.latest_ms) or 0):
        # A clock that was once ahead must not keep later figures out.
        values["latest_ms"] = min(newest[0], int(time.time() * 1000))
        values["latest"] = msgspec.json.encode(newest[1]).decode()
    if batch.topology:
        values["topology"] = msgspec.json.encode(batch.topology).decode()
    if known is None:
        return int(
            connection.execute(insert(nodes).returning(nodes.c.id), {**identity, **values}).scalar_one()
        )
    connection.execute(update(nodes).where(nodes.c.id == known.id), values)
    return int(known.id)
