"""An array's page."""

from dataclasses import replace

from fastapi import APIRouter, Request, Response

from jobgauge.model.job import ENDED_STATES
from jobgauge.server.api.common import Offset
from jobgauge.server.auth import Viewer
from jobgauge.server.lists.job_lists import Parameters
from jobgauge.server.pages.job_list import list_page, page_of_rows
from jobgauge.server.pages.list_address import ListAddress, tidied
from jobgauge.server.runs.arrays import seen_arrays
from jobgauge.server.runs.related import MOST_TASKS
from jobgauge.server.this_site import ThisSite

router = APIRouter()


@router.get("/arrays/{array_id}")
def array_page(
    request: Request, site: ThisSite, viewer: Viewer, array_id: str, asked: Parameters, offset: Offset = 0
) -> Response:
    """Its tasks take the filters and sorts of the Jobs page."""
    query = asked.query_for(viewer)
    arrays = seen_arrays(site, viewer, array_id, query.cluster)
    query = replace(query, job_ids=(str(int(array_id)),), sort=query.sort or "job_id")
    return list_page(
        request,
        "array_page.html",
        site,
        page_of_rows(site, viewer, query, offset),
        offset,
        array_id=array_id,
        arrays=arrays,
        is_active=any(state not in ENDED_STATES for array in arrays for state in array.states),
        query=query,
        address=ListAddress(tidied(request.query_params)),
        most_tasks=MOST_TASKS,
    )
