"""Sharing one run by a link."""

from dataclasses import dataclass

from fastapi import HTTPException, Request

from jobgauge.model.errors import BadInputError
from jobgauge.model.run import Run
from jobgauge.server.administration.expiry import lifetime_s
from jobgauge.server.site import Site
from jobgauge.server.views import root_of
from jobgauge.store.access import Identity
from jobgauge.store.people import audit, shares

USUAL_LIFETIME = "7d"
MOST_DAYS = 365
MOST_LINKS = 20


@dataclass(frozen=True)
class NewShare(shares.Share):
    url: str


def shareable(site: Site, viewer: Identity, run_id: int) -> Run:
    run = site.store.runs.get(viewer, run_id)
    if run is None:
        raise HTTPException(404, f"there is no run {run_id} that you may see")
    if not viewer.shares_job_of(run.job.user):
        raise HTTPException(403, "only a job's owner and administrators may share it")
    return run


def list_links(site: Site, run: Run) -> list[shares.Share]:
    with site.store.database.read() as connection:
        return shares.shares_of(connection, run.run_id or 0)


def create_link(request: Request, site: Site, viewer: Identity, run: Run, expires: str) -> NewShare:
    run_id, lifetime = run.run_id or 0, lifetime_s(expires, MOST_DAYS)
    with site.store.database.write() as connection:
        if len(shares.shares_of(connection, run_id)) >= MOST_LINKS:
            raise BadInputError(f"a job can have {MOST_LINKS} links: revoke one first")
        share, secret = shares.add_share(connection, run_id, viewer.name, lifetime)
    audit.record(site.store.database, viewer.name, "shared a job", f"{_named(run, share.id)}, for {expires}")
    url = request.url.replace(path=f"{root_of(request)}/shared/{secret}", query="")
    return NewShare(**vars(share), url=str(url))


def revoke_link(site: Site, viewer: Identity, run: Run, share_id: int) -> bool:
    with site.store.database.write() as connection:
        is_removed = shares.remove_share(connection, run.run_id or 0, share_id)
    if is_removed:
        audit.record(site.store.database, viewer.name, "revoked a share link", _named(run, share_id))
    return is_removed


def _named(run: Run, share_id: int) -> str:
    return f"link {share_id} to job {run.job.job_id}"
