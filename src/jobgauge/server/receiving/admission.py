"""Bounds the requests and bytes that wait for a commit, and keeps room in them for fresh samples."""

import asyncio
from functools import partial
from typing import Any, Self

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope

from jobgauge.server.transport.express import Done
from jobgauge.server.transport.headers import declared_length

MOST_REQUESTS = 10_000
# The larger a body, the less may wait before it. So backlogs leave room for a tick with a new layout, and
# those for a plain tick. Pairs of a body's size, and the bytes that may wait when it comes.
ROOM_BY_SIZE = ((32 << 10, 48 << 20), (256 << 10, 24 << 20))
ROOM_FOR_LARGER = 4 << 20
RETRY_AFTER_S = 5
BODY_TIMEOUT_S = 30


class Admission:
    def __init__(self, room_by_size: tuple[tuple[int, int], ...] = ROOM_BY_SIZE) -> None:
        self._room_by_size = room_by_size
        self.requests = self.bytes = 0

    def room_for(self, scope: Scope) -> "Room":
        """Raises HTTPException 429, before any of the body is read."""
        size = declared_length(scope)
        self.check(size or 0, self.bytes)
        return Room(self, size)

    def check(self, size: int, others_bytes: int) -> None:
        if not self.has_room(size, others_bytes):
            raise HTTPException(429, "the server is busy", {"Retry-After": str(RETRY_AFTER_S)})

    def has_room(self, size: int, others_bytes: int) -> bool:
        room = ROOM_FOR_LARGER
        for largest, room_of_such in self._room_by_size:
            if size <= largest:
                room = room_of_such
                break
        return others_bytes < room and self.requests < MOST_REQUESTS

    def enter(self, size: int) -> None:
        self.requests += 1
        self.bytes += size

    def leave(self, size: int) -> None:
        self.requests -= 1
        self.bytes -= size

    def hold_until(self, refusal: asyncio.Future[Any], size: int, done: Done) -> None:
        """Room for an express request, which is stored if its refusal turns out to be None."""
        self.enter(size)
        refusal.add_done_callback(partial(self._end, size, done))

    def _end(self, size: int, done: Done, refusal: asyncio.Future[Any]) -> None:
        self.leave(size)
        done(refusal.exception() is None and refusal.result() is None)


class Room:
    """One request's share, held until it leaves the `with` block."""

    def __init__(self, admission: Admission, size: int | None) -> None:
        self._admission, self._is_declared, self._size = admission, size is not None, size or 0

    def __enter__(self) -> Self:
        self._admission.enter(self._size)
        return self

    def __exit__(self, *_: object) -> None:
        self._admission.leave(self._size)

    async def read(self, receive: Receive) -> bytes:
        """Raises ClientDisconnect, or HTTPException 408 for a sender that stalls while it holds room."""
        parts = []
        try:
            async with asyncio.timeout(BODY_TIMEOUT_S):
                while (message := await receive())["type"] == "http.request":
                    parts.append(message.get("body", b""))
                    if not self._is_declared:
                        self._grow(len(parts[-1]))
                    if not message.get("more_body"):
                        return b"".join(parts)
        except TimeoutError:
            cause = f"the body did not come within {BODY_TIMEOUT_S} s"
            raise HTTPException(408, cause, {"Connection": "close"}) from None
        raise ClientDisconnect

    def _grow(self, size: int) -> None:
        self._admission.check(self._size + size, self._admission.bytes - self._size)
        self._size += size
        self._admission.bytes += size
