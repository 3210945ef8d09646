"""What applies to every request: a limit on its size, and headers that keep a page to itself."""

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jobgauge.model.batch import MAX_BATCH_BYTES, SAMPLES_PATH
from jobgauge.server.transport.headers import declared_length
from jobgauge.server.transport.prefix import path_of
from jobgauge.slurm.following.delivery import FOLLOWING_PATH, MAX_DELIVERY_BYTES

MAX_FORM_BYTES = 64 << 10
_MAX_BYTES = {SAMPLES_PATH: MAX_BATCH_BYTES, f"/api/v1{FOLLOWING_PATH}": MAX_DELIVERY_BYTES}
# Of ClusterCockpit's routes, those that take a job's script, or something of every node.
MAX_REPORT_BYTES = 32 << 20
_REPORTS = (
    *("/api/jobs/start_job/", "/api/jobs/edit_meta/"),
    *("/api/nodestate/", "/api/healthcheck", "/api/machine_state/"),
    *("/api/write", "/api/query"),
)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def body_limit(path: str) -> int:
    return _MAX_BYTES.get(path, MAX_REPORT_BYTES if path.startswith(_REPORTS) else MAX_FORM_BYTES)


class Guards:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = path_of(scope)
        limit, declared, received = body_limit(path), declared_length(scope) or 0, 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if max(received, declared) > limit:
                raise HTTPException(413, f"the body is larger than {limit} bytes")
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "no-cache" if path.startswith("/static/") else "no-store"
                MutableHeaders(scope=message).update({**_HEADERS, "Cache-Control": caching})
            await send(message)

        await self._app(scope, receive_within_limit, send_with_headers)
