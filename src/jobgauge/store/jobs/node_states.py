"""What the scheduler last said of each node, and the document that a site keeps on it."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select

from jobgauge.store.engines.dialects import begins_with
from jobgauge.store.schema.state_tables import machine_states, node_states


class NodeState(NamedTuple):
    cluster: str
    node: str
    time: int
    state: str
    cpus_allocated: int | None
    memory_allocated_bytes: int | None
    gpus_allocated: int | None
    jobs_running: int | None


def put_node_states(connection: Connection, states: Iterable[NodeState]) -> None:
    if rows := list({(state.cluster, state.node): state._asdict() for state in states}.values()):
        same = (node_states.c.cluster == bindparam("cluster")) & (node_states.c.node == bindparam("node"))
        connection.execute(delete(node_states).where(same), rows)
        connection.execute(insert(node_states), rows)


def read_node_states(connection: Connection, beginning: str | None = None) -> list[NodeState]:
    """Of all nodes, or of those whose names begin so."""
    query = select(node_states).order_by(node_states.c.cluster, node_states.c.node)
    if beginning:
        query = query.where(begins_with(node_states.c.node, beginning))
    return [NodeState(*row) for row in connection.execute(query)]


def put_machine_state(connection: Connection, cluster: str, node: str, document: bytes) -> None:
    connection.execute(delete(machine_states).filter_by(cluster=cluster, node=node))
    connection.execute(insert(machine_states).values(cluster=cluster, node=node, document=document))


def read_machine_state(connection: Connection, cluster: str, node: str) -> bytes | None:
    query = select(machine_states.c.document).filter_by(cluster=cluster, node=node)
    document: bytes | None = connection.scalar(query)
    return document
