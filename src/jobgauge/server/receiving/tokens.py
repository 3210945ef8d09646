"""Remembers who holds the tokens that send samples, so that a request costs no query and no thread."""

import asyncio
import time
from collections.abc import Callable, Hashable
from functools import partial
from typing import Generic, TypeVar, cast

from jobgauge.store.people.credentials import Credentials

REVOKED_WITHIN_S = 5
MOST_TOKENS = 200_000  # each node may have its own

_Holder = TypeVar("_Holder")
_Result = TypeVar("_Result")


class KnownTokens(Generic[_Holder]):
    """`look_up` runs on a thread, and raises for a token that it does not accept. No refusal is kept."""

    def __init__(self, credentials: Credentials, look_up: Callable[[str], _Holder]) -> None:
        self._credentials, self._look_up = credentials, look_up
        self._stored: dict[str, _Holder] = {}
        self._signed: dict[str, _Holder] = {}  # JWTs, which expire without a trace in the database
        self._state: Hashable = None
        self._trusted_until = 0.0
        self._asking: dict[str | None, asyncio.Task[object]] = {}

    def at_hand(self, token: str) -> _Holder | None:
        """Without a wait. It renews its trust early, so that a steady stream of requests never has one."""
        left_s = self._trusted_until - time.monotonic()
        if left_s < REVOKED_WITHIN_S / 2:
            self._begin(None, self._forget_if_changed)
        return self._like(token).get(token) if left_s > 0 else None

    async def holder(self, token: str) -> _Holder:
        if time.monotonic() >= self._trusted_until:
            await self._once(None, self._forget_if_changed)
        known = self._like(token)
        if (holder := known.get(token)) is None:
            holder = await self._once(token, partial(self._learn, token, known))
        return holder

    def _like(self, token: str) -> dict[str, _Holder]:
        return self._signed if "." in token else self._stored

    def _learn(self, token: str, known: dict[str, _Holder]) -> _Holder:
        """If `known` was replaced meanwhile, the answer may be out of date, and is forgotten with it."""
        holder = self._look_up(token)
        if len(known) >= MOST_TOKENS:
            known.clear()
        known[token] = holder
        return holder

    def _forget_if_changed(self) -> None:
        """One query for all, since a token that is used once a tick would never outlive a time of its own."""
        asked_at = time.monotonic()
        state = self._credentials.state_of_tokens()
        if state != self._state:
            self._stored, self._state = {}, state
        self._signed = {}
        self._trusted_until = asked_at + REVOKED_WITHIN_S

    async def _once(self, key: str | None, ask: Callable[[], _Result]) -> _Result:
        return cast(_Result, await asyncio.shield(self._begin(key, ask)))

    def _begin(self, key: str | None, ask: Callable[[], object]) -> asyncio.Task[object]:
        """Requests that need the same answer at the same time share one thread."""
        if key not in self._asking:
            self._asking[key] = asyncio.create_task(asyncio.to_thread(ask))
            self._asking[key].add_done_callback(partial(self._end, key))
        return self._asking[key]

    def _end(self, key: str | None, asked: asyncio.Task[object]) -> None:
        del self._asking[key]
        if not asked.cancelled():
            asked.exception()  # where none waits for it, the next request meets the failure itself
