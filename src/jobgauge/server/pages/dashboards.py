"""The pages of usage, a user, an account and the cluster."""

from dataclasses import fields
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Request, Response

from jobgauge.analysis.verdict import fault_in_words
from jobgauge.model.hours import date_of
from jobgauge.server.auth import Viewer, staff
from jobgauge.server.dashboards.choice import Choice, Chosen
from jobgauge.server.dashboards.cluster import cluster_dashboard
from jobgauge.server.dashboards.owner import account_dashboard, user_dashboard
from jobgauge.server.dashboards.usage import AskedUsage, UsageQuery, usage_of
from jobgauge.server.site import Site
from jobgauge.server.this_site import ThisSite
from jobgauge.server.views import page

router = APIRouter()
_PAGE_SIZE = 100
_REFRESH_S = 60
_DEFAULTS = vars(UsageQuery())


@router.get("/usage")
def usage_page(request: Request, site: ThisSite, viewer: Viewer, query: AskedUsage) -> Response:
    found = usage_of(site.store, viewer, query, _PAGE_SIZE)
    return _page(request, site, "usage.html", query, found=found, page_size=_PAGE_SIZE)


@router.get("/users/{name:path}")
def user_page(request: Request, site: ThisSite, viewer: Viewer, name: str, choice: Chosen) -> Response:
    found = user_dashboard(site.store, viewer, name, choice)
    return _page(request, site, "owner.html", choice, kind="user", found=found)


@router.get("/accounts/{name:path}")
def account_page(request: Request, site: ThisSite, viewer: Viewer, name: str, choice: Chosen) -> Response:
    found = account_dashboard(site.store, viewer, name, choice)
    return _page(request, site, "owner.html", choice, kind="account", found=found)


@router.get("/cluster", dependencies=[Depends(staff)])
def cluster_page(request: Request, site: ThisSite, viewer: Viewer, choice: Chosen) -> Response:
    found = cluster_dashboard(site, viewer, choice)
    origin = f"{request.url.scheme}://{request.url.netloc}"
    clusters = [(None, "All"), *((name, name) for name in found.clusters)]
    return _page(
        request, site, "cluster.html", choice, _REFRESH_S, found=found, origin=origin, clusters=clusters
    )


def _page(
    request: Request, site: Site, template: str, choice: Choice, refresh_s: int = 0, **values: object
) -> Response:
    def here(**changes: object) -> str:
        """This page's query with some changes, from the first row on."""
        return _query({**vars(choice), "offset": 0, **changes})

    def onward(**more: object) -> str:
        """The query that takes the days, the cluster and the resource to another dashboard."""
        return _query({field.name: getattr(choice, field.name) for field in fields(Choice)} | more)

    links = {
        "fault_in_words": fault_in_words,
        "here": here,
        "onward": onward,
        "jobs_query": lambda **more: _jobs_query(choice, more),
    }
    return page(
        request,
        template,
        200,
        refresh_s,
        choice=choice,
        has_examples=site.store.has_examples(),
        **links,
        **values,
    )


def _query(values: dict[str, object]) -> str:
    return "?" + urlencode({name: value for name, value in values.items() if value != _DEFAULTS[name]})


def _jobs_query(choice: Choice, filters: dict[str, object]) -> str:
    """For the list of the jobs that a figure counts."""
    since, until = (f"{date_of(day)}T00:00:00Z" for day in (choice.period.first, choice.period.last + 1))
    wanted = {**filters, "cluster": choice.cluster, "since": since, "until": choice.until and until}
    return "?" + urlencode({name: value for name, value in wanted.items() if value is not None})
