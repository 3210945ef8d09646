"""What the spool has dropped, until the server has heard of it."""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Iterable, Sequence

from jobgauge.agent.spool_folder import SpoolFolder
from jobgauge.model.batch import Gap, gaps_from

log = logging.getLogger(__name__)

_FILE = "gaps"


class Gaps:
    """One for each cause, which grows."""

    def __init__(self, folder: SpoolFolder) -> None:
        self._folder = folder
        self._by_cause: dict[str, Gap] = {}
        try:
            self._by_cause = {gap.cause: gap for gap in gaps_from(json.loads(folder.read(_FILE)))}
        except FileNotFoundError:
            pass
        except (OSError, ValueError, TypeError) as error:
            log.warning("dropping the damaged spool file %s: %s", _FILE, error)
            folder.remove(_FILE)

    def untold(self) -> tuple[Gap, ...]:
        return tuple(self._by_cause.values())

    def add(self, times_ms: Sequence[int], cause: str) -> None:
        if not times_ms:
            return
        if cause not in self._by_cause:
            log.warning("dropping samples from %s on, as %s", _moment(min(times_ms)), cause)
        old = self._by_cause.get(cause) or Gap(times_ms[0], times_ms[0], 0, cause)
        span_ms = min(old.from_ms, *times_ms), max(old.until_ms, *times_ms)
        self._by_cause[cause] = Gap(*span_ms, old.frames + len(times_ms), cause)
        self._save()

    def remove(self, told: Iterable[Gap]) -> None:
        """One that has grown meanwhile stays."""
        for gap in told:
            if self._by_cause.get(gap.cause) == gap:
                span = f"{_moment(gap.from_ms)} to {_moment(gap.until_ms)}"
                log.warning("samples from %s are lost, %d in all, as %s", span, gap.frames, gap.cause)
                del self._by_cause[gap.cause]
                self._save()

    def _save(self) -> None:
        if self._by_cause:
            self._folder.write(_FILE, json.dumps(self.untold()).encode())
        else:
            self._folder.remove(_FILE)


def _moment(time_ms: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(time_ms // 1000))
