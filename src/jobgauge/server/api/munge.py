"""Signing in with MUNGE, as the commands do on a login node."""

import os
import pwd
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response

from jobgauge.identity.munge import (
    MUNGE_PATH,
    Challenge,
    MungeProof,
    ShortSession,
    Statement,
    read_credential,
)
from jobgauge.identity.proof import RefusedError, SourceError
from jobgauge.identity.settings import MungeSettings
from jobgauge.model.text import quoted
from jobgauge.server.api.common import answers, as_json
from jobgauge.server.signing_in.attempts import Attempt
from jobgauge.server.signing_in.seals import issue_nonce, use_nonce
from jobgauge.server.signing_in.ways import Ways
from jobgauge.server.site import Site
from jobgauge.server.this_site import ThisSite
from jobgauge.server.views import root_of

router = APIRouter()


def _settings(site: ThisSite) -> MungeSettings:
    if site.ways.munge is None:
        raise HTTPException(404, "this server does not take MUNGE")
    return site.ways.munge


@router.get(MUNGE_PATH, responses=answers(Challenge), dependencies=[Depends(_settings)])
def munge_challenge(site: ThisSite) -> Response:
    """The uid that a credential must be restricted to, and a nonce that works once, within a minute."""
    return as_json(Challenge(os.geteuid(), issue_nonce(site.store.database)))


@router.post(MUNGE_PATH, responses=answers(ShortSession))
def sign_in_by_munge(
    request: Request,
    site: ThisSite,
    settings: Annotated[MungeSettings, Depends(_settings)],
    proof: MungeProof,
) -> Response:
    """Trades a MUNGE credential for a bearer token that lasts an hour."""
    attempt = Attempt(request, site, "MUNGE")
    try:
        said = read_credential(settings, proof.credential.strip())
        _check(said, request, site)
        session = attempt.open_session(_name_of(said.uid), "MUNGE" if said.uid else "MUNGE as uid 0")
    except (RefusedError, SourceError) as error:
        raise attempt.failed(error) from error
    return as_json(ShortSession(session))


def _check(said: Statement, request: Request, site: Site) -> None:
    if said.reader_uid != os.geteuid():
        raise RefusedError("the credential is not restricted to the server's uid")
    if said.url not in _own_urls(request, site.ways):
        raise RefusedError(f"the credential is for {quoted(said.url)}, which is not the server's `server`")
    if not use_nonce(site.store.database, said.nonce):
        raise RefusedError("the credential's nonce is unknown, used or expired")


def _own_urls(request: Request, ways: Ways) -> set[str]:
    """Never from the Host header, which whoever passes on another's credential would choose."""
    if ways.url:
        return {ways.url}
    address, port = request.scope.get("server") or ("", None)
    hosts = {f"[{address}]" if ":" in address else address}
    if address in ("127.0.0.1", "::1"):
        hosts.add("localhost")
    return {f"{request.url.scheme}://{host}:{port}{root_of(request)}" for host in hosts if port}


def _name_of(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        raise RefusedError(f"the server's host knows no user with uid {uid}") from None
