"""The page on which an owner makes and revokes a run's share links."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from jobgauge.model.run import Run
from jobgauge.server.api.common import Id
from jobgauge.server.api.shares import revoke_share
from jobgauge.server.auth import Viewer
from jobgauge.server.runs import sharing
from jobgauge.server.site import Site
from jobgauge.server.this_site import ThisSite
from jobgauge.server.views import page, redirect

router = APIRouter(prefix="/runs/{run_id}/shares")


@router.get("")
def links_page(request: Request, site: ThisSite, viewer: Viewer, run_id: Id) -> Response:
    return _page(request, site, sharing.shareable(site, viewer, run_id), None)


@router.post("")
def create_link(
    request: Request,
    site: ThisSite,
    viewer: Viewer,
    run_id: Id,
    expires: Annotated[str, Form()] = sharing.USUAL_LIFETIME,
) -> Response:
    run = sharing.shareable(site, viewer, run_id)
    return _page(request, site, run, sharing.create_link(request, site, viewer, run, expires))


@router.post("/{share_id}/revoke")
def revoke_link(request: Request, site: ThisSite, viewer: Viewer, run_id: Id, share_id: Id) -> Response:
    revoke_share(site, viewer, run_id, share_id)
    return redirect(request, f"/runs/{run_id}/shares")


def _page(request: Request, site: Site, run: Run, made: sharing.NewShare | None) -> Response:
    links, usual = sharing.list_links(site, run), sharing.USUAL_LIFETIME
    return page(request, "shares.html", run=run, links=links, made=made, usual=usual)
