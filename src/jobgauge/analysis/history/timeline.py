"""The states that a run went through."""

from dataclasses import dataclass
from itertools import groupby

from jobgauge.model.job import UNDATED
from jobgauge.model.run import Run


@dataclass(frozen=True)
class StateChange:
    time: int
    state: str
    reason: str | None = None


def timeline_of(run: Run) -> list[StateChange]:
    """Slurm's own times where it has them. Between them, the time at which a change was first seen."""
    job = run.job
    waiting: list[StateChange] = []
    if job.submit_time is not None:
        # A snapshot is dated when it arrives, which may be just after the wait was over.
        over = job.start_time or job.end_time or job.observed_at
        seen = [snapshot for snapshot in run.snapshots if snapshot.state == "PENDING" and snapshot.reason]
        waiting = [StateChange(job.submit_time, "PENDING", seen[0].reason if seen else None)]
        waiting += [
            StateChange(min(snapshot.observed_at, over), "PENDING", snapshot.reason)
            for snapshot in seen[1:]
            if snapshot.observed_at != UNDATED
        ]
    running: list[StateChange] = []
    if job.start_time is not None:
        running = [StateChange(job.start_time, "RUNNING")]
        running += [
            StateChange(snapshot.observed_at, snapshot.state)
            for snapshot in run.snapshots
            if snapshot.state in ("RUNNING", "SUSPENDED", "STOPPED")
            and job.start_time <= snapshot.observed_at <= (job.end_time or snapshot.observed_at)
        ]
    # When saved output was observed is a guess from the times in it, and dates no end.
    ended_at = job.end_time or (job.observed_at if job.verified else UNDATED)
    has_ended = job.has_ended or (job.verified and not job.is_active)
    ending = [StateChange(ended_at, job.state)] if has_ended and ended_at != UNDATED else []
    same = groupby((*waiting, *running, *ending), key=lambda change: (change.state, change.reason))
    return [next(changes) for _, changes in same]
