"""Runs the app on its listeners, until a signal comes."""

import asyncio
import gc
import resource
import socket
import ssl
from typing import Any

import uvicorn
import uvloop
from starlette.applications import Starlette
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from jobgauge.server.transport.express import ExpressHttp, ExpressRoutes
from jobgauge.server.transport.listeners import BACKLOG
from jobgauge.server.transport.tls import within_tls

SHUTDOWN_S = 3
# Past an agent's interval and its longest pause: a TLS handshake costs more than many ticks.
KEEP_ALIVE_S = 150
MAX_HEAD_BYTES = 64 << 10
_OBJECTS_PER_COLLECTION = 20_000  # at Python's 700, all that waits for a commit is walked several times


def run_app(
    app: Starlette, port: socket.socket, tls: ssl.SSLContext | None, unix: socket.socket | None
) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # each node keeps a connection
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    express: ExpressRoutes = app.state.express
    servers = {port: http_server(app, express, tls)}
    if unix is not None:  # a server of its own, since TLS would apply to all of one server's sockets
        servers[unix] = http_server(_behind_local_proxy(app), express, proxy_headers=False)

    async def run_all() -> None:
        # The later server takes a signal, and passes it on once it has stopped.
        await asyncio.gather(*(server.serve([listener]) for listener, server in servers.items()))

    uvloop.run(run_all())


class _Http(ExpressHttp):
    """httptools would keep a request's headers in memory, however many come."""

    _head_bytes = 0

    def parse(self, data: bytes) -> None:
        self._head_bytes += len(data)
        super().parse(data)
        if self._head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are larger than {MAX_HEAD_BYTES} bytes.")

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        if self.cycle.response_complete:
            self.cycle.body = bytearray()  # one that was refused unread would stay until the next request
        super().on_response_complete()

    def shutdown(self) -> None:
        super().shutdown()
        if self.scheme == "https" and self.transport.is_closing():
            self.transport.abort()  # TLS would wait for the farewell of agents that are asleep


def http_server(
    app: ASGIApp, express: ExpressRoutes, tls: ssl.SSLContext | None = None, **options: Any
) -> uvicorn.Server:
    http: Any = type("Http", (_Http,), {"routes": express})
    config = uvicorn.Config(
        app,
        http=within_tls(http, tls) if tls else http,
        ws="none",
        backlog=BACKLOG,
        log_config=None,
        access_log=False,  # it would hold the secrets of links
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_S,
        timeout_graceful_shutdown=SHUTDOWN_S,
        **options,
    )
    return uvicorn.Server(config)


def _behind_local_proxy(app: Any) -> ASGIApp:
    """A Unix socket's peer has no address. Its X-Forwarded headers count, as those from loopback do."""
    forwarded: Any = ProxyHeadersMiddleware(app)

    async def from_loopback(scope: Scope, receive: Receive, send: Send) -> None:
        await forwarded({**scope, "client": ("127.0.0.1", 0)}, receive, send)

    return from_loopback
