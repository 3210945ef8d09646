"""The first page: one's own jobs."""

import time

from fastapi import APIRouter, Request, Response

from jobgauge.server.auth import Viewer
from jobgauge.server.lists import my_jobs
from jobgauge.server.this_site import ThisSite
from jobgauge.server.views import page, redirect

router = APIRouter()
_REFRESH_S = 5


@router.get("/")
def own_jobs(request: Request, site: ThisSite, viewer: Viewer) -> Response:
    if not viewer.user or not {"q", "offset"}.isdisjoint(request.query_params):
        return redirect(request, f"/jobs?{request.url.query}".removesuffix("?"))
    mine = my_jobs.my_jobs(site, viewer, viewer.user, int(time.time()))
    return page(request, "my_jobs.html", refresh_s=_REFRESH_S, mine=mine, site=site, terms=my_jobs)
