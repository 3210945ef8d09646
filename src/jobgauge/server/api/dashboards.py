"""Hours given against hours used: of a user, an account and the cluster."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from jobgauge.server.api.common import MAX_RUNS_PER_ANSWER, USUAL_PAGE, answers, as_json
from jobgauge.server.auth import Viewer, staff
from jobgauge.server.dashboards.breakdown import Breakdown
from jobgauge.server.dashboards.choice import Chosen
from jobgauge.server.dashboards.cluster import ClusterDashboard, cluster_dashboard
from jobgauge.server.dashboards.owner import OwnerDashboard, account_dashboard, user_dashboard
from jobgauge.server.dashboards.usage import AskedUsage, usage_of
from jobgauge.server.this_site import ThisSite

router = APIRouter()


@router.get("/usage", responses=answers(Breakdown))
def usage(
    site: ThisSite,
    viewer: Viewer,
    query: AskedUsage,
    limit: Annotated[int, Query(ge=1, le=MAX_RUNS_PER_ANSWER)] = USUAL_PAGE,
) -> Response:
    """Hours by user or account, of the jobs that you may see. For staff, also by partition or application."""
    return as_json(usage_of(site.store, viewer, query, limit))


@router.get("/users/{name:path}", responses=answers(OwnerDashboard))
def user(site: ThisSite, viewer: Viewer, name: str, choice: Chosen) -> Response:
    """A user's hours over time and by account, commonest findings and costliest jobs."""
    return as_json(user_dashboard(site.store, viewer, name, choice))


@router.get("/accounts/{name:path}", responses=answers(OwnerDashboard))
def account(site: ThisSite, viewer: Viewer, name: str, choice: Chosen) -> Response:
    """An account's hours over time and by member, commonest findings and costliest jobs."""
    return as_json(account_dashboard(site.store, viewer, name, choice))


@router.get("/cluster", responses=answers(ClusterDashboard), dependencies=[Depends(staff)])
def cluster(site: ThisSite, viewer: Viewer, choice: Chosen) -> Response:
    """The jobs worth an e-mail, use now and over time, waste, queues and histograms. For staff."""
    return as_json(cluster_dashboard(site, viewer, choice))
