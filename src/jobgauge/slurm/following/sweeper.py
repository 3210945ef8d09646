"""Reads the part of accounting that polls do not reach, a bounded window at a time.

First comes the gap that an outage has left. Then a second reading of what was read a while ago, for whatever
reached accounting later still. Then history, from the newest to the oldest.
"""

import logging
from dataclasses import dataclass
from typing import Literal

from jobgauge.model.job import Job
from jobgauge.slurm.asking.commands import SlurmTimeoutError, SlurmTooWideError
from jobgauge.slurm.asking.live import IDS_PER_CALL, Slurm
from jobgauge.slurm.asking.step_fetcher import StepFetcher, run_key
from jobgauge.slurm.following.marks import RECENT_S, SETTLING_S, Marks
from jobgauge.slurm.following.pace import Pace

log = logging.getLogger(__name__)

CHECK_AFTER_S = 900
_NARROWEST_S, _FIRST_WIDTH_S, _WIDEST_S = 10, 3600, 24 * 3600
_RUNS_PER_WINDOW = 2 * IDS_PER_CALL


@dataclass
class _Window:
    purpose: Literal["gap", "check", "history"]
    start: int
    end: int
    unread: list[Job] | None = None  # None until it has been listed


class Sweeper:
    def __init__(self, slurm: Slurm, marks: Marks, interval_s: float, now: int) -> None:
        """It moves `marks` past a window as it returns the last of that window's runs."""
        self.pace = Pace(interval_s, rest_per_second=1)
        self._slurm, self._marks, self._fetcher = slurm, marks, StepFetcher(slurm)
        self._width_s, self._widest_s = _FIRST_WIDTH_S, _WIDEST_S
        self._window: _Window | None = None
        self._check_at, self._check_until = now + CHECK_AFTER_S, marks.read_until

    def step(self, now: int, delivered_until: int) -> list[Job] | None:
        """At most one window's listing, and one batch of its runs. None if there is nothing to do now."""
        window = self._window = self._window or self._next_window(now, delivered_until - SETTLING_S)
        return None if window is None else self.pace.ask(lambda: self._read(window))

    def _next_window(self, now: int, settled_until: int) -> _Window | None:
        marks, width = self._marks, self._width_s
        if marks.read_until < min(now - RECENT_S, settled_until):
            return _Window("gap", marks.read_until, min(marks.read_until + width, settled_until))
        if marks.checked_until >= self._check_until:
            self._check_at, self._check_until = now + CHECK_AFTER_S, marks.read_until
        elif now >= self._check_at:
            return _Window("check", marks.checked_until, min(marks.checked_until + width, self._check_until))
        if marks.wanted_from < marks.read_from <= settled_until:
            return _Window("history", max(marks.read_from - width, marks.wanted_from), marks.read_from)
        return None

    def _read(self, window: _Window) -> list[Job]:
        if window.unread is None:
            window.unread = self._list(window)
            if window.unread is None:
                return []
        batch = window.unread[: self._fetcher.capacity]
        jobs = self._with_steps(batch, window)
        del window.unread[: len(batch)]
        if not window.unread:
            self._close(window)
        return jobs

    def _list(self, window: _Window) -> list[Job] | None:
        """None if a narrower window should be tried at once."""
        width = window.end - window.start
        try:
            jobs = self._slurm.listed(window.start, window.end)
        except (SlurmTimeoutError, SlurmTooWideError) as error:
            self._window, self._width_s = None, max(_NARROWEST_S, width // 2)
            if isinstance(error, SlurmTimeoutError) or width <= _NARROWEST_S:
                raise
            self._widest_s = self._width_s
            return None
        if len(jobs) > _RUNS_PER_WINDOW:
            self._width_s = max(_NARROWEST_S, width * _RUNS_PER_WINDOW // len(jobs))
        elif len(jobs) < _RUNS_PER_WINDOW / 2 and width >= self._width_s:
            self._width_s = min(2 * width, self._widest_s)
        # sacct includes both ends, and the later one belongs to the next window.
        return [job for job in jobs if job.end_time != window.end]

    def _with_steps(self, batch: list[Job], window: _Window) -> list[Job]:
        started = [run_key(job) for job in batch if job.start_time is not None]
        try:
            found = self._fetcher.fetch(started)
        except (SlurmTimeoutError, SlurmTooWideError) as error:
            if len(started) > 1:
                raise
            # If accounting answers another question, this one job is too large, and must not stop the rest.
            self._slurm.listed(window.start, window.start + 1)
            log.warning("job %s is stored without its steps: %s", started[0][0], error)
            return batch
        return [found.get(run_key(job), job) for job in batch]

    def _close(self, window: _Window) -> None:
        self._window = None
        if window.purpose == "gap":
            self._marks.read_until = max(self._marks.read_until, window.end)
        elif window.purpose == "check":
            self._marks.checked_until = window.end
        else:
            self._marks.read_from = window.start
