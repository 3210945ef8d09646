"""Making, listing and revoking the links that share a run."""

from dataclasses import dataclass

from fastapi import APIRouter, HTTPException, Request, Response

from jobgauge.server.api.common import Id, answers, as_json
from jobgauge.server.auth import Viewer
from jobgauge.server.runs import sharing
from jobgauge.server.this_site import ThisSite
from jobgauge.store.people.shares import Share

router = APIRouter(prefix="/runs/{run_id}/shares")


@dataclass(frozen=True)
class ShareWish:
    expires: str = sharing.USUAL_LIFETIME


@dataclass(frozen=True)
class ShareList:
    shares: list[Share]


@router.get("", responses=answers(ShareList))
def list_shares(site: ThisSite, viewer: Viewer, run_id: Id) -> Response:
    """All of a run's valid links, which are at most 20, without their secrets."""
    return as_json(ShareList(sharing.list_links(site, sharing.shareable(site, viewer, run_id))))


@router.post("", responses=answers(sharing.NewShare))
def create_share(request: Request, site: ThisSite, viewer: Viewer, run_id: Id, wish: ShareWish) -> Response:
    """Makes a link. Only this answer holds its address. `expires` is a lifetime of at most `365d`."""
    run = sharing.shareable(site, viewer, run_id)
    return as_json(sharing.create_link(request, site, viewer, run, wish.expires))


@router.delete("/{share_id}", status_code=204)
def revoke_share(site: ThisSite, viewer: Viewer, run_id: Id, share_id: Id) -> None:
    """Ends a link."""
    if not sharing.revoke_link(site, viewer, sharing.shareable(site, viewer, run_id), share_id):
        raise HTTPException(404, f"run {run_id} has no link {share_id}")
