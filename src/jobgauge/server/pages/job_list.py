"""The list of jobs."""

from collections.abc import Sequence
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response

from jobgauge.analysis.applications.rules import BUILT_IN
from jobgauge.analysis.limits import FINDING_IDS
from jobgauge.model.catalogue import GROUPS
from jobgauge.model.errors import BadInputError
from jobgauge.model.job_query import JobQuery
from jobgauge.model.state_codes import STATE_CODES
from jobgauge.server.api.common import Offset
from jobgauge.server.auth import Viewer
from jobgauge.server.lists.job_lists import (
    MAX_DOWNLOAD,
    DetailedRow,
    Parameters,
    detailed_rows,
    figures_in,
    listing_of,
)
from jobgauge.server.pages.list_address import ListAddress, tidied
from jobgauge.server.site import Site
from jobgauge.server.this_site import ThisSite
from jobgauge.server.views import page, redirect
from jobgauge.store.access import Identity
from jobgauge.store.queries.job_filters import Condition

router = APIRouter()
PAGE_SIZE = 50
_REFRESH_S = 5


@router.get("/jobs")
def job_list(
    request: Request, site: ThisSite, viewer: Viewer, parameters: Parameters, offset: Offset = 0
) -> Response:
    pairs = tidied(request.query_params)
    if pairs != request.query_params.multi_items():
        return redirect(request, f"/jobs?{urlencode(pairs)}".removesuffix("?"))
    values = {
        "address": ListAddress(pairs),
        "apps": sorted({*BUILT_IN, *site.limits.applications}),
        "finding_ids": FINDING_IDS,
        "states": sorted(STATE_CODES.values()),
        "metric_groups": GROUPS,
        "max_download": MAX_DOWNLOAD,
    }
    try:
        query = parameters.query_for(viewer)
    except BadInputError as error:  # shown above the form, which keeps what was typed
        return page(request, "jobs.html", 400, 0, query=JobQuery(), problem=str(error), **values)
    rows = page_of_rows(site, viewer, query, offset)
    return list_page(
        request,
        "jobs.html",
        site,
        rows,
        offset,
        query=query,
        problem=None,
        figures=figures_in(query),
        **values,
    )


def page_of_rows(
    site: Site, viewer: Identity, query: JobQuery, offset: int, also: Sequence[Condition] = ()
) -> list[DetailedRow]:
    """With one more than a page where others follow."""
    listing = listing_of(site, viewer, query, offset + PAGE_SIZE + 1, also)
    return detailed_rows(listing.part(offset, None), figures_in(query))


def list_page(
    request: Request, template: str, site: Site, rows: list[DetailedRow], offset: int, **values: object
) -> Response:
    return page(
        request,
        template,
        200,
        _REFRESH_S,
        rows=rows[:PAGE_SIZE],
        offset=offset,
        earlier=max(0, offset - PAGE_SIZE) if offset else None,
        later=offset + PAGE_SIZE if len(rows) > PAGE_SIZE else None,
        site=site,
        **values,
    )
