"""All nodes, and one."""

from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from jobgauge.analysis.drawing.charts import Chart
from jobgauge.analysis.usage.metrics import Filesystem, MetricSummary
from jobgauge.model.frames import MAX_NAME_LENGTH
from jobgauge.server.api.common import (
    USUAL_PAGE,
    Limit,
    Offset,
    answers,
    as_json,
    paged,
)
from jobgauge.server.auth import staff
from jobgauge.server.nodes.grid import NodeGrid, node_grid
from jobgauge.server.nodes.one_node import AskedNode
from jobgauge.server.nodes.statuses import Health, NodeStatus
from jobgauge.server.this_site import ThisSite
from jobgauge.store.queries.node_runs import NodeRun

router = APIRouter(prefix="/nodes", dependencies=[Depends(staff)])
Name = Annotated[str, Query(max_length=MAX_NAME_LENGTH)]


@dataclass(frozen=True)
class Nodes(NodeGrid):
    next_offset: int | None


@dataclass(frozen=True)
class OneNode:
    node: NodeStatus
    since: int
    until: int
    metrics: dict[str, MetricSummary]
    filesystems: list[Filesystem]
    not_measured: dict[str, str]
    partly_measured: dict[str, str]
    charts: list[Chart]


@dataclass(frozen=True)
class NodeJobs:
    jobs: list[NodeRun]
    next_offset: int | None


@router.get("", responses=answers(Nodes))
def nodes(
    site: ThisSite,
    metric: Name = "",
    cluster: Name = "",
    q: Name = "",
    health: Health | None = None,
    offset: Offset = 0,
    limit: Limit = USUAL_PAGE,
) -> Response:
    """Each node's health and its latest value of one metric. The counts are over all pages."""
    grid, end = node_grid(site.store, metric, cluster, q.strip(), health), offset + limit
    paged = replace(grid, nodes=grid.nodes[offset:end])
    return as_json(Nodes(**vars(paged), next_offset=end if end < len(grid.nodes) else None))


@router.get("/{name}", responses=answers(OneNode))
def one_node(node: AskedNode, scope: str | None = None) -> Response:
    """A node's health now, and its figures and charts from `since` to `until`."""
    report, charts = node.figures(scope)
    figures = report.metrics, report.filesystems, report.not_measured, report.partly_measured
    return as_json(OneNode(node.status, node.since, node.until, *figures, charts))


@router.get("/{name}/jobs", responses=answers(NodeJobs))
def node_jobs(node: AskedNode, offset: Offset = 0, limit: Limit = USUAL_PAGE) -> Response:
    """The runs that a node had from `since` to `until`, the latest first."""
    found = node.runs(offset, limit + 1)
    return as_json(NodeJobs(*paged(found, offset, limit)))
