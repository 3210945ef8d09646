"""The route to which cc-metric-collector posts. Like the agents' own, it is bare ASGI."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import NamedTuple

from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from jobgauge.clustercockpit.line_heads import TooLargeError
from jobgauge.clustercockpit.line_protocol import Messages
from jobgauge.model.errors import BadInputError
from jobgauge.model.frames import is_name
from jobgauge.server.cockpit.callers import check_binding, holder_of, refusal, token_in
from jobgauge.server.collecting.intake import Intake, complaint, is_small
from jobgauge.server.receiving.admission import Admission
from jobgauge.server.receiving.group_commit import GroupCommit
from jobgauge.server.receiving.tokens import KnownTokens
from jobgauge.server.site import Site
from jobgauge.server.transport.express import Done, ExpressRequest, ExpressRoute
from jobgauge.server.transport.headers import header
from jobgauge.store.access import Caller
from jobgauge.store.samples.collected_frames import Written

# No redirect leads from one to the other, since a client may drop its token or its body on the way.
WRITE_PATHS = ("/api/write", "/api/write/")
# Apart from the agents' and larger, since lines are bulky, and a collector soon drops what is refused.
ROOM_BY_SIZE = ((1 << 20, 128 << 20),)


class _Post(NamedTuple):
    body: bytes
    cluster: str
    caller: Caller


class Write:
    """It answers 200, as the collector takes a 204 for a failure."""

    def __init__(self, site: Site) -> None:
        self._site, self._admission = site, Admission(ROOM_BY_SIZE)
        self._tokens = KnownTokens(site.store.credentials, self._writer_with)
        self._commits = GroupCommit(self._store)
        # Two, so that a small body never waits for a large one.
        self._of_small, self._of_large = Intake(site), Intake(site)
        self._for_large = ThreadPoolExecutor(1, "lines")
        self.express = ExpressRoute(self._take, b"200 OK\r\ncontent-length: 0")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        token = token_in(header(scope, b"x-auth-token"), header(scope, b"authorization"))
        caller = await self._tokens.holder(token)
        with self._admission.room_for(scope) as room:
            try:
                if header(scope, b"content-encoding").lower() not in ("", "identity", "gzip"):
                    raise HTTPException(415, "the body must be plain or gzipped")
                cluster = _cluster_of(scope["query_string"], caller)
                post = _Post(await room.read(receive), cluster, caller)
            except ClientDisconnect:
                return
            except HTTPException as error:
                raise _with_nothing_stored(error) from error
            waiting = post if is_small(post.body) else await self._read_large(post)
            if failure := await self._commits.add(waiting):
                raise failure
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"0")]})
        await send({"type": "http.response.body"})

    def _take(self, request: ExpressRequest, done: Done) -> None:
        query, token, body = request
        caller, admission = self._tokens.at_hand(token), self._admission
        if caller is None or not (is_small(body) and admission.has_room(len(body), admission.bytes)):
            done(False)
            return
        try:
            post = _Post(body, _cluster_of(query, caller), caller)
        except HTTPException:
            done(False)
            return
        admission.hold_until(self._commits.add(post), len(body), done)

    def _writer_with(self, token: str) -> Caller:
        caller = holder_of(self._site, token)
        if not caller.writes_samples:
            raise refusal("this token's roles do not allow it to write samples")
        return caller

    async def _read_large(self, post: _Post) -> Messages:
        found = await asyncio.get_running_loop().run_in_executor(self._for_large, _read, self._of_large, post)
        if isinstance(found, HTTPException):
            raise found
        return found

    def _store(self, waiting: list[_Post | Messages]) -> list[Exception | None]:
        """Bodies that are read in a row take half the time, as the CPU's caches stay warm."""
        found = [_read(self._of_small, one) if isinstance(one, _Post) else one for one in waiting]
        bodies = [one.nodes for one in found if isinstance(one, Messages)]
        written = iter(self._site.store.collected.add(bodies))
        return [_failure_of(one, next(written)) if isinstance(one, Messages) else one for one in found]


def _read(intake: Intake, post: _Post) -> Messages | HTTPException:
    try:
        messages = intake.read(post.body, post.cluster)
        for node in messages.nodes:
            check_binding(post.caller, node.cluster, node.node)
    except BadInputError as error:
        status = 413 if isinstance(error, TooLargeError) else 400
        return _with_nothing_stored(HTTPException(status, str(error)))
    except HTTPException as error:
        return _with_nothing_stored(error)
    return messages


def _with_nothing_stored(error: HTTPException) -> HTTPException:
    return HTTPException(error.status_code, f"{error.detail}; nothing was stored", error.headers)


def _failure_of(messages: Messages, written: Written) -> Exception | None:
    fault = complaint(messages, written)
    return written.failure or (HTTPException(400, fault) if fault else None)


def _cluster_of(query: bytes, caller: Caller) -> str:
    """That of lines without the tag."""
    cluster = _parameter_in(query) or caller.identity.cluster or ""
    if not is_name(cluster):
        raise HTTPException(400, "the parameter cluster is not a short, printable name")
    return cluster


@lru_cache(maxsize=16)
def _parameter_in(query: bytes) -> str | None:
    return QueryParams(query).get("cluster")
