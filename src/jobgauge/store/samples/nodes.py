"""The nodes that send samples, and when each was last heard."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, Row, Table, bindparam, func, select, update

from jobgauge.model.topology import Topology
from jobgauge.store.engines.dialects import is_postgresql, upsert
from jobgauge.store.engines.in_parts import in_parts
from jobgauge.store.schema.sample_tables import collected_nodes, node_times, nodes

SILENT_AFTER_S = 300
NodeKey = tuple[str, str]  # its name, and its cluster or nothing

_SET_TOPOLOGY = update(nodes).where(nodes.c.id == bindparam("node"))
# As text, since SQLAlchemy would take longer for each row than the database does.
_NOTE_TIMES = """
INSERT INTO node_times AS old (node_id, last_sample_ms, latest_ms, latest_frame_ms, clock_offset_ms)
VALUES (?, ?, ?, ?, ?) ON CONFLICT (node_id) DO UPDATE SET
    last_sample_ms = max(old.last_sample_ms, excluded.last_sample_ms),
    latest_ms = max(old.latest_ms, excluded.latest_ms),
    latest_frame_ms = CASE WHEN excluded.latest_ms >= old.latest_ms
        THEN excluded.latest_frame_ms ELSE old.latest_frame_ms END,
    clock_offset_ms = excluded.clock_offset_ms
"""
_NOTE_TIMES_ON_POSTGRESQL = _NOTE_TIMES.replace("?", "%s").replace("max(", "greatest(")


@dataclass(frozen=True)
class Node:
    name: str
    cluster: str
    last_sample_ms: int


class Times(NamedTuple):
    """A row of `node_times`."""

    node_id: int
    last_sample_ms: int
    latest_ms: int
    latest_frame_ms: int
    clock_offset_ms: int


def list_nodes(connection: Connection, *tables: Table) -> list[Node]:
    """Of `nodes`, of `collected_nodes`, or if none is named, of both. A node may be in both."""
    found = []
    for table in tables or (nodes, collected_nodes):
        source = nodes.join(node_times) if table is nodes else table
        last_sample_ms = (node_times if table is nodes else table).c.last_sample_ms
        query = select(table.c.name, table.c.cluster, last_sample_ms).select_from(source)
        found += [Node(*row) for row in connection.execute(query.order_by(table.c.name))]
    return found


def last_samples_ms(connection: Connection, names: Iterable[str]) -> dict[str, int]:
    """Of those that have any, from an agent or a collector, and on any cluster."""
    of_agents = select(nodes.c.name, node_times.c.last_sample_ms).join_from(nodes, node_times)
    of_collectors = select(collected_nodes.c.name, collected_nodes.c.last_sample_ms)
    found: dict[str, int] = {}
    for some in in_parts(names):
        for table, query in ((nodes, of_agents), (collected_nodes, of_collectors)):
            for name, time_ms in connection.execute(query.where(table.c.name.in_(some))):
                found[name] = max(time_ms, found.get(name, 0))
    return found


def nodes_named(connection: Connection, names: Iterable[str]) -> list[Row[*tuple[Any, ...]]]:
    return [
        row
        for some in in_parts(names)
        for row in connection.execute(select(nodes).where(nodes.c.name.in_(some)))
    ]


def wrong_clocks(connection: Connection, since_ms: int) -> dict[str, int]:
    """How many milliseconds each is ahead, the worst first, among the nodes that were heard since then."""
    offset_ms = node_times.c.clock_offset_ms
    query = select(nodes.c.name, offset_ms).join_from(nodes, node_times)
    query = query.where(offset_ms != 0, node_times.c.last_sample_ms >= since_ms)
    rows = connection.execute(query.order_by(func.abs(offset_ms).desc(), "name"))
    return {row.name: row.clock_offset_ms for row in rows}


def add_nodes(connection: Connection, keys: Collection[NodeKey]) -> dict[NodeKey, int]:
    """Gives the id of each, whether it is new or not."""
    found = _ids_of(connection, keys)
    if new := sorted(key for key in keys if key not in found):
        rows = [{"name": name, "cluster": cluster} for name, cluster in new]
        connection.execute(upsert(connection, nodes).on_conflict_do_nothing(), rows)
        found |= _ids_of(connection, new)
    return found


def set_topologies(connection: Connection, by_node: Mapping[int, Topology]) -> None:
    if rows := [{"node": node, "topology": _as_text(by_node[node])} for node in sorted(by_node)]:
        connection.execute(_SET_TOPOLOGY, rows)


def note_times(connection: Connection, rows: list[Times]) -> None:
    """In the order of the nodes, so that two servers cannot deadlock."""
    statement = _NOTE_TIMES_ON_POSTGRESQL if is_postgresql(connection) else _NOTE_TIMES
    connection.exec_driver_sql(statement, sorted(rows))


def _ids_of(connection: Connection, keys: Collection[NodeKey]) -> dict[NodeKey, int]:
    query = select(nodes.c.name, nodes.c.cluster, nodes.c.id)
    return {
        (name, cluster): node_id
        for some in in_parts({name for name, _ in keys})
        for name, cluster, node_id in connection.execute(query.where(nodes.c.name.in_(some)))
    }


@lru_cache(maxsize=64)
def _as_text(topology: Topology) -> str:
    return msgspec.json.encode(topology).decode()
