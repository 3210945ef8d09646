"""One attempt to sign in: whether it is let in, and what the audit log says of it."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

from fastapi import HTTPException, Request

from jobgauge.identity.proof import RefusedError, SourceError
from jobgauge.identity.throttle import Limit, for_address
from jobgauge.server.signing_in import throttle
from jobgauge.server.site import Site
from jobgauge.store.access import Identity
from jobgauge.store.people.audit import record
from jobgauge.store.people.user_sessions import Way

log = logging.getLogger(__name__)
UNKNOWN = "(unknown)"
_LOGGED_FAILURES = Limit(("audit log",), burst=1000, step_s=1)  # from all addresses together


@dataclass
class Attempt:
    request: Request
    site: Site
    way: str
    name: str = UNKNOWN
    counted: Sequence[Limit] = ()

    @property
    def address(self) -> str:
        return self.request.client.host if self.request.client else UNKNOWN

    def count(self, limits: Sequence[Limit]) -> None:
        if wait_s := math.ceil(throttle.take(self.site.store.database, limits)):
            problem = f"too many attempts have failed: try again in {wait_s} s"
            raise HTTPException(429, problem, {"Retry-After": str(wait_s)})
        self.counted = limits

    def admit(self, name: str, way: Way) -> Identity:
        self.name, self.way = name, way
        identity = self.site.store.user_sessions.identity_of(name, way)
        if identity is None:
            user = self.site.store.users.get(name)
            is_local = user and not user.is_disabled
            raise RefusedError(
                f"{name} signs in with a password of this server" if is_local else f"{name} is disabled here"
            )
        return identity

    def open_session(self, name: str, way: Way) -> str:
        session = self.site.store.user_sessions.open(self.admit(name, way), way)
        self.succeeded()
        return session

    def succeeded(self) -> None:
        throttle.give_back(self.site.store.database, self.counted)
        record(self.site.store.database, self.name, "signed in", f"by {self.way}, from {self.address}")

    def failed(self, error: RefusedError | SourceError) -> HTTPException:
        try:
            if not self.counted:
                self.count([for_address(self.address)])
        except HTTPException as too_many:
            return too_many
        if not throttle.take(self.site.store.database, [_LOGGED_FAILURES]):
            subject = f"by {self.way}, from {self.address}: {error}"
            record(self.site.store.database, self.name, "failed to sign in", subject)
        if isinstance(error, RefusedError):
            return HTTPException(401, str(error), {"WWW-Authenticate": "Bearer"})
        log.error("%s", error)
        return HTTPException(503, f"signing in by {self.way} does not work now; the server's log says why")
