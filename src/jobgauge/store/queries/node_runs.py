"""The runs that one node had within a span of time."""

from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import Connection, case, func, or_, select

from jobgauge.store.access import Identity, visible_to
from jobgauge.store.schema.derived_tables import RESOURCES, summaries, summary_nodes
from jobgauge.store.schema.run_tables import runs


@dataclass(frozen=True)
class NodeRun:
    run_id: int
    job_id: str
    name: str | None
    user: str | None
    state: str
    start_time: int
    end_time: int | None  # None while it runs
    # Of the whole job.
    nodes: int | None
    cpus: int | None
    gpus: int | None
    memory_bytes: int | None
    verdict_level: str
    verdict: str


def runs_on_node(
    connection: Connection,
    viewer: Identity,
    node: str,
    cluster: str | None,
    span: tuple[int, int],
    offset: int,
    limit: int,
) -> list[NodeRun]:
    """The latest first."""
    last_known = func.coalesce(runs.c.end_time, runs.c.start_time + func.coalesce(runs.c.elapsed_s, 0))
    known: dict[str, Any] = {**dict(summaries.c.items()), **dict(runs.c.items()), **RESOURCES}
    known["end_time"] = case((~runs.c.is_active, last_known))
    # Slurm may know a node by its full name, and the agent by its short one. A range, for the index.
    named = summary_nodes.c.node
    on_node = select(summary_nodes.c.run_id).where(
        or_(named == node, (named > f"{node}.") & (named < f"{node}/"))
    )
    query = select(*(known[field.name] for field in fields(NodeRun))).select_from(runs.join(summaries))
    query = query.where(
        visible_to(viewer),
        runs.c.id.in_(on_node),
        runs.c.start_time + 0 <= span[1],  # the sum keeps the database from reading all runs by their start
        or_(runs.c.is_active, last_known >= span[0]),
    )
    if cluster:
        query = query.where(func.coalesce(runs.c.cluster, cluster) == cluster)
    query = query.order_by((runs.c.start_time + 0).desc(), runs.c.id.desc()).offset(offset).limit(limit)
    return [NodeRun(*row) for row in connection.execute(query)]
