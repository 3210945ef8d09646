"""Observations that wait for their destination, oldest first."""

from collections.abc import Callable, Iterable
from itertools import count, islice

from jobgauge.model.job import Job
from jobgauge.model.merge import merge
from jobgauge.model.run import details
from jobgauge.slurm.asking.step_fetcher import RunKey, run_key

MAX_WAITING = 50_000
_JOBS_PER_SEND = 200  # so that samples never wait long for the database


class Outbox:
    def __init__(self) -> None:
        self._jobs: dict[int, Job] = {}
        self._latest: dict[RunKey, tuple[int, bool]] = {}  # its place, and whether it changed no detail
        self._places = count()

    @property
    def is_full(self) -> bool:
        return len(self._jobs) >= MAX_WAITING

    def add(self, jobs: Iterable[Job]) -> None:
        """A running job is news at every poll. Between two changes, only its latest figures are kept."""
        for job in jobs:
            place, was_repeat = self._latest.get(run_key(job), (-1, False))
            is_repeat = place in self._jobs and details(self._jobs[place]) == details(job)
            if is_repeat and was_repeat:
                self._jobs[place] = merge(self._jobs[place], job)
            else:
                place = next(self._places)
                self._jobs[place], self._latest[run_key(job)] = job, (place, is_repeat)

    def empty_into(self, send: Callable[[list[Job]], object]) -> None:
        """What `send` fails for stays."""
        while places := list(islice(self._jobs, _JOBS_PER_SEND)):
            send([self._jobs[place] for place in places])
            for place in places:
                del self._jobs[place]
        self._latest.clear()
