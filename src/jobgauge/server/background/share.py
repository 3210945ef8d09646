"""Holds work that is never done to a share of one core."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_SAVED_UP_S = 10  # after a quiet spell, it may work for its share of this at once


class Share:
    def __init__(self, of_a_core: float) -> None:
        self._of_a_core = of_a_core
        self._rested_at = time.monotonic() - _SAVED_UP_S

    @property
    def rest_s(self) -> float:
        """Until it may work again."""
        return max(0.0, self._rested_at - time.monotonic())

    def charge(self, cpu_s: float) -> None:
        self._rested_at = (
            max(self._rested_at, time.monotonic() - _SAVED_UP_S - cpu_s) + cpu_s / self._of_a_core
        )

    @contextmanager
    def working(self) -> Iterator[None]:
        """Charges what this thread uses meanwhile."""
        began = time.thread_time()
        try:
            yield
        finally:
            self.charge(time.thread_time() - began)
