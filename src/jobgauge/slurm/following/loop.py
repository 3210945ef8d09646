"""Runs a follower, and hands what it finds to a destination that may be away."""

import logging
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import replace

from jobgauge.model.errors import BadInputError, JobgaugeError
from jobgauge.model.text import printable
from jobgauge.slurm.asking.live import Slurm
from jobgauge.slurm.following.cancelling import Canceller
from jobgauge.slurm.following.delivery import MAX_PROBLEM_LENGTH, Destination, Status
from jobgauge.slurm.following.follower import Follower
from jobgauge.slurm.following.marks import Marks, resumed
from jobgauge.slurm.following.outbox import Outbox
from jobgauge.slurm.following.submissions import SubmissionFetcher

log = logging.getLogger(__name__)

# Is told the oldest time that is wanted, the oldest that has been read, and how many runs that has added.
HistoryWatcher = Callable[[int, int, int], None]


def followed_cluster(slurm: Slurm, since: int | None) -> str:
    """Its name. Fails at once where following cannot work."""
    if since is not None and not slurm.has_accounting:
        raise BadInputError("--since needs slurmdbd, and this cluster keeps no accounting")
    return slurm.cluster


class Following:
    def __init__(
        self,
        slurm: Slurm,
        destination: Destination,
        interval_s: float,
        since: int | None,
        watch_history: HistoryWatcher,
        canceller: Canceller | None = None,
        submissions: SubmissionFetcher | None = None,
    ) -> None:
        self._slurm, self._destination, self._interval_s, self._since = slurm, destination, interval_s, since
        self._watch_history, self._canceller, self._submissions = watch_history, canceller, submissions
        self._follower: Follower | None = None
        self._outbox = Outbox()
        self._sampled_nodes: Collection[str] = ()
        self._absence: str | None = None  # why the destination is away
        self._problems: tuple[str, ...] = ()
        self._swept = 0

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            self.cycle(stop)

    def cycle(self, stop: threading.Event) -> None:
        """One poll, and as much sweeping as fits before the next."""
        next_poll = time.monotonic() + self._interval_s
        # Polls go on while the destination is away, for the details that only the controller has.
        if self._follower is not None and not self._outbox.is_full:
            self._poll(self._follower)
        try:
            follower = self._follower if self._follower and self._absence is None else self._resume()
            self._deliver(follower)
            if self._canceller:
                self._canceller.take_turn()
            if self._submissions:
                self._submissions.take_turn()
            self._sweep(follower, next_poll, stop)
        except BadInputError:
            raise
        except JobgaugeError as error:
            if str(error) != self._absence:
                log.warning("%s; trying again", printable(str(error)))
            self._absence = str(error)
        stop.wait(max(0.0, next_poll - time.monotonic()))

    def _poll(self, follower: Follower) -> None:
        jobs = follower.poll(self._sampled_nodes)
        self._outbox.add(jobs)
        if self._submissions:
            self._submissions.notice(jobs)

    def _resume(self) -> Follower:
        """From the destination's own marks, because it may have come back from a backup."""
        self._outbox.empty_into(self._destination.record)
        stored = self._destination.resume()
        if self._absence is not None:
            log.warning("jobs are being stored again")
        self._absence, self._sampled_nodes = None, set(stored.sampled_nodes)
        marks = resumed(stored.marks, self._since, int(time.time()))
        self._follower = Follower(
            self._slurm, marks, (run.as_job() for run in stored.active), self._interval_s
        )
        self._poll(self._follower)
        self._show_history(marks)
        return self._follower

    def _deliver(self, follower: Follower) -> None:
        problems = tuple(problem[:MAX_PROBLEM_LENGTH] for problem in follower.problems)
        for problem in problems:
            if problem not in self._problems:
                log.warning("%s", printable(problem))
        self._problems = problems
        self._outbox.empty_into(self._destination.record)
        receipt = self._destination.report(Status(replace(follower.marks), problems))
        self._sampled_nodes = set(receipt.sampled_nodes)

    def _sweep(self, follower: Follower, next_poll: float, stop: threading.Event) -> None:
        """At least one step, however long the poll took."""
        while (jobs := follower.sweep()) is not None:
            self._outbox.add(jobs)
            self._deliver(follower)
            self._swept += len(jobs)
            self._show_history(follower.marks)
            rest_s = follower.sweep_rest_s
            if time.monotonic() + rest_s >= next_poll or stop.wait(rest_s):
                return

    def _show_history(self, marks: Marks) -> None:
        if self._slurm.has_accounting:
            self._watch_history(marks.wanted_from, marks.read_from, self._swept)
