"""Follows one cluster by polling, so that a missed change heals at the next poll."""

import time
from collections.abc import Collection, Iterable
from dataclasses import replace

from jobgauge.model.job import Job
from jobgauge.slurm.asking.live import Slurm
from jobgauge.slurm.asking.site import Site, with_site_facts
from jobgauge.slurm.asking.step_fetcher import RunKey, StepFetcher, run_key
from jobgauge.slurm.following.backlog import Backlog
from jobgauge.slurm.following.marks import RECENT_S, SETTLING_S, Marks
from jobgauge.slurm.following.pace import Pace
from jobgauge.slurm.following.sweeper import Sweeper
from jobgauge.slurm.following.watched_run import Round, WatchedRun

_SSTAT_EVERY_S = 60
_SSTAT_JOBS_PER_POLL = 50
_SITE_EVERY_S = 600
_RUN_TIMES_PER_POLL = 200


class Follower:
    """Its `marks` cover the jobs that it has returned, so those must be stored first."""

    def __init__(self, slurm: Slurm, marks: Marks, active: Iterable[Job], interval_s: float) -> None:
        """`active` are the cluster's stored jobs that are pending or running."""
        self.marks = marks
        self._slurm, self._fetcher, self._backlog = slurm, StepFetcher(slurm), Backlog(slurm, interval_s)
        self._sweeper = Sweeper(slurm, marks, interval_s, int(time.time()))
        self._queue, self._listing, self._steps, self._sstat, self._site_pace = (
            Pace(interval_s) for _ in range(5)
        )
        self._runs = {run_key(job): WatchedRun(told=job) for job in active}
        self._site = Site({}, {})
        self._site_at = 0

    @property
    def problems(self) -> tuple[str, ...]:
        paces = (self._queue, self._listing, self._steps, self._sweeper.pace, self._sstat, self._site_pace)
        problems = (*(pace.failure for pace in paces), self._backlog.problem)
        return tuple(dict.fromkeys(str(problem) for problem in problems if problem))

    @property
    def sweep_rest_s(self) -> float:
        return self._sweeper.pace.resting_s

    def poll(self, sampled_nodes: Collection[str]) -> list[Job]:
        """The runs that are new or have changed. `sampled_nodes` have an agent, and need no sstat."""
        now = int(time.time())
        queued = self._by_key(self._queue.ask(self._slurm.queue))
        listed = self._list_recent(now) if self._slurm.has_accounting else None
        for key in (*(queued or ()), *(listed or ())):
            if key not in self._runs:
                self._runs[key] = WatchedRun()
        poll = Round(
            now,
            has_queue=queued is not None,
            has_listing=listed is not None,
            queue_fails=self._queue.failure is not None,
            queue_hides_jobs="jobs" in self._slurm.config.get("PrivateData", ""),
        )
        for key, run in self._runs.items():
            run.hear((queued or {}).get(key), (listed or {}).get(key), poll)
        if queued is not None or not self._site_at:
            self._learn_site(now)
        running = self._due_for_sstat(sampled_nodes, now)
        fetched = {} if listed is None else self._fetch_steps(running, now)
        jobs = self._observations(fetched, poll)
        if listed is not None:
            self._move_mark(now)
        self._add_live_usage(jobs, running)
        finished = self._most_pressing({key: self._finished(job) for key, job in jobs.items()})
        news = [job for key, job in finished.items() if self._runs[key].tell(job)]
        self._runs = {key: run for key, run in self._runs.items() if not run.may_be_forgotten(now)}
        return news

    def sweep(self) -> list[Job] | None:
        """Some of the ended runs that polls do not reach. None if there is nothing to do now."""
        if not self._slurm.has_accounting:
            return None
        jobs = self._sweeper.step(int(time.time()), self._backlog.delivered_until)
        return jobs and [self._finished(job) for job in jobs if self._is_ours(job)]

    def _most_pressing(self, jobs: dict[RunKey, Job]) -> dict[RunKey, Job]:
        """Every running job has aged by each poll. Storing them all would hold up the samples."""
        lags = {key: lag for key, job in jobs.items() if (lag := self._runs[key].lag_of(job))}
        can_wait = set(sorted(lags, key=lags.__getitem__)[:-_RUN_TIMES_PER_POLL])
        return {key: job for key, job in jobs.items() if key not in can_wait}

    def _list_recent(self, now: int) -> dict[RunKey, Job] | None:
        has_queue = self._queue.failure is None
        self._backlog.look(now, has_queue)
        states = ("RUNNING",) if has_queue else ("RUNNING", "SUSPENDED", "PENDING")
        # The end is ahead, because the controller's clock may be.
        return self._by_key(
            self._listing.ask(lambda: self._slurm.listed(now - RECENT_S, now + SETTLING_S, states))
        )

    def _by_key(self, jobs: list[Job] | None) -> dict[RunKey, Job] | None:
        return None if jobs is None else {run_key(job): job for job in jobs if self._is_ours(job)}

    def _is_ours(self, job: Job) -> bool:
        """In a federation, Slurm also shows the other clusters' jobs."""
        return job.cluster is None or job.cluster.lower() == self._slurm.cluster.lower()

    def _learn_site(self, now: int) -> None:
        if now - self._site_at > _SITE_EVERY_S:
            site = self._site_pace.ask(self._slurm.site)
            if site is not None:
                self._site, self._site_at = site, now

    def _due_for_sstat(self, sampled: Collection[str], now: int) -> list[RunKey]:
        if self._sstat.resting_s:
            return []
        due = [
            key
            for key, run in self._runs.items()
            if (job := run.queued) is not None
            and run.closed_at is None
            and self._slurm.may_sstat(job)
            and not all(node in sampled for node in job.node_names)
            # Young jobs are asked sooner, so that a page has figures from the start.
            and now - run.sstat_at >= min(_SSTAT_EVERY_S, (job.elapsed_s or 0) / 2)
        ]
        due = sorted(due, key=lambda key: self._runs[key].sstat_at)[:_SSTAT_JOBS_PER_POLL]
        for key in due:
            self._runs[key].sstat_at = now
        return due

    def _fetch_steps(self, running: list[RunKey], now: int) -> dict[RunKey, Job]:
        """Final totals of ended jobs, and the finished steps of those that sstat is about to see."""
        if self._steps.resting_s:
            return {}
        due = [*running, *(key for key, run in self._runs.items() if run.needs_steps(now))]
        # They take turns, so that neither a crowd nor one job with too many steps holds up the others.
        keys = sorted(due, key=lambda key: self._runs[key].asked_at)[: self._fetcher.capacity]
        fetched = self._steps.ask(lambda: self._fetcher.fetch(keys))
        for key in keys:
            self._runs[key].asked_at = now
            if fetched is not None:
                self._runs[key].note_fetched(fetched.get(key), self._backlog.delivered_until)
        return fetched or {}

    def _observations(self, fetched: dict[RunKey, Job], poll: Round) -> dict[RunKey, Job]:
        can_fetch = self._slurm.has_accounting and not (self._listing.failure or self._steps.failure)
        jobs = {}
        for key, run in self._runs.items():
            job = run.observation(fetched.get(key), poll)
            if job is None:
                continue
            if not (job.is_active or run.is_fetched or run.accounted_end):
                # A vanished job is not called UNKNOWN while accounting may yet say how it ended. Nor is the
                # controller's word told on a job whose totals were stored before a restart.
                is_stored = run.told is None and (job.end_time or poll.now) < self.marks.read_until
                if (is_stored and self._slurm.has_accounting) or (can_fetch and not job.has_ended):
                    continue
            jobs[key] = job
        return jobs

    def _move_mark(self, now: int) -> None:
        if self.marks.read_until < now - RECENT_S:  # there is a gap before this poll's listing
            return
        unfetched = (
            run.accounted_end.end_time or now
            for run in self._runs.values()
            if run.accounted_end is not None and not run.is_fetched
        )
        read_until = min((self._backlog.delivered_until - SETTLING_S, *unfetched))
        self.marks.read_until = max(self.marks.read_until, read_until)

    def _add_live_usage(self, jobs: dict[RunKey, Job], running: list[RunKey]) -> None:
        keys = [key for key in running if key in jobs and jobs[key].is_active]
        if keys and (
            live := self._sstat.ask(lambda: self._slurm.with_live_usage([jobs[key] for key in keys]))
        ):
            jobs.update(zip(keys, live, strict=True))
        elif not keys and not self._sstat.resting_s:
            self._sstat.failure = None  # the jobs that it failed for are gone

    def _finished(self, job: Job) -> Job:
        if job.cluster != self._slurm.cluster:
            job = replace(job, cluster=self._slurm.cluster)
        return with_site_facts(job, self._site)
