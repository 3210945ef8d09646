"""The pages of all nodes and of one."""

import time
from collections import Counter
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Request, Response

from jobgauge.render.pages import node_view
from jobgauge.server.api.common import MAX_RUNS_PER_ANSWER, Offset
from jobgauge.server.api.nodes import Name
from jobgauge.server.auth import staff
from jobgauge.server.nodes.grid import node_grid
from jobgauge.server.nodes.one_node import USUAL_SPAN_S, AskedNode, NodeSpan
from jobgauge.server.nodes.statuses import Health
from jobgauge.server.this_site import ThisSite
from jobgauge.server.views import page
from jobgauge.store.samples.nodes import SILENT_AFTER_S

router = APIRouter(dependencies=[Depends(staff)])
JOBS_PER_PAGE = 50
MOST_NAMED_TILES = 200
_REFRESH_S = 10


@router.get("/nodes")
def node_list(
    request: Request,
    site: ThisSite,
    metric: Name = "",
    cluster: Name = "",
    q: Name = "",
    health: Health | None = None,
) -> Response:
    grid = node_grid(site.store, metric, cluster, q.strip(), health)
    scale = node_view.Scale.of([node.value for node in grid.nodes if node.value is not None], grid.unit)
    return page(
        request,
        "nodes.html",
        refresh_s=_REFRESH_S,
        grid=grid,
        scale=scale,
        levels=Counter(scale.level_of(node.value) for node in grid.nodes if node.value is not None),
        states=Counter(node.scheduler.state for node in grid.nodes if node.scheduler),
        silent=sorted(
            ((node.last_samples[sender], sender, node) for node in grid.nodes for sender in node.silent),
            key=lambda entry: -entry[0],
        ),
        is_dense=len(grid.nodes) > MOST_NAMED_TILES,
        most_named=MOST_NAMED_TILES,
        asked={"cluster": cluster, "q": q.strip(), "health": health},
        **_helpers(request),
    )


@router.get("/nodes/{name}")
def node_page(request: Request, node: AskedNode, scope: str | None = None, offset: Offset = 0) -> Response:
    report, charts = node.figures(scope)
    runs, now = node.runs(offset, JOBS_PER_PAGE + 1), int(time.time())
    return page(
        request,
        "node.html",
        refresh_s=_REFRESH_S if node.until > now - SILENT_AFTER_S else 0,
        node=node.status,
        since=node.since,
        until=node.until,
        now=now,
        usual_span_s=USUAL_SPAN_S,
        gaps=node.gaps(),
        report=report,
        charts=charts,
        time_marks=_marks(node),
        runs=runs[:JOBS_PER_PAGE],
        newer=max(0, offset - JOBS_PER_PAGE) if offset else None,
        older=offset + JOBS_PER_PAGE if len(runs) > JOBS_PER_PAGE else None,
        asked=request.query_params,
        **_helpers(request),
    )


def _marks(node: NodeSpan) -> list[dict[str, Any]]:
    runs = node.runs(0, MAX_RUNS_PER_ANSWER + 1)
    if len(runs) > MAX_RUNS_PER_ANSWER:  # from some of them, the counts would be wrong
        return []
    return node_view.job_marks([(run.job_id, run.start_time, run.end_time or node.until) for run in runs])


def _helpers(request: Request) -> dict[str, Any]:
    def query_with(**changes: object) -> str:
        pairs = {**request.query_params, "offset": None, **changes}
        return "?" + urlencode({name: value for name, value in pairs.items() if value})

    return {"query_with": query_with, "node_view": node_view, "silent_after_s": SILENT_AFTER_S}
