"""The task that keeps the summaries: which run is next, in which process, and how much time it gets."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import closing
from functools import partial

from jobgauge.analysis.limits import Limits
from jobgauge.server.background.child import Child, how_it_ended
from jobgauge.server.background.share import Share
from jobgauge.server.background.summarise import RETRY_AFTER_S, RUNS_PER_PASS, summarise_alone, summarise_runs
from jobgauge.server.runs.prepared import node_hours_of
from jobgauge.server.site import Site
from jobgauge.store.derived import stale_runs
from jobgauge.store.derived.stale_runs import AT_ONCE, StaleRun
from jobgauge.store.store import Store

log = logging.getLogger(__name__)

HUGE_NODE_HOURS = 100  # some 12 million values, which take longer than starting a process
_MOST_DEATHS = 2  # then a run gets a process of its own, whatever its size
_FOR_RUNNING, _FOR_HUGE_RUNNING = 0.25, 0.2  # of a core
_ACTIVE_PER_PASS = 100
_PASS_S, _IDLE_S = 2, 1
_WAIT_S, _WAIT_PER_RUN_S = 30, 5
_LONGEST_S = 2 * 3600


def keep_summaries(site: Site, stop: threading.Event) -> None:
    marking = stale_runs.note_rules(site.store.database, site.limits.fingerprint)
    with closing(Summariser(site.store, site.limits, stop)) as summariser:
        while not stop.is_set():
            next(marking, None)
            stop.wait(summariser.take_turn())


class Summariser:
    def __init__(self, store: Store, limits: Limits, stop: threading.Event) -> None:
        self._store, self._limits, self._stop = store, limits, stop
        self._share, self._apart = Share(_FOR_RUNNING), _Apart(store, limits)

    def close(self) -> None:
        self._apart.close()

    def take_turn(self) -> float:
        """Gives the seconds to wait. Ended runs get all the time that they need."""
        is_behind = self._pass(stale_runs.ended_runs, RUNS_PER_PASS)
        if not self._share.rest_s:
            with self._share.working():
                is_behind |= self._pass(stale_runs.active_runs, _ACTIVE_PER_PASS)
        self._apart.take_turn()
        return 0.01 if is_behind else min(_IDLE_S, self._share.rest_s or _IDLE_S)

    def _pass(self, find: stale_runs.Finder, limit: int) -> bool:
        """Whether more may be due."""
        due = self._store.stale_runs(limit, [find])
        suspects = {
            run.run_id: run.job
            for run in due
            if node_hours_of(run.job) >= HUGE_NODE_HOURS or run.attempts >= _MOST_DEATHS
        }
        huge = self._store.runs_with_series(suspects)
        self._apart.add([run for run in due if run.run_id in huge])
        rest, until = [run for run in due if run.run_id not in huge], time.monotonic() + _PASS_S
        taken = summarise_runs(self._store, self._limits, rest, self._stop, until)
        return taken < len(rest) or len(due) == limit


class _Apart:
    """One run at a time in a process of its own, which holds up no other and gives all its memory back."""

    def __init__(self, store: Store, limits: Limits) -> None:
        self._store, self._limits, self._share = store, limits, Share(_FOR_HUGE_RUNNING)
        self._waiting: dict[int, tuple[bool, int]] = {}  # by run: whether it is active, and when it fell due
        self._current: tuple[StaleRun, Child, float] | None = None

    def close(self) -> None:
        if self._current:
            self._current[1].close()

    def add(self, due: Sequence[StaleRun]) -> None:
        """The database offers them again after a while, in case this process dies."""
        for run in due:
            if not (self._current and self._current[0].run_id == run.run_id):
                place = run.job.is_active, run.due
                self._waiting[run.run_id] = min(place, self._waiting.get(run.run_id, place))
        if due:
            with self._store.database.write() as connection:
                wait_s = _WAIT_S + _WAIT_PER_RUN_S * len(self._waiting)
                stale_runs.postpone(connection, [run.run_id for run in due], wait_s)

    def take_turn(self) -> None:
        if self._current:
            self._look_at(*self._current)
        if self._current or not self._waiting:
            return
        run_id = min(self._waiting, key=self._waiting.__getitem__)
        is_active, due = self._waiting[run_id]
        if is_active and due != AT_ONCE and self._share.rest_s:
            return
        del self._waiting[run_id]
        with self._store.database.read() as connection:
            found = stale_runs.stale_run(connection, run_id)
        for run in found:
            child = Child(partial(summarise_alone, run, self._limits), self._store.database)
            self._current = run, child, time.monotonic()

    def _look_at(self, run: StaleRun, child: Child, began: float) -> None:
        status, spent_s = child.status(), time.monotonic() - began
        if status is None and spent_s < _LONGEST_S:
            return
        child.close()
        self._current = None
        if run.job.is_active:
            self._share.charge(spent_s)
        if status != 0:
            cause = "took too long" if status is None else how_it_ended(status)
            log.error("cannot summarise job %s: its process %s", run.job.job_id, cause)
            with self._store.database.write() as connection:
                stale_runs.postpone(connection, [run.run_id], min(RETRY_AFTER_S, _WAIT_S << 2 * run.attempts))
