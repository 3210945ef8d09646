"""The route to which cc-metric-collector posts. Like the agents' own, it is bare ASGI."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from jobgauge.clustercockpit.line_heads import TooLargeError
from jobgauge.clustercockpit.line_protocol import LineReader, Messages
from jobgauge.model.errors import BadInputError
from jobgauge.model.frames import is_name
from jobgauge.server.callers import check_binding, holder_of, refusal, token_in
from jobgauge.server.collecting.intake import Clusters, complaint, is_small, read_body
from jobgauge.server.group_commit import GroupCommit
from jobgauge.server.receiving.admission import Admission
from jobgauge.server.receiving.tokens import KnownTokens
from jobgauge.server.site import Site
from jobgauge.server.transport.headers import header
from jobgauge.store.access import Caller


def write_routes(site: Site, admission: Admission) -> list[Route]:
    # No redirect leads from one to the other, since a client may drop its token or its body on the way.
    write = _Write(site, admission)
    return [Route(path, write, methods=["POST"]) for path in ("/api/write", "/api/write/")]


class _Write:
    def __init__(self, site: Site, admission: Admission) -> None:
        self._site, self._admission, self._clusters = site, admission, Clusters(site)
        self._tokens = KnownTokens(site.store.credentials, self._writer_with)
        self._commits = GroupCommit(site.store.collected.add)
        # Two, so that a small body never waits for a large one.
        self._of_small, self._of_large = LineReader(site.collectors.units), LineReader(site.collectors.units)
        self._for_large = ThreadPoolExecutor(1, "lines")
        self._refreshing = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        token = token_in(header(scope, b"x-auth-token"), header(scope, b"authorization"))
        caller = await self._tokens.holder(token)
        with self._admission.room_for(scope) as room:
            try:
                cluster = _cluster_of(scope, caller)
                messages = await self._read(await room.read(receive), cluster)
                for node in messages.nodes:
                    check_binding(caller, node.cluster, node.node)
            except ClientDisconnect:
                return
            except HTTPException as error:
                cause = f"{error.detail}; nothing was stored"
                raise HTTPException(error.status_code, cause, error.headers) from error
            written = await self._commits.add(messages.nodes)
        if written.failure:
            raise written.failure
        if fault := complaint(messages, written):
            raise HTTPException(400, fault)
        # The collector takes a 204 for a failure.
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"0")]})
        await send({"type": "http.response.body"})

    def _writer_with(self, token: str) -> Caller:
        caller = holder_of(self._site, token)
        if not caller.writes_samples:
            raise refusal("this token's roles do not allow it to write samples")
        return caller

    async def _read(self, body: bytes, cluster: str) -> Messages:
        if self._clusters.are_due:
            async with self._refreshing:
                if self._clusters.are_due:
                    await asyncio.to_thread(self._clusters.refresh)
        try:
            if is_small(body):
                return read_body(self._of_small, body, cluster, self._clusters)
            return await asyncio.get_running_loop().run_in_executor(
                self._for_large, read_body, self._of_large, body, cluster, self._clusters
            )
        except BadInputError as error:
            raise HTTPException(413 if isinstance(error, TooLargeError) else 400, str(error)) from error


def _cluster_of(scope: Scope, caller: Caller) -> str:
    """That of lines without the tag."""
    if header(scope, b"content-encoding").lower() not in ("", "identity", "gzip"):
        raise HTTPException(415, "the body must be plain or gzipped")
    cluster = _parameter_in(scope["query_string"]) or caller.identity.cluster or ""
    if not is_name(cluster):
        raise HTTPException(400, "the parameter cluster is not a short, printable name")
    return cluster


@lru_cache(maxsize=16)
def _parameter_in(query: bytes) -> str | None:
    return QueryParams(query).get("cluster")
