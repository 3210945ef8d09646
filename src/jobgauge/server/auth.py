"""Who is asking. Loopback needs a credential too: a login node's is shared by all its users."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request

from jobgauge.identity.proof import RefusedError
from jobgauge.identity.proxy import SECRET_HEADER, name_from_proxy
from jobgauge.identity.throttle import Limit
from jobgauge.model.frames import is_name
from jobgauge.model.text import quoted
from jobgauge.server.signing_in import throttle
from jobgauge.server.signing_in.attempts import UNKNOWN, Attempt
from jobgauge.server.site import Site
from jobgauge.server.this_site import ThisSite
from jobgauge.store.access import Identity

SESSION_COOKIE = "jobgauge_session"


def bearer_token(authorization: str) -> str:
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def reader(request: Request, site: ThisSite) -> Identity:
    # Not just any Authorization header: a proxy may pass on the Basic one that it has checked.
    if token := bearer_token(request.headers.get("authorization", "")):
        identity = _holder(site, "token", token)
    else:
        identity = _holder(site, "session", request.cookies.get(SESSION_COOKIE, "")) or _proxied(
            request, site
        )
    if identity is None:
        raise HTTPException(401, "sign in, or send a valid token", {"WWW-Authenticate": "Bearer"})
    if not identity.may_read:
        raise HTTPException(403, f"a token of the role {identity.role} can only write")
    request.state.viewer = identity
    return identity


Viewer = Annotated[Identity, Depends(reader)]


def _holder(site: Site, kind: str, secret: str) -> Identity | None:
    if not secret:
        return None
    return site.store.credentials.identify(kind, secret) or site.store.user_sessions.identify(secret)


def _proxied(request: Request, site: Site) -> Identity | None:
    proxy = site.ways.proxy
    names = request.headers.getlist(proxy.user_header)
    if not any(names):
        return None
    attempt = Attempt(request, site, "proxy")
    server = request.scope.get("server")
    on_unix_socket = server is not None and server[1] is None
    try:
        name = name_from_proxy(proxy, names, request.headers.get(SECRET_HEADER, ""), on_unix_socket)
        identity = attempt.admit(name, "proxy")
    except RefusedError as error:
        failure = attempt.failed(error)
        if attempt.name == UNKNOWN:
            return None
        raise HTTPException(403, str(error)) from failure  # the sign-in page would only lead back here
    # Each request is a sign-in, so the log gets one in twelve hours.
    if not throttle.take(site.store.database, [Limit(("proxy", name), burst=1, step_s=12 * 3600)]):
        attempt.succeeded()
    return identity


def scheduler(request: Request, site: ThisSite, cluster: str) -> None:
    token = bearer_token(request.headers.get("authorization", ""))
    identity = site.store.credentials.identify("token", token)
    if identity is None:
        raise HTTPException(401, "the token is unknown or revoked", {"WWW-Authenticate": "Bearer"})
    if identity.role != "scheduler":
        raise HTTPException(403, "following needs a token from `jobgauge token create --role scheduler`")
    if not (cluster and is_name(cluster)):
        raise HTTPException(400, f"{quoted(cluster)} is not a cluster's name")
    if identity.cluster not in (None, cluster):
        raise HTTPException(403, f"this token cannot write for cluster {cluster}")


def staff(viewer: Viewer) -> None:
    if not viewer.sees_everything:
        raise HTTPException(403, "only support staff and administrators see the cluster and its nodes")
