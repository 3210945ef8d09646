"""Users, tokens, health and the audit log, for administrators."""

from dataclasses import dataclass

from fastapi import APIRouter, Depends, HTTPException, Response

from jobgauge.model.text import quoted
from jobgauge.server.administration import people, tokens
from jobgauge.server.administration.health import Health, health_of
from jobgauge.server.api.common import USUAL_PAGE, Id, Limit, Offset, answers, as_json, paged
from jobgauge.server.auth import Viewer
from jobgauge.server.this_site import ThisSite
from jobgauge.store.people.audit import AuditEntry, read_entries


def administrator(viewer: Viewer) -> None:
    if viewer.role != "admin":
        raise HTTPException(403, "only administrators may do this")


router = APIRouter(prefix="/admin", dependencies=[Depends(administrator)])


@dataclass(frozen=True)
class UserList:
    users: list[people.ListedUser]
    next_offset: int | None


@dataclass(frozen=True)
class TokenList:
    tokens: list[tokens.ListedToken]
    next_offset: int | None


@dataclass(frozen=True)
class AuditLog:
    entries: list[AuditEntry]
    next_offset: int | None


@router.get("/health", responses=answers(Health))
def health(site: ThisSite) -> Response:
    """The state of the followers and of the store, and what needs attention."""
    return as_json(health_of(site))


@router.get("/users", responses=answers(UserList))
def list_users(site: ThisSite, offset: Offset = 0, limit: Limit = USUAL_PAGE) -> Response:
    """Those with a role or a password, and those who are shut out. Everyone else has the role `user`."""
    return as_json(UserList(*paged(people.list_users(site.store, offset, limit + 1), offset, limit)))


@router.put("/users/{name}", responses=answers(people.ListedUser))
def set_user(site: ThisSite, viewer: Viewer, name: str, wish: people.UserWish) -> Response:
    """Adds or replaces an entry. Without `password` it keeps the present one, and an empty one removes it."""
    return as_json(people.set_user(site.store, viewer, name, wish))


@router.delete("/users/{name}", status_code=204)
def remove_user(site: ThisSite, viewer: Viewer, name: str) -> None:
    """Forgets a user's role and password, and ends their sessions."""
    if not people.remove_user(site.store, viewer, name):
        raise HTTPException(404, f"there is no user {quoted(name)}")


@router.get("/tokens", responses=answers(TokenList))
def list_tokens(site: ThisSite, offset: Offset = 0, limit: Limit = USUAL_PAGE) -> Response:
    """The valid tokens, without their secrets."""
    return as_json(TokenList(*paged(tokens.list_tokens(site.store, offset, limit + 1), offset, limit)))


@router.post("/tokens", responses=answers(tokens.NewToken))
def create_token(site: ThisSite, viewer: Viewer, wish: tokens.TokenWish) -> Response:
    """Makes a token. Only this answer holds its secret. `expires` is a lifetime such as `30d`."""
    return as_json(tokens.create_token(site.store, viewer.name, wish))


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(site: ThisSite, viewer: Viewer, token_id: Id) -> None:
    """Ends a token, and the sessions that were opened with it."""
    if not tokens.revoke_token(site.store, viewer.name, token_id):
        raise HTTPException(404, f"there is no token {token_id}")


@router.get("/audit", responses=answers(AuditLog))
def audit_log(site: ThisSite, actor: str = "", offset: Offset = 0, limit: Limit = USUAL_PAGE) -> Response:
    """Who signed in, and who changed what, the newest first."""
    return as_json(
        AuditLog(*paged(read_entries(site.store.database, offset, limit + 1, actor), offset, limit))
    )
