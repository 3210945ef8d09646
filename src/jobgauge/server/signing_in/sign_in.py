"""Signing in to the pages: by password, OpenID Connect, token or the first administrator's link."""

import re
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from jobgauge.identity.passwords import is_password
from jobgauge.identity.proof import RefusedError, SourceError
from jobgauge.identity.throttle import for_password
from jobgauge.server.auth import SESSION_COOKIE
from jobgauge.server.signing_in import seals
from jobgauge.server.signing_in.attempts import Attempt
from jobgauge.server.signing_in.checkers import Checkers
from jobgauge.server.site import Site
from jobgauge.server.this_site import ThisSite
from jobgauge.server.views import page, redirect, root_of
from jobgauge.store.people.credentials import SESSION_LIFETIME_S
from jobgauge.store.people.user_sessions import Way

router = APIRouter(include_in_schema=False)
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]{0,2000}")
_BROWSER_COOKIE = "jobgauge_browser"
_FLOW_COOKIE = "jobgauge_oidc"
_CALLBACK = "/login/oidc/callback"
_Field = Annotated[str, Form()]


@router.get("/login")
def sign_in_form(request: Request, site: ThisSite, next: str = "") -> Response:
    return _form(request, site, next)


@router.post("/login")
async def sign_in(
    request: Request,
    site: ThisSite,
    token: _Field = "",
    name: _Field = "",
    password: _Field = "",
    next: _Field = "",
) -> Response:
    if not name:
        problem = "that token is unknown, revoked, expired, or only for writing"
        return await run_in_threadpool(_by_credential, request, site, "token", token.strip(), next, problem)
    attempt = Attempt(request, site, "password", name.strip())
    checkers: Checkers = request.app.state.checkers
    try:
        await run_in_threadpool(_count_password, attempt)
        return await checkers.run(partial(_by_password, attempt, password, next))
    except HTTPException as too_many:
        return await run_in_threadpool(_form, request, site, next, too_many, name)


@router.get("/login/oidc")
async def go_to_provider(request: Request, site: ThisSite, next: str = "") -> Response:
    if site.ways.provider is None:
        raise HTTPException(404, "this server does not use OpenID Connect")
    callback = request.url.replace(path=root_of(request) + _CALLBACK, query="")
    try:
        address, flow = await site.ways.provider.begin(str(callback))
    except SourceError as error:
        return await run_in_threadpool(_refused, Attempt(request, site, "OpenID Connect"), error, next)
    response = RedirectResponse(address, 303)
    flows = await run_in_threadpool(seals.for_flows, site.store.database)
    sealed = flows.close({**flow, "next": _destination(request, next)})
    _set_cookie(request, response, _FLOW_COOKIE, sealed, flows.lifetime_s)
    return response


@router.get(_CALLBACK)
async def return_from_provider(request: Request, site: ThisSite) -> Response:
    if site.ways.provider is None:
        raise HTTPException(404, "this server does not use OpenID Connect")
    attempt = Attempt(request, site, "OpenID Connect")
    flows = await run_in_threadpool(seals.for_flows, site.store.database)
    flow = flows.open(request.cookies.get(_FLOW_COOKIE, "")) or {}
    try:
        if not flow:
            raise RefusedError("this attempt took too long, or began in another browser")
        name = await site.ways.provider.finish(flow, request.query_params)
        session = await run_in_threadpool(attempt.open_session, name, "OpenID Connect")
    except (RefusedError, SourceError) as error:
        return await run_in_threadpool(_refused, attempt, error, flow.get("next", ""))
    response = _signed_in(request, session, flow["next"])
    _set_cookie(request, response, _FLOW_COOKIE, "", 0)
    return response


@router.get("/login/{secret}")
def sign_in_by_link(request: Request, site: ThisSite, secret: str) -> Response:
    return _by_credential(request, site, "link", secret, "", "that link has been used, or has expired")


@router.post("/logout")
def sign_out(request: Request, site: ThisSite) -> Response:
    if session := request.cookies.get(SESSION_COOKIE):
        site.store.credentials.close_session(session)
        site.store.user_sessions.close(session)
    response = redirect(request, "/login")
    _set_cookie(request, response, SESSION_COOKIE, "", 0)
    return response


def _by_credential(request: Request, site: Site, kind: str, secret: str, next: str, problem: str) -> Response:
    # Nobody can guess these secrets, so a right one is never made to wait.
    attempt, credentials = Attempt(request, site, kind), site.store.credentials
    identity, session = credentials.identify(kind, secret), credentials.open_session(kind, secret)
    if identity is None or session is None:
        return _refused(attempt, RefusedError(problem), next)
    attempt.name = identity.name
    attempt.succeeded()
    return _signed_in(request, session, next)


def _count_password(attempt: Attempt) -> None:
    cookie = attempt.request.cookies.get(_BROWSER_COOKIE, "")
    is_known = seals.for_known_browsers(attempt.site.store.database).open(cookie) == _mark_of(attempt)
    attempt.count(for_password(attempt.name, attempt.address, is_known))


def _by_password(attempt: Attempt, password: str, next: str) -> Response:
    typed_name, browsers = attempt.name, seals.for_known_browsers(attempt.site.store.database)
    try:
        session = attempt.open_session(*_proven_by(attempt, password))
    except (RefusedError, SourceError) as error:
        return _refused(attempt, error, next, typed_name)
    response, mark = _signed_in(attempt.request, session, next), browsers.close(_mark_of(attempt))
    _set_cookie(attempt.request, response, _BROWSER_COOKIE, mark, browsers.lifetime_s)
    return response


def _proven_by(attempt: Attempt, password: str) -> tuple[str, Way]:
    user, directory = attempt.site.store.users.get(attempt.name), attempt.site.ways.directory
    password_hash = user.password_hash if user else None
    if directory and not password_hash:
        attempt.way = "LDAP"
        if name := directory.name_proven_by(attempt.name, password):
            return name, "LDAP"
    elif is_password(password, password_hash):
        return attempt.name, "password"
    raise RefusedError("the name or the password is wrong")


def _mark_of(attempt: Attempt) -> dict[str, str]:
    return {"name": attempt.name.casefold()}


def _refused(attempt: Attempt, error: RefusedError | SourceError, next: str, name: str = "") -> Response:
    return _form(attempt.request, attempt.site, next, attempt.failed(error), name)


def _form(
    request: Request, site: Site, next: str, failure: HTTPException | None = None, name: str = ""
) -> Response:
    ways = site.ways
    response = page(
        request,
        "login.html",
        failure.status_code if failure else 200,
        next=_destination(request, next),
        problem=failure and failure.detail,
        name=name,
        takes_password=ways.directory is not None or site.store.users.any_has_password(),
        provider=ways.provider and ways.provider.settings.label,
        is_behind_proxy=bool(ways.proxy.user_header),
    )
    response.headers.update(failure.headers or {} if failure else {})
    return response


def _destination(request: Request, next: str) -> str:
    """`next` holds the path prefix already."""
    home = f"{root_of(request)}/"
    return next if _OWN_PATH.fullmatch(next) and next.startswith(home) else home


def _signed_in(request: Request, session: str, next: str) -> Response:
    response = RedirectResponse(_destination(request, next), 303)
    _set_cookie(request, response, SESSION_COOKIE, session, SESSION_LIFETIME_S)
    return response


def _set_cookie(request: Request, response: Response, name: str, value: str, lifetime_s: int) -> None:
    is_https, path = request.url.scheme == "https", root_of(request) or "/"
    response.set_cookie(name, value, lifetime_s, path=path, httponly=True, secure=is_https, samesite="lax")
