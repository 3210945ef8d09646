"""The addresses of ClusterCockpit's pages, which live on in mail, tickets and job output."""

import time
from urllib.parse import quote, urlencode

from fastapi import APIRouter, HTTPException, Request, Response

from jobgauge.model.job_query import JobQuery
from jobgauge.server.api.common import Offset
from jobgauge.server.auth import Viewer
from jobgauge.server.cockpit.exchange import PublicId
from jobgauge.server.cockpit.filters import LINK_PARAMETERS, link_search
from jobgauge.server.pages.job_list import list_page, page_of_rows
from jobgauge.server.pages.list_address import ListAddress
from jobgauge.server.this_site import ThisSite
from jobgauge.server.views import redirect
from jobgauge.store.access import Caller
from jobgauge.store.queries.cockpit_search import conditions_of, find_by_id

router = APIRouter(prefix="/monitoring", include_in_schema=False)


@router.get("/jobs/")
def job_list(request: Request, site: ThisSite, viewer: Viewer, offset: Offset = 0) -> Response:
    query = request.query_params
    search = link_search(query, Caller.with_token(viewer), int(time.time()))
    found = page_of_rows(site, viewer, JobQuery(), offset, list(conditions_of(search)))
    if len(found) == 1 and not offset and (query.get("jobId") or query.get("dbId")):
        return _to_run(request, found[0].job_id, found[0].run_id or 0)
    given = [(name, value) for name, value in query.multi_items() if value and name != "offset"]
    return list_page(
        request,
        "lists/linked.html",
        site,
        found,
        offset,
        address=ListAddress(given),
        filters=[(name, value) for name, value in given if name in LINK_PARAMETERS],
        ignored=sorted(
            {name for name, _ in given if name not in LINK_PARAMETERS and not name.endswith("Match")}
        ),
    )


@router.get("/job/{id}")
def job(request: Request, site: ThisSite, viewer: Viewer, public_id: PublicId) -> Response:
    with site.store.database.read() as connection:
        found = find_by_id(connection, Caller.with_token(viewer), public_id)
    if found is None:
        raise HTTPException(
            404, f"no job that you may see had the id {public_id} in an imported ClusterCockpit database"
        )
    return _to_run(request, found[1].job_id, found[0])


@router.get("/user/{name}")
def jobs_of_user(request: Request, viewer: Viewer, name: str) -> Response:
    return redirect(request, f"/monitoring/jobs/?{urlencode({'user': name, 'userMatch': 'eq'})}")


@router.get("/node/{cluster}/{host}")
def node(request: Request, viewer: Viewer, cluster: str, host: str) -> Response:
    return redirect(request, f"/nodes/{quote(host, safe='')}?{urlencode({'cluster': cluster})}")


@router.get("/systems/{cluster:path}")
def nodes(request: Request, viewer: Viewer) -> Response:
    return redirect(request, "/nodes")


def _to_run(request: Request, job_id: str, run_id: int) -> Response:
    return redirect(request, f"/jobs/{quote(job_id, safe='')}?run={run_id}")
