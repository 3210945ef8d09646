"""Runs whose start and stop a Slurm adapter reports. Where the follower knows them too, its facts win."""

from dataclasses import replace

from sqlalchemy import Connection, Integer, bindparam, func, select, update

from jobgauge.model.errors import BadInputError, JobgaugeError
from jobgauge.model.job import UNKNOWN_STATE, Job
from jobgauge.model.run import match_run
from jobgauge.store.database import Database
from jobgauge.store.jobs.forgotten import Forgotten
from jobgauge.store.jobs.run_rows import job_of, row_of
from jobgauge.store.jobs.runs import record_run
from jobgauge.store.queries.facts import flag_fact, text_fact
from jobgauge.store.schema.run_tables import runs

# Not an example, and not one command that `jobgauge run` measured.
IS_JOB = ~runs.c.is_example & text_fact("recording", "id").is_(None)
_ELAPSED = bindparam("now", type_=Integer) - runs.c.start_time
# A long job is renewed less often: its run time is right to a hundredth.
_DUE = select(runs.c.id, runs.c.facts).where(
    runs.c.is_active,
    runs.c.state == "RUNNING",
    func.coalesce(runs.c.elapsed_s, 0) < _ELAPSED * 0.99,
    ~flag_fact("verified"),
    ~flag_fact("cockpit", "is_archived"),
)
# Not where it has been stopped meanwhile.
_ADVANCE = (
    update(runs)
    .where(runs.c.id == bindparam("run"), runs.c.facts == bindparam("before"))
    .values(stale=runs.c.stale + 1)
)


class NoChangeError(JobgaugeError):
    """The report repeats an earlier one, or names a job that is not there."""


def runs_named(
    connection: Connection, raw_id: int, cluster: str | None, start_time: int | None = None
) -> dict[int, Job]:
    """By run id, the latest start first."""
    query = select(runs.c.id, runs.c.facts).where(runs.c.raw_id == raw_id, IS_JOB)
    if cluster:
        query = query.where(runs.c.cluster == cluster)
    if start_time:
        query = query.where(runs.c.start_time == start_time)
    rows = connection.execute(query.order_by(runs.c.start_time.desc().nulls_last(), runs.c.id.desc()))
    return {run_id: job_of(facts) for run_id, facts in rows}


def start_run(connection: Connection, job: Job, now: int) -> int:
    if Forgotten(connection).has_job(job):
        raise NoChangeError(f"job {job.raw_id} on {job.cluster} was removed with its user's data")
    known = runs_named(connection, job.raw_id or 0, job.cluster)
    jobs = list(known.values())
    if (same := match_run(jobs, job)) is not None and jobs[same].cockpit is not None:
        raise NoChangeError(f"job {job.raw_id} on {job.cluster} was already started at this time")
    run_id = record_run(connection, _running_at(job, now))
    for other_id, other in known.items():
        is_earlier = (other.start_time or 0) < (job.start_time or 0)
        if other_id != run_id and other.is_active and not other.verified and is_earlier:
            _overwrite(connection, other_id, _superseded(other, job))
    return run_id


def stop_run(connection: Connection, known: dict[int, Job], state: str, stop_time: int) -> int:
    """A stop names no start, so it means the latest of the runs that had started by then."""
    started = {run_id: job for run_id, job in known.items() if job.start_time and job.start_time <= stop_time}
    if not started:
        for run_id, job in known.items():
            if job.is_active and job.start_time is None:
                return run_id  # the follower has yet to see it start, and will see it end
        raise BadInputError(f"`stopTime` {stop_time} is before the job's start; nothing was stored")
    run_id, job = next(iter(started.items()))
    if job.has_ended:
        raise NoChangeError(f"job {job.raw_id} on {job.cluster} has already been stopped")
    # It keeps its authority and its time of observation, so the follower's word on its end replaces this.
    observed_at = job.observed_at if job.verified else stop_time
    return record_run(connection, replace(_ended(job, state, stop_time), observed_at=observed_at))


def advance_running(database: Database, now: int) -> None:
    """An adapter says nothing between start and stop, so the run time is counted here."""
    with database.read() as connection:
        rows = connection.execute(_DUE, {"now": now}).all()
    changes = [
        {"run": run_id, "before": facts, **row_of(_running_at(job_of(facts), now))} for run_id, facts in rows
    ]
    if changes:
        with database.write() as connection:
            connection.execute(_ADVANCE, changes)


def _running_at(job: Job, now: int) -> Job:
    start = job.start_time or now
    return replace(job, observed_at=max(start, now), elapsed_s=max(0, now - start))


def _ended(job: Job, state: str, end_time: int) -> Job:
    elapsed_s = max(0, end_time - (job.start_time or end_time) - (job.suspended_s or 0))
    return replace(job, state=state, reason=None, end_time=end_time, elapsed_s=elapsed_s)


def _superseded(job: Job, next_run: Job) -> Job:
    """Its stop never came. Slurm dates a requeued job's submission to the end of its last run."""
    requeued_at = next_run.submit_time or 0
    if requeued_at > (job.start_time or 0) and next_run.user == job.user:
        return replace(_ended(job, "REQUEUED", requeued_at), observed_at=requeued_at)
    last_seen = min(job.observed_at, next_run.start_time or job.observed_at)
    return replace(job, state=UNKNOWN_STATE, elapsed_s=None, observed_at=last_seen)


def _overwrite(connection: Connection, run_id: int, job: Job) -> None:
    change = update(runs).where(runs.c.id == run_id).values(stale=runs.c.stale + 1)
    connection.execute(change, row_of(job) | {"refresh_after": 0})
