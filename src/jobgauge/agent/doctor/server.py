"""Checks the server, the token and the clock. It stores nothing there."""

from __future__ import annotations

import ipaddress
import ssl
import time
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from urllib.parse import urlsplit

from jobgauge.agent.doctor.check import Check
from jobgauge.agent.uplink import Answer, Uplink
from jobgauge.model.batch import Batch

_TIMEOUT_S = 5
# The server's Date has whole seconds, and may be a second old.
_TOLERATED_OFFSET_S = 3
_NEW_TOKEN = (
    "Make one with `jobgauge token create --role agent`, and pass --token-file or set JOBGAUGE_TOKEN."
)


def check_server(server: str | None, token: str, node: str, cluster: str | None) -> Iterator[Check]:
    if not server:
        yield Check(
            "server",
            "absent",
            "none is set, so the token and the clock are not checked",
            "Pass --server URL or set JOBGAUGE_SERVER.",
        )
        return
    uplink = Uplink(server, token, _TIMEOUT_S)
    try:
        asked_at = time.time()
        health = uplink.health()
        answered_at = time.time()
        if health.status != HTTPStatus.OK or '"ok"' not in health.text:
            raise OSError(f"it answered {health.status}, and not as jobgauge does")
        verdict = uplink.post(Batch(node, (), cluster)) if token else None
    except ssl.SSLCertVerificationError as error:
        yield Check(
            "server",
            "failed",
            f"{server}: {error.verify_message}",
            "Use the name in its certificate, and set SSL_CERT_FILE to a private CA's.",
        )
        return
    except OSError as error:
        yield Check(
            "server",
            "failed",
            f"{server}: {error.strerror or error}",
            "Check the address, the firewall, and the --host of `jobgauge serve`.",
        )
        return
    if _is_in_the_clear(server):
        yield Check(
            "server",
            "limited",
            f"{server} answers, but the token crosses the network unencrypted",
            "Put a TLS proxy in front of it.",
        )
    else:
        yield Check("server", "ok", f"{server} answers")
    yield _token(verdict, node)
    yield _clock(health.date, asked_at, answered_at)


def _token(verdict: Answer | None, node: str) -> Check:
    if verdict is None:
        return Check("token", "failed", "none is given", _NEW_TOKEN)
    status, text = verdict[:2]
    if status == HTTPStatus.NO_CONTENT:
        return Check("token", "ok", f"may write the samples of {node}")
    if status == HTTPStatus.UNAUTHORIZED:
        return Check("token", "failed", "the server does not know it, or it is revoked", _NEW_TOKEN)
    if status == HTTPStatus.FORBIDDEN and "only an agent" in text:
        return Check("token", "limited", "valid, but not an agent's: it cannot write samples", _NEW_TOKEN)
    if status == HTTPStatus.FORBIDDEN:
        return Check(
            "token", "failed", f"it is bound to other nodes than {node}, or to another cluster", _NEW_TOKEN
        )
    if verdict.retry_after_s:
        return Check(
            "token", "limited", f"not checked: the server answered {status} {text}", "Try again later."
        )
    return Check(
        "token", "failed", f"the server answered {status} {text}", "Let the proxy pass POST requests on."
    )


def _clock(date: str, asked_at: float, answered_at: float) -> Check:
    try:
        theirs = parsedate_to_datetime(date).timestamp() + 0.5
    except (TypeError, ValueError):
        return Check("clock", "absent", "the server does not tell its time")
    ahead = min(max(theirs, asked_at), answered_at) - theirs
    if abs(ahead) <= _TOLERATED_OFFSET_S:
        return Check("clock", "ok", f"within {_TOLERATED_OFFSET_S} s of the server's")
    detail = f"{abs(ahead):,.0f} s {'ahead of' if ahead > 0 else 'behind'} the server's"
    return Check(
        "clock", "failed", detail, "Run chrony or ntpd on both. Samples count only within a job's run."
    )


def _is_in_the_clear(server: str) -> bool:
    url = urlsplit(server)
    try:
        is_local = ipaddress.ip_address(url.hostname or "").is_loopback
    except ValueError:
        is_local = url.hostname == "localhost"
    return url.scheme == "http" and not is_local
