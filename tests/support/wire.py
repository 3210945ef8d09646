"""The real HTTP server on a thread of the test, with commits that can be held, and requests as bytes."""

import http.client
import socket
import ssl
import threading
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from jobgauge.model.batch import SAMPLES_PATH, Batch, encode_batch
from jobgauge.server.app import create_app
from jobgauge.server.transport.http_servers import http_server
from jobgauge.server.transport.listeners import on_port, tls_context
from jobgauge.store.access import Identity

PATIENCE_S = 60


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str


class Line:
    """One kept connection."""

    def __init__(self, address, tls):
        self.socket = socket.create_connection(address, PATIENCE_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname=address[0])
        self._answers = self.socket.makefile("rb", 0)

    def send(self, request):
        self.socket.sendall(request)
        return self

    def answer(self):
        status = int(self._answers.readline().split()[1])
        headers, body = http.client.parse_headers(self._answers), b""
        while missing := int(headers.get("Content-Length", 0)) - len(body):
            body += self._answers.read(missing)
        return Answer(status, headers, body.decode())

    def ask(self, request):
        return self.send(request).answer()

    def close(self):
        self._answers.close()
        self.socket.close()


class Wire:
    def __init__(self, site, opened, certificate):
        self.store, self._opened = site.store, opened
        self.token = self.store.credentials.create_token(Identity("agent", hosts="node[0-9999]"))
        self.through_asgi = []  # the paths
        self.held = []  # the batches of the commit that waits
        self._may_commit = threading.Event()
        self._may_commit.set()
        self._add_samples, self.store.add_samples = self.store.add_samples, self._commit
        self._app = create_app(site)
        tls = certificate and tls_context(certificate, certificate)
        self._trust = certificate and ssl.create_default_context(cafile=certificate)
        self.server = http_server(self._note, self._app.state.express, tls, interface="asgi3", lifespan="off")
        listener = on_port("127.0.0.1", 0)
        self._address = listener.getsockname()
        thread = threading.Thread(target=self.server.run, args=([listener],))
        thread.start()
        opened.callback(thread.join)
        opened.callback(setattr, self.server, "should_exit", True)

    def connect(self, is_plain=False):
        line = Line(self._address, None if is_plain else self._trust)
        self._opened.callback(line.close)
        return line

    def post(self, body, more="", token=None):
        """As bytes. `more` holds further lines of the head."""
        body = encode_batch(body) if isinstance(body, Batch) else body
        head = (
            f"POST {SAMPLES_PATH} HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {token or self.token}\r\n"
        )
        return f"{head}{more}Content-Length: {len(body)}\r\n\r\n".encode() + body

    def get(self, path):
        token = self.store.credentials.create_token(Identity("admin"))
        return f"GET {path} HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {token}\r\n\r\n".encode()

    @contextmanager
    def holding_commits(self):
        self._may_commit.clear()
        try:
            yield
        finally:
            self._may_commit.set()

    def _commit(self, batches):
        self.held = batches
        self._may_commit.wait()
        self.held = []
        return self._add_samples(batches)

    async def _note(self, scope, receive, send):
        self.through_asgi.append(scope["path"])
        await self._app(scope, receive, send)


@contextmanager
def on_the_wire(site, certificate=None):
    with ExitStack() as opened:
        yield Wire(site, opened, certificate)
