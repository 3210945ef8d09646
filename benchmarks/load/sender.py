"""Posts prepared requests as a cluster's nodes would, each over a kept connection of its own."""

import asyncio
import random
import re
import resource
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import NamedTuple

from jobgauge.model.batch import Batch, encode_batch

_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)
_RETRY_AFTER = re.compile(rb"\r\nretry-after: *(\d+)", re.IGNORECASE)
_BUSY = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)
_PATIENCE_S = 600
_CONNECTING_AT_ONCE = 100


class Post(NamedTuple):
    body: bytes
    batch: Batch | None = None  # sent whole after a 409


class Route(NamedTuple):
    port: int  # on loopback
    path: str
    token: str = ""
    headers: str = ""  # further lines, each with its end


@dataclass
class Tally:
    sent_bytes: int = 0
    conflicts: int = 0
    refusals: int = 0  # 429 and 503
    connections: int = 0
    delays_s: list[float] = field(default_factory=list)  # from when each request was due to its success


def agent_posts(batches: Iterable[Batch], accepted: Iterable[str] = ()) -> Iterator[Post]:
    """Like an agent, it sends the layouts and the topology unless its last batch had those layouts."""
    known = set(accepted)
    for batch in batches:
        used = {layout.id for layout in batch.layouts}
        bare = batch._replace(layouts=(), topology=None)
        yield Post(encode_batch(bare if used <= known else batch), batch)
        known = used


class Sender:
    """Use it inside one event loop, and close it there."""

    def __init__(self, route: Route, on_success: Callable[[], object] = lambda: None) -> None:
        hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
        self.tally = Tally()
        self._port, self._on_success = route.port, on_success
        self._head = (
            f"POST {route.path} HTTP/1.1\r\nHost: 127.0.0.1:{route.port}\r\nAccept-Encoding: identity\r\n"
            f"Authorization: Bearer {route.token}\r\nContent-Type: application/octet-stream\r\n"
            f"{route.headers}Content-Length: "
        ).encode()
        self._streams: dict[int, tuple[asyncio.StreamReader, asyncio.StreamWriter]] = {}
        self._connecting = asyncio.Semaphore(_CONNECTING_AT_ONCE)

    async def post(self, node: int, post: Post, due: float | None = None) -> None:
        """Waits until `due`, in epoch seconds. It returns once the server has taken the request."""
        due = due or time.time()
        if (early_s := due - time.time()) > 0:
            await asyncio.sleep(early_s)
        body = post.body
        while time.time() < due + _PATIENCE_S:
            status, head, answer = await self._ask(node, body)
            if status in (HTTPStatus.OK, HTTPStatus.NO_CONTENT):
                self.tally.delays_s.append(time.time() - due)
                self._on_success()
                return
            if status == HTTPStatus.CONFLICT and post.batch and body is post.body:
                self.tally.conflicts += 1
                body = encode_batch(post.batch)
            elif status in _BUSY and (wait := _RETRY_AFTER.search(head)):
                self.tally.refusals += 1
                await asyncio.sleep(int(wait[1]) * random.uniform(1, 2))
            else:
                raise RuntimeError(f"the server answered {status} {answer[:300]!r}")
        raise RuntimeError(f"the server refused a request for {_PATIENCE_S} s")

    async def post_ticks(self, posts: Sequence[Iterable[Post]], rate: float | None = None) -> None:
        """Tick by tick, of each node's posts. All nodes post at once, or `rate` of them in a second."""
        for tick in zip(*posts, strict=True):
            began = time.time()
            await asyncio.gather(
                *(self.post(node, post, rate and began + node / rate) for node, post in enumerate(tick))
            )

    def close(self) -> None:
        while self._streams:
            self._streams.popitem()[1][1].close()

    async def _ask(self, node: int, body: bytes) -> tuple[int, bytes, bytes]:
        if node in self._streams:
            try:
                return await self._ask_once(node, body)
            except (ConnectionError, asyncio.IncompleteReadError):  # the server has closed it meanwhile
                self._streams.pop(node)[1].close()
        async with self._connecting:
            self._streams[node] = await asyncio.open_connection("127.0.0.1", self._port)
        self.tally.connections += 1
        return await self._ask_once(node, body)

    async def _ask_once(self, node: int, body: bytes) -> tuple[int, bytes, bytes]:
        reader, writer = self._streams[node]
        # As http.client does it: the head first, and then the body.
        writer.write(b"%b%d\r\n\r\n" % (self._head, len(body)))
        writer.write(body)
        self.tally.sent_bytes += len(body)
        head = await reader.readuntil(b"\r\n\r\n")
        length = _LENGTH.search(head)
        return int(head[9:12]), head, await reader.readexactly(int(length[1])) if length else b""


def send(
    route: Route,
    posts: Sequence[Iterable[Post]],
    rate: float | None = None,
    on_success: Callable[[], object] = lambda: None,
) -> Tally:
    async def run() -> Tally:
        sender = Sender(route, on_success)
        try:
            await sender.post_ticks(posts, rate)
        finally:
            sender.close()
        return sender.tally

    return asyncio.run(run())
