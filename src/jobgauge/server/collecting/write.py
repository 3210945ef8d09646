"""The route to which cc-metric-collector posts. Like the agents' own, it is bare ASGI."""

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from jobgauge.clustercockpit.line_heads import TooLargeError
from jobgauge.clustercockpit.line_protocol import Messages
from jobgauge.model.errors import BadInputError
from jobgauge.model.frames import is_name
from jobgauge.server.callers import check_binding, identify, refusal
from jobgauge.server.collecting.intake import Intake, complaint
from jobgauge.server.group_commit import GroupCommit
from jobgauge.server.site import Site
from jobgauge.store.access import Caller


def write_routes(site: Site) -> list[Route]:
    # No redirect leads from one to the other, since a client may drop its token or its body on the way.
    write = _Write(site)
    return [Route(path, write, methods=["POST"]) for path in ("/api/write", "/api/write/")]


class _Write:
    def __init__(self, site: Site) -> None:
        self._site, self._intake = site, Intake(site)
        self._commits = GroupCommit(site.store.collected.add)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        caller = await run_in_threadpool(identify, self._site, request.headers)
        if not caller.writes_samples:
            raise refusal("this token's roles do not allow it to write samples")
        try:
            cluster = _cluster_of(request, caller)
            messages = await run_in_threadpool(self._read, await request.body(), cluster, caller)
        except ClientDisconnect:
            return
        except HTTPException as error:
            raise HTTPException(error.status_code, f"{error.detail}; nothing was stored") from error
        if cause := complaint(messages, await self._commits.add(messages.nodes)):
            raise HTTPException(400, cause)
        await Response()(scope, receive, send)  # the collector takes a 204 for a failure

    def _read(self, body: bytes, cluster: str, caller: Caller) -> Messages:
        try:
            messages = self._intake.read(body, cluster)
        except BadInputError as error:
            raise HTTPException(413 if isinstance(error, TooLargeError) else 400, str(error)) from error
        for node in messages.nodes:
            check_binding(caller, node.cluster, node.node)
        return messages


def _cluster_of(request: Request, caller: Caller) -> str:
    """That of lines without the tag."""
    if request.headers.get("content-encoding", "").lower() not in ("", "identity", "gzip"):
        raise HTTPException(415, "the body must be plain or gzipped")
    cluster = request.query_params.get("cluster") or caller.identity.cluster or ""
    if not is_name(cluster):
        raise HTTPException(400, "the parameter cluster is not a short, printable name")
    return cluster
