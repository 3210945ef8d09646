"""Answers a usual request with samples without ASGI, which would cost several times what storing it does.

It knows only success. Any other request, and one that fails here, goes through uvicorn from its first byte.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from jobgauge.server.auth import bearer_token
from jobgauge.server.transport.shortcut import OF_BROWSERS

MAX_BODY_BYTES = 128 << 10
_MAX_HEAD_BYTES = 1024
_UNUSUAL = {b"transfer-encoding", b"content-encoding", b"expect", b"upgrade", b"x-auth-token", *OF_BROWSERS}

Done = Callable[[bool], None]


class ExpressRequest(NamedTuple):
    query: bytes
    token: str
    body: bytes


class ExpressRoute(NamedTuple):
    # Calls back with whether the request is stored. Taking one twice must be harmless.
    take: Callable[[ExpressRequest, Done], None]
    success: bytes = b"204 No Content"  # the status, and any headers of its own


ExpressRoutes = Mapping[str, ExpressRoute]  # by path


class ExpressHttp(HttpToolsProtocol):
    routes: ExpressRoutes

    _held = b""  # from the start of the request that it is handling, or from its end while that is stored
    _storing: tuple[bytes, ...] = ()  # its head and its body
    _head: "_Head | None" = None
    _is_parsing = False
    _active_at = -float("inf")

    def data_received(self, data: bytes) -> None:
        if self._head is None:
            if not (head := self._usual_head(data)):
                self.parse(data)
                return
            self._head = head
        self._held += data
        if self._storing:  # the next request has not waited for this one's answer
            self.flow.pause_reading()
        elif len(self._held) == self._head.end:
            self._take(self._head)
        elif len(self._held) > self._head.end:
            self._answer(False)
        else:
            self._note_activity()

    def parse(self, data: bytes) -> None:
        super().data_received(data)

    def on_message_begin(self) -> None:
        self._is_parsing = True
        super().on_message_begin()

    def on_message_complete(self) -> None:
        self._is_parsing = False
        super().on_message_complete()

    def timeout_keep_alive_handler(self) -> None:
        """One timer outlasts many requests, since setting it anew for each is dear."""
        left_s = self._active_at + self.timeout_keep_alive - self.loop.time()
        if left_s > 0 or self._storing:
            self._close_if_idle_in(left_s if left_s > 0 else self.timeout_keep_alive)
        else:
            super().timeout_keep_alive_handler()

    def _usual_head(self, data: bytes) -> "_Head | None":
        if self._is_parsing or (self.cycle and not self.cycle.response_complete):
            return None
        end = data.find(b"\r\n\r\n", 0, _MAX_HEAD_BYTES) if data.startswith(b"POST ") else -1
        head = _head_of(data[: end + 4]) if end > 0 else None
        return head if head and head.path in self.routes else None

    def _take(self, head: "_Head") -> None:
        body = self._held[head.size :]
        self._held, self._storing = b"", (self._held[: head.size], body)
        self.routes[head.path].take(ExpressRequest(head.query, head.token, body), self._answer)

    def _answer(self, is_stored: bool) -> None:
        held, head = self._held if is_stored else b"".join([*self._storing, self._held]), self._head
        self._held, self._head, self._storing = b"", None, ()
        if head is None or self.transport.is_closing():
            return
        if is_stored:
            usual = b"".join([b"%b: %b\r\n" % pair for pair in self.server_state.default_headers])
            self.transport.write(b"HTTP/1.1 %b\r\n%b\r\n" % (self.routes[head.path].success, usual))
            self._note_activity()
        if held:
            self.flow.resume_reading()
            self.parse(held)

    def _note_activity(self) -> None:
        self._active_at = self.loop.time()
        if self.timeout_keep_alive_task is None:
            self._close_if_idle_in(self.timeout_keep_alive)

    def _close_if_idle_in(self, seconds: float) -> None:
        self.timeout_keep_alive_task = self.loop.call_later(seconds, self.timeout_keep_alive_handler)

    def connection_lost(self, exc: Exception | None) -> None:
        self._unset_keepalive_if_required()
        super().connection_lost(exc)


class _Head(NamedTuple):
    path: str
    query: bytes
    token: str
    size: int
    end: int  # of the body


class _Parts:
    def __init__(self) -> None:
        self.url, self.headers = b"", dict[bytes, bytes]()

    def on_url(self, url: bytes) -> None:
        self.url += url

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers.setdefault(name.lower(), value.strip(b" \t"))


@lru_cache(maxsize=4096)  # an agent's is the same at each tick
def _head_of(head: bytes) -> _Head | None:
    parts: Any = _Parts()
    parser = httptools.HttpRequestParser(parts)
    try:
        parser.feed_data(head)
    except (httptools.HttpParserError, httptools.HttpParserUpgrade):
        return None
    length = parts.headers.get(b"content-length", b"")
    is_kept = parser.get_http_version() == "1.1" and parser.should_keep_alive()
    if not (
        is_kept
        and length.isdigit()
        and 0 < int(length) <= MAX_BODY_BYTES
        and _UNUSUAL.isdisjoint(parts.headers)
    ):
        return None
    token = bearer_token(parts.headers.get(b"authorization", b"").decode("latin-1"))
    path, _, query = parts.url.partition(b"#")[0].partition(b"?")
    return _Head(path.decode("latin-1"), query, token, len(head), len(head) + int(length))
