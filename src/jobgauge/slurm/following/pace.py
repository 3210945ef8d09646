"""When Slurm may be asked again: less often while it is slow or failing."""

import time
from collections.abc import Callable
from typing import TypeVar

from jobgauge.slurm.asking.commands import SlurmError

_T = TypeVar("_T")
_LONGEST_REST_S = 120  # well below the 300 s for which the controller remembers an ended job by default


class Pace:
    """The pace of one question."""

    def __init__(self, interval_s: float, rest_per_second: float = 4) -> None:
        """After an answer, it rests `rest_per_second` times as long as the answer took."""
        self.failure: SlurmError | None = None  # of the last attempt
        self._interval_s, self._rest_per_second = interval_s, rest_per_second
        self._rest_after_failure_s = 0.0
        self._ready_at = time.monotonic()

    @property
    def resting_s(self) -> float:
        return max(0.0, self._ready_at - time.monotonic())

    def ask(self, question: Callable[[], _T]) -> _T | None:
        """None if it failed, or if it is too early to ask."""
        if self.resting_s:
            return None
        began, answer = time.monotonic(), None
        try:
            answer, self.failure, self._rest_after_failure_s = question(), None, 0
        except SlurmError as error:
            self.failure = error
            self._rest_after_failure_s = min(
                2 * self._rest_after_failure_s or self._interval_s / 2, _LONGEST_REST_S
            )
        ended = time.monotonic()
        rest_s = max(self._rest_after_failure_s, (ended - began) * self._rest_per_second)
        self._ready_at = ended + min(rest_s, _LONGEST_REST_S)
        return answer
