"""What the page of one's own jobs shows."""

import time

from fastapi import APIRouter, HTTPException, Response

from jobgauge.server.api.common import answers, as_json
from jobgauge.server.auth import Viewer
from jobgauge.server.lists.my_jobs import MyJobs, my_jobs
from jobgauge.server.this_site import ThisSite

router = APIRouter()


@router.get("/my-jobs", responses=answers(MyJobs))
def own_jobs(site: ThisSite, viewer: Viewer) -> Response:
    """The viewer's waiting, running and recent jobs, and what following the advice has saved."""
    if not viewer.user:
        raise HTTPException(404, "this token names no user, so no jobs are its own")
    return as_json(my_jobs(site, viewer, viewer.user, int(time.time())))
