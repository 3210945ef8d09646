"""Asks Slurm for the jobs of a list, where there is no server."""

import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from jobgauge.model.job import Job
from jobgauge.model.job_query import JobQuery
from jobgauge.model.run import collect_runs
from jobgauge.slurm.asking.accounted_runs import AccountedRuns
from jobgauge.slurm.asking.commands import SlurmError, SlurmMissingError, SlurmTimeoutError
from jobgauge.slurm.asking.live import Slurm
from jobgauge.slurm.asking.lookup import ordered_by_authority
from jobgauge.slurm.asking.site import Site, with_site_facts

_T = TypeVar("_T")

MAX_LIVE_JOBS = 50  # sstat contacts every node of each
_CONTROLLER_MEMORY_S = 600  # it forgets a job after MinJobAge, 300 s by default
_WITHOUT_SITE = "Cores are taken to have two threads, and memory to have been asked for"


class RecentJobs:
    """One of accounting and the controller may fail. `notes` then says what the list lacks."""

    def __init__(self, query: JobQuery, timeout_s: float) -> None:
        self._query, self._timeout_s = query, timeout_s
        self._slurm = Slurm(timeout_s, query.cluster)
        self._controller_is_silent = False
        self.notes: list[str] = []

    def find(self, limit: int | None = None, with_site: bool = False) -> Iterator[Job]:
        """Every run that matches, with all its steps, or at least those that the first `limit` rows need."""
        jobs = self._matching(limit if self._query.sort is None else None)
        site = None
        for job in jobs:
            if with_site and site is None:
                site = self._ask(_WITHOUT_SITE, self._slurm.site) or Site({}, {})
            yield with_site_facts(job, site) if site else job

    def _matching(self, latest: int | None) -> Iterator[Job]:
        try:
            accounted = AccountedRuns(self._query, self._timeout_s)
        except SlurmTimeoutError as error:
            raise SlurmTimeoutError(
                f"{error}: ask for fewer jobs, or raise JOBGAUGE_SLURM_TIMEOUT"
            ) from error
        except SlurmError as error:
            yield from self._with_live_usage(list(filter(self._query.matches, self._queue_alone(error))))
            return
        forgotten_by = time.time() - _CONTROLLER_MEMORY_S
        settled: set[tuple[int | None, int]] = set()
        unsettled: list[Job] = []
        submit_times: list[int] = []
        for jobs, rest_submitted_by in accounted.batches():
            for job in jobs:
                matches = self._query.matches(job)
                if job.end_time is None or job.end_time > forgotten_by:
                    unsettled.append(job)
                else:
                    settled.add(_run_of(job))
                    yield from [job] if matches else []
                if matches and job.has_ended:
                    submit_times.append(job.submit_time or 0)
            if latest is not None and sum(moment > rest_submitted_by for moment in submit_times) >= latest:
                break
        # Accounting's periods leave out the jobs that are held, or wait for a time or for another job.
        queue = self._ask("Jobs that wait may be missing", self._queue) or []
        queued = [job for job in queue if _run_of(job) not in settled]
        runs = collect_runs(ordered_by_authority(unsettled, queued))
        yield from self._with_live_usage([run.job for run in runs if self._query.matches(run.job)])

    def _queue(self) -> list[Job]:
        users = self._query.users
        return [job for job in self._slurm.queue() if not users or job.user in users]

    def _queue_alone(self, failure: SlurmError) -> list[Job]:
        try:
            queued = self._queue()
        except SlurmError:
            if isinstance(failure, SlurmMissingError):
                raise SlurmMissingError(
                    f"{failure}, and no server is configured in JOBGAUGE_SERVER. "
                    "For imported jobs, name their folder with --data"
                ) from failure
            raise failure from None
        self.notes.append(f"Only the queue is listed, without the usage of ended jobs: {failure}")
        return queued

    def _with_live_usage(self, jobs: list[Job]) -> list[Job]:
        """Accounting has no figures for a step until it ends. The latest jobs get them from sstat."""

        def ask() -> dict[tuple[int | None, int], Job]:
            running = sorted(filter(self._slurm.may_sstat, jobs), key=lambda job: job.submit_time or 0)
            live = self._slurm.with_live_usage(running[-MAX_LIVE_JOBS:]) if running else []
            return {_run_of(job): job for job in live}

        live = self._ask("Running jobs lack their usage", ask) or {}
        return [live.get(_run_of(job), job) for job in jobs]

    def _ask(self, consequence: str, question: Callable[[], _T]) -> _T | None:
        if self._controller_is_silent:  # each further question would wait for it again
            return None
        try:
            return question()
        except SlurmError as error:
            if isinstance(error, SlurmTimeoutError) or "unable to contact" in str(error).lower():
                self._controller_is_silent = True
                consequence = "The list lacks what only the controller knows"
            self.notes.append(f"{consequence}: {error}")
            return None


def _run_of(job: Job) -> tuple[int | None, int]:
    return job.raw_id, job.submit_time or 0
