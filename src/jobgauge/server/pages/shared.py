"""A job's page, for the holder of a share link. It is the same for whoever is signed in."""

from fastapi import APIRouter, Request, Response

from jobgauge.analysis.drawing.scope_names import checked_scope
from jobgauge.server.api.shared import SharedRun
from jobgauge.server.pages.job import run_page
from jobgauge.server.this_site import ThisSite
from jobgauge.store.access import Identity

router = APIRouter()


@router.get("/shared/{secret}")
def shared_page(
    request: Request, site: ThisSite, run: SharedRun, secret: str, scope: str | None = None
) -> Response:
    holder = Identity("user", shared_run=run.run_id)
    response = run_page(request, site, holder, run, checked_scope(scope), f"/shared/{secret}")
    response.headers["X-Robots-Tag"] = "noindex"
    return response
