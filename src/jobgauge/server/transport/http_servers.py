"""Runs the app on its listeners, until a signal comes."""

import asyncio
import resource
import socket
import ssl
from typing import Any

import uvicorn
import uvloop
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from jobgauge.server.transport.listeners import BACKLOG

SHUTDOWN_S = 3
KEEP_ALIVE_S = (
    150  # past an agent's interval and its longest pause: a TLS handshake costs more than many ticks
)
MAX_HEAD_BYTES = 64 << 10


def run_app(
    app: ASGIApp, port: socket.socket, tls: ssl.SSLContext | None, unix: socket.socket | None
) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # each node keeps a connection
    servers = {port: _server(app, ssl_context_factory=tls and (lambda *_: tls))}
    if unix is not None:  # a server of its own, since TLS would apply to all of one server's sockets
        servers[unix] = _server(_behind_local_proxy(app), proxy_headers=False)

    async def run_all() -> None:
        # The later server takes a signal, and passes it on once it has stopped.
        await asyncio.gather(*(server.serve([listener]) for listener, server in servers.items()))

    uvloop.run(run_all())


class _Http(HttpToolsProtocol):
    """httptools would keep a request's headers in memory, however many come."""

    _head_bytes = 0

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are larger than {MAX_HEAD_BYTES} bytes.")

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)


def _server(app: ASGIApp, **options: Any) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http=_Http,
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
