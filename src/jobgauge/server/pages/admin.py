"""The Admin page's four parts, and their forms."""

from typing import Annotated, Any, get_args

from fastapi import APIRouter, Depends, Form, Request, Response

from jobgauge.model.errors import BadInputError
from jobgauge.server.administration import people, tokens
from jobgauge.server.administration.health import health_of
from jobgauge.server.api import admin as api
from jobgauge.server.api.common import Id, Offset, paged
from jobgauge.server.auth import Viewer
from jobgauge.server.site import Site
from jobgauge.server.this_site import ThisSite
from jobgauge.server.views import page, redirect
from jobgauge.store.access import Role
from jobgauge.store.people.audit import read_entries
from jobgauge.store.people.users import USER_ROLES, UserRole

router = APIRouter(prefix="/admin", dependencies=[Depends(api.administrator)])
PAGE_SIZE = 50
_REFRESH_S = 10
_Text = Annotated[str, Form()]
_Ticked = Annotated[bool, Form()]


@router.get("")
def health_page(request: Request, site: ThisSite) -> Response:
    return page(request, "admin_health.html", refresh_s=_REFRESH_S, health=health_of(site))


@router.get("/users")
def users_page(request: Request, site: ThisSite, offset: Offset = 0, edit: str = "") -> Response:
    return _users(request, site, offset, people.find_user(site.store, edit))


@router.post("/users")
def set_user(
    request: Request,
    site: ThisSite,
    viewer: Viewer,
    role: Annotated[UserRole, Form()],
    name: _Text = "",
    accounts: _Text = "",
    password: _Text = "",
    is_disabled: _Ticked = False,
    drops_password: _Ticked = False,
    is_new: _Ticked = False,
) -> Response:
    name = name.strip()
    known = people.find_user(site.store, name)
    if known and is_new:  # the empty form would undo their role, or let them in again
        return _users(request, site, 0, known, f"{name} already has the entry below")
    wish = people.UserWish(role, _names(accounts), is_disabled, password or ("" if drops_password else None))
    try:
        people.set_user(site.store, viewer, name, wish)
    except BadInputError as error:
        typed = people.ListedUser(name, role, wish.accounts, is_disabled, bool(known and known.has_password))
        return _users(request, site, 0, typed, str(error))
    return redirect(request, "/admin/users")


@router.post("/users/remove")
def remove_user(request: Request, site: ThisSite, viewer: Viewer, name: _Text = "") -> Response:
    api.remove_user(site, viewer, name)
    return redirect(request, "/admin/users")


@router.get("/tokens")
def tokens_page(request: Request, site: ThisSite, offset: Offset = 0) -> Response:
    return _tokens(request, site, offset)


@router.post("/tokens")
def create_token(
    request: Request,
    site: ThisSite,
    viewer: Viewer,
    role: Annotated[Role, Form()],
    user: _Text = "",
    accounts: _Text = "",
    cluster: _Text = "",
    hosts: _Text = "",
    expires: _Text = "",
) -> Response:
    given = [text.strip() or None for text in (user, cluster, hosts, expires)]
    wish = tokens.TokenWish(role, given[0], _names(accounts), *given[1:])
    try:
        return _tokens(request, site, made=tokens.create_token(site.store, viewer.name, wish))
    except BadInputError as error:
        return _tokens(request, site, typed=wish, problem=str(error))


@router.post("/tokens/{token_id}/revoke")
def revoke_token(request: Request, site: ThisSite, viewer: Viewer, token_id: Id) -> Response:
    api.revoke_token(site, viewer, token_id)
    return redirect(request, "/admin/tokens")


@router.get("/audit")
def audit_page(request: Request, site: ThisSite, actor: str = "", offset: Offset = 0) -> Response:
    found = read_entries(site.store.database, offset, PAGE_SIZE + 1, actor)
    return _listing(request, "admin_audit.html", found, offset, None, actor=actor)


def _users(
    request: Request, site: Site, offset: int, typed: people.ListedUser | None, problem: str | None = None
) -> Response:
    found = people.list_users(site.store, offset, PAGE_SIZE + 1)
    return _listing(request, "admin_users.html", found, offset, problem, typed=typed, roles=USER_ROLES)


def _tokens(
    request: Request,
    site: Site,
    offset: int = 0,
    made: tokens.NewToken | None = None,
    typed: tokens.TokenWish | None = None,
    problem: str | None = None,
) -> Response:
    found = tokens.list_tokens(site.store, offset, PAGE_SIZE + 1)
    form = {"typed": typed or tokens.TokenWish("user", expires="90d"), "roles": get_args(Role)}
    return _listing(request, "admin_tokens.html", found, offset, problem, made=made, **form)


def _listing(
    request: Request, template: str, found: list[Any], offset: int, problem: str | None, **values: Any
) -> Response:
    rows, after = paged(found, offset, PAGE_SIZE)
    before = max(0, offset - PAGE_SIZE) if offset else None
    status = 400 if problem else 200
    return page(request, template, status, rows=rows, before=before, after=after, problem=problem, **values)


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())
