"""One node over a span of time."""

import time
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Query

from jobgauge.analysis.drawing.charts import Chart
from jobgauge.analysis.drawing.scope_names import checked_scope
from jobgauge.analysis.node_report import NodeReport, analyse_node
from jobgauge.model.errors import BadInputError
from jobgauge.model.moments import parse_moment
from jobgauge.model.text import quoted
from jobgauge.server.auth import Viewer, staff
from jobgauge.server.nodes.statuses import NodeStatus, read_statuses
from jobgauge.server.site import Site
from jobgauge.server.this_site import ThisSite
from jobgauge.store.access import Identity
from jobgauge.store.queries.node_runs import NodeRun, runs_on_node
from jobgauge.store.samples.gaps import DroppedSamples, read_gaps

USUAL_SPAN_S = 6 * 3600
LONGEST_SPAN_DAYS = 7
_EVER = (0, 2**62)
_Moment = Annotated[str | None, Query(max_length=100)]


@dataclass(frozen=True)
class NodeSpan:
    site: Site
    viewer: Identity
    status: NodeStatus
    since: int
    until: int

    def figures(self, scope: str | None) -> tuple[NodeReport, list[Chart]]:
        span_ms = self.since * 1000, self.until * 1000 + 999
        scope = checked_scope(scope)
        return analyse_node(
            self.site.store.node_series(self.status.name, self.status.cluster, span_ms), scope
        )

    def gaps(self) -> list[DroppedSamples]:
        with self.site.store.database.read() as connection:
            return read_gaps(connection, self.status.cluster, [self.status.name], self.since, self.until)

    def runs(self, offset: int, limit: int) -> list[NodeRun]:
        node, span = self.status, (self.since, self.until)
        with self.site.store.database.read() as connection:
            return runs_on_node(connection, self.viewer, node.name, node.cluster, span, offset, limit)


def _asked(
    site: ThisSite,
    viewer: Viewer,
    _: Annotated[None, Depends(staff)],
    name: str,
    cluster: str | None = None,
    since: _Moment = None,
    until: _Moment = None,
) -> NodeSpan:
    now = int(time.time())
    last = parse_moment(until, now) if until else now
    first = parse_moment(since, now) if since else max(0, last - USUAL_SPAN_S)
    if first >= last:
        raise BadInputError("the span must end after it begins")
    if last - first > LONGEST_SPAN_DAYS * 86400:
        raise BadInputError(f"a node is shown for at most {LONGEST_SPAN_DAYS} days at once")
    return NodeSpan(site, viewer, _status(site, viewer, name, cluster), first, last)


def _status(site: Site, viewer: Identity, name: str, cluster: str | None) -> NodeStatus:
    with site.store.database.read() as connection:
        named, _ = read_statuses(connection, "", name)
        found = [one for one in named if not cluster or one.cluster in (None, cluster)]
        if not found and runs_on_node(connection, viewer, name, cluster, _EVER, 0, 1):
            return NodeStatus(name, cluster or None)
    if not found:
        raise HTTPException(404, f"node {quoted(name)} has sent no sample, and has had no job")
    # A name that several clusters have means the one that was asked for, or else heard from last.
    return max(found, key=lambda one: (one.cluster == cluster, max(one.last_samples.values(), default=0)))


AskedNode = Annotated[NodeSpan, Depends(_asked)]
