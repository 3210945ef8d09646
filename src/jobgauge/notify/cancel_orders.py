"""The server's part in cancelling: which warned job is due. Only a follower acts on that."""

import logging

from sqlalchemy import Connection

from jobgauge.model.run import Run
from jobgauge.notify.context import Context
from jobgauge.notify.idle_window import Doubt, doubt_of
from jobgauge.notify.running_jobs import WITH_IDLE_GPUS
from jobgauge.slurm.following.cancelling import CancelOrder, CancelOutcome, identity_of
from jobgauge.store.access import Identity
from jobgauge.store.errors import ShardError, StoreError
from jobgauge.store.people.cancellations import (
    Cancellation,
    State,
    count_cancelled,
    due_cancellations,
    move_cancellation,
)
from jobgauge.store.store import Store

log = logging.getLogger(__name__)

_HOUR_S = 3600
_LAPSE_S = 24 * _HOUR_S
# The follower waits meanwhile, so a job that is held is looked at ever more seldom, and few at a time.
_LONGEST_PAUSE_S, _LOOKS_PER_TURN = 600, 20
_CAPPED = Doubt("the cap of cancels_per_hour is reached")


def next_order(context: Context, cluster: str, now: int) -> CancelOrder | None:
    """It is logged, and counts towards the cap, before anyone acts on it. It is given only once."""
    settings, database = context.settings, context.store.database
    if not settings.cancel_idle_gpus:
        return None

    def is_capped(connection: Connection) -> bool:
        return count_cancelled(connection, now - _HOUR_S) >= settings.cancels_per_hour

    with database.read() as connection:
        due, was_capped = due_cancellations(connection, cluster, now), is_capped(connection)
    rested = [case for case in due if now - case.time >= min(_LONGEST_PAUSE_S, (now - case.due_at) // 4)]
    for case in sorted(rested, key=lambda case: case.time)[:_LOOKS_PER_TURN]:
        run = context.store.runs.get(Identity("admin"), case.run_id)
        doubt = _doubt(context, case, run, now, was_capped)
        with database.write() as connection:
            doubt = doubt or (
                _CAPPED if is_capped(connection) else None
            )  # another cluster's may have come between
            state: State = "cancelling" if doubt is None else "spared" if doubt.is_final else "warned"
            reason = doubt.reason if doubt else "the follower has not said how it went"
            has_moved = move_cancellation(connection, cluster, case.run_id, ("warned", state), reason, now)
        if run and has_moved and not doubt:
            return CancelOrder(case.run_id, identity_of(run.job))
    return None


def record_outcome(store: Store, cluster: str, outcome: CancelOutcome, now: int) -> None:
    with store.database.write() as connection:
        move_cancellation(
            connection, cluster, outcome.run_id, ("cancelling", outcome.state), outcome.reason, now
        )


def _doubt(context: Context, case: Cancellation, run: Run | None, now: int, is_capped: bool) -> Doubt | None:
    if run is None or run.job.state != "RUNNING":
        return Doubt("it was no longer running", is_final=True)
    if run.job.user != case.user:
        return Doubt("it has another owner than the one who was warned", is_final=True)
    if context.settings.exempts(run.job):
        return Doubt("it is exempt", is_final=True)
    due_at = max(case.due_at, case.warned_at + context.settings.cancel_grace)
    if now > due_at + _LAPSE_S:
        return Doubt(f"the warning lapsed: {case.reason or 'no follower asked'}", is_final=True)
    if is_capped:
        return _CAPPED
    try:
        if doubt := doubt_of(context.store, run.job, now, (case.warned_at, due_at)):
            return doubt
        found = [finding.id for finding in context.report(run).findings]
    except ShardError as error:
        return Doubt(f"its samples lie on {error.shard}, which is down")
    except StoreError:
        raise
    except Exception:  # one job must not stop the follower
        log.exception("cannot judge job %s", run.job.job_id)
        return Doubt("it could not be judged", is_final=True)
    return None if WITH_IDLE_GPUS.intersection(found) else Doubt("its report no longer finds its GPUs idle")
