"""Who calls ClusterCockpit's routes: the holder of a site's JWT, or of one of our tokens."""

import base64
from collections.abc import Callable
from typing import Annotated

import jwt
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from fastapi import Depends, HTTPException, Request
from starlette.datastructures import Headers

from jobgauge.model.frames import is_name
from jobgauge.model.text import quoted
from jobgauge.server.site import Site
from jobgauge.server.this_site import ThisSite
from jobgauge.server.transport.prefix import path_of
from jobgauge.slurm.spelling.hostlist import names_host
from jobgauge.store.access import Caller


def identify(site: Site, headers: Headers) -> Caller:
    """Reads the database, so async code calls it on a thread."""
    return holder_of(site, token_in(headers.get("x-auth-token", ""), headers.get("authorization", "")))


def token_in(x_auth_token: str, authorization: str) -> str:
    return x_auth_token.strip() or _authorization(authorization)


def holder_of(site: Site, token: str) -> Caller:
    if not token:
        raise refusal("send a token in X-Auth-Token, or as Bearer")
    if "." in token:
        holder = _holder_of_jwt(token, site.jwt_public_key)
        if (user := site.store.users.get(holder.identity.name)) and user.is_disabled:
            raise refusal("the JWT's user is disabled here")
        return holder
    identity = site.store.credentials.identify("token", token)
    if identity is None:
        raise refusal("the token is unknown or revoked")
    return Caller.with_token(identity)


def refusal(cause: str) -> HTTPException:
    # ClusterCockpit answers 401 to a missing role too.
    return HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})


def check_binding(caller: Caller, cluster: str | None, host: str | None = None) -> None:
    if not caller.may_write_for(cluster):
        raise HTTPException(403, f"this token cannot write for cluster {quoted(cluster or '')}")
    hosts = caller.identity.hosts
    if host is not None and hosts is not None and not names_host(hosts, host):
        raise HTTPException(403, f"this token cannot write for node {quoted(host)}")


def _authorization(header: str) -> str:
    """cc-metric-collector can also send a user and a password, which is then the token."""
    scheme, _, value = header.partition(" ")
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(value.strip(), validate=True).decode().partition(":")[2]
        except ValueError:
            return ""
    return value.strip() if scheme.lower() == "bearer" else ""


def _holder_of_jwt(token: str, public_key: str) -> Caller:
    if not public_key:
        raise refusal("this server takes no JWT until its setting jwt_public_key is set")
    key = Ed25519PublicKey.from_public_bytes(base64.b64decode(public_key))
    try:
        # As in ClusterCockpit, a time of issue is not checked: the issuer's clock may be ahead.
        claims = jwt.decode(
            token, key, ["EdDSA"], options={"require": ["sub"], "verify_iat": False, "verify_aud": False}
        )
    except jwt.PyJWTError as error:
        raise refusal(f"the JWT is not valid: {error}") from error
    roles = claims.get("roles")
    if not (
        claims["sub"] and is_name(claims["sub"]) and isinstance(roles, list) and all(map(is_name, roles))
    ):
        raise refusal("the JWT needs a name in `sub` and a list of names in `roles`")
    return Caller.with_roles(claims["sub"], frozenset(roles))


def _caller_who(is_allowed: Callable[[Caller], bool], deed: str) -> Callable[[Request, Site], Caller]:
    def dependency(request: Request, site: ThisSite) -> Caller:
        caller = identify(site, request.headers)
        if not is_allowed(caller):
            raise refusal(f"this token's roles do not allow it to {deed}")
        return caller

    return dependency


def _lists_jobs(request: Request, site: ThisSite) -> Caller:
    caller = identify(site, request.headers)
    if not (caller.uses_user_api if path_of(request.scope).startswith("/userapi/") else caller.uses_api):
        raise refusal("this token's roles do not allow it to use this route")
    return caller


JobLister = Annotated[Caller, Depends(_lists_jobs)]


def _reads_jobs(caller: JobLister) -> Caller:
    if not caller.identity.may_read:
        raise refusal("a scheduler's token can only report jobs and nodes, and list the active jobs")
    return caller


JobReader = Annotated[Caller, Depends(_reads_jobs)]
JobWriter = Annotated[Caller, Depends(_caller_who(lambda it: it.writes_jobs, "report jobs or nodes"))]
Administrator = Annotated[Caller, Depends(_caller_who(lambda it: it.administers, "change or delete jobs"))]
NodeReader = Annotated[Caller, Depends(_caller_who(lambda it: it.identity.sees_everything, "read nodes"))]
