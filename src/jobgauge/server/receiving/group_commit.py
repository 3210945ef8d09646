"""Requests that arrive close together share one commit."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

# A commit costs as much CPU as dozens of requests. The pause also leaves the pages their share under load.
LINGER_S = 0.1

_Item = TypeVar("_Item")
_Outcome = TypeVar("_Outcome")


class GroupCommit(Generic[_Item, _Outcome]):
    def __init__(self, write: Callable[[list[_Item]], Sequence[_Outcome]]) -> None:
        self._write = write
        self._items: list[_Item] = []
        self._outcomes: list[asyncio.Future[_Outcome]] = []
        self._writer: asyncio.Task[None] | None = None

    def add(self, item: _Item) -> asyncio.Future[_Outcome]:
        """Done after the commit."""
        outcome: asyncio.Future[_Outcome] = asyncio.get_running_loop().create_future()
        self._items.append(item)
        self._outcomes.append(outcome)
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_waiting())
        return outcome

    async def _write_waiting(self) -> None:
        while self._items:
            # A sender that is alone never waits.
            if await self._write_group() > 1 or self._items:
                await asyncio.sleep(LINGER_S)

    async def _write_group(self) -> int:
        items, outcomes = self._items, self._outcomes
        self._items, self._outcomes = [], []
        try:
            # Not on the threads of the pages, which may all be taken.
            results = await asyncio.to_thread(self._write, items)
        except Exception as error:  # each waiting request must hear of it
            for outcome in outcomes:
                if not outcome.cancelled():
                    outcome.set_exception(error)
        else:
            for outcome, result in zip(outcomes, results, strict=True):
                if not outcome.cancelled():
                    outcome.set_result(result)
        return len(items)
