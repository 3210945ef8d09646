"""The follower's part in cancelling: it checks the server's order against Slurm, and carries it out."""

import logging
import time
from dataclasses import dataclass, fields
from typing import Annotated, Literal, Protocol

import msgspec

from jobgauge.model.errors import JobgaugeError
from jobgauge.model.job import Job
from jobgauge.model.text import printable
from jobgauge.slurm.asking.commands import SlurmError
from jobgauge.slurm.asking.live import Slurm

log = logging.getLogger(__name__)

CANCELLING_PATH = "/cancelling"
_LONGEST_REASON = 500
_ORDER_LIFETIME_S = 30  # after that, the samples behind it are no longer fresh


@dataclass(frozen=True)
class RunIdentity:
    """What must not have changed. Account, partition and QOS decide on exemptions."""

    job_id: str
    raw_id: int | None
    user: str | None
    start_time: int | None
    gpus: int | None
    node_names: tuple[str, ...]
    account: str | None
    partition: str | None
    qos: str | None


@dataclass(frozen=True)
class CancelOrder:
    run_id: int
    run: RunIdentity


@dataclass(frozen=True)
class CancelOutcome:
    run_id: Annotated[int, msgspec.Meta(ge=0, le=2**62)]
    state: Literal["cancelled", "spared", "failed", "warned"]  # the last: nothing was done, so ask again
    reason: Annotated[str, msgspec.Meta(max_length=_LONGEST_REASON)]


class Orders(Protocol):
    def next_order(self) -> CancelOrder | None: ...

    def tell_outcome(self, outcome: CancelOutcome) -> None: ...


def identity_of(job: Job) -> RunIdentity:
    return RunIdentity(*(getattr(job, one.name) for one in fields(RunIdentity)))


class Canceller:
    def __init__(self, slurm: Slurm, orders: Orders) -> None:
        self._slurm, self._orders = slurm, orders
        self._untold: CancelOutcome | None = None
        self._problem: str | None = None

    def take_turn(self) -> None:
        """At most one job. No failure here stops the following."""
        try:
            self._tell()
            deadline = time.monotonic() + _ORDER_LIFETIME_S
            if order := self._orders.next_order():
                self._untold = outcome = self._carry_out(order, deadline)
                state = "left running for now" if outcome.state == "warned" else outcome.state
                log.warning(
                    "%s", printable(f"job {order.run.job_id} of {order.run.user}: {state}: {outcome.reason}")
                )
                self._tell()
            self._problem = None
        except JobgaugeError as error:
            if str(error) != self._problem:
                log.warning("cannot cancel idle jobs: %s", printable(str(error)))
            self._problem = str(error)

    def _tell(self) -> None:
        if self._untold:
            self._orders.tell_outcome(self._untold)
            self._untold = None

    def _carry_out(self, order: CancelOrder, deadline: float) -> CancelOutcome:
        try:
            job = self._running(order.run)
        except SlurmError as error:
            return CancelOutcome(order.run_id, "warned", str(error)[:_LONGEST_REASON])
        if job is None:
            return CancelOutcome(order.run_id, "spared", "it was no longer running")
        if change := _change(order.run, job):
            return CancelOutcome(order.run_id, "spared", change)
        if time.monotonic() > deadline:
            return CancelOutcome(order.run_id, "warned", "the server or Slurm was too slow")
        try:
            self._slurm.cancel(job)
        except SlurmError as error:
            return CancelOutcome(order.run_id, "failed", str(error)[:_LONGEST_REASON])
        try:
            # With its filters, scancel also exits with 0 when it has done nothing.
            if self._running(order.run):
                return CancelOutcome(order.run_id, "failed", "it still ran after scancel")
        except SlurmError:
            return CancelOutcome(
                order.run_id, "cancelled", "scancel succeeded, but squeue did not confirm it"
            )
        return CancelOutcome(order.run_id, "cancelled", "its GPUs stayed idle")

    def _running(self, run: RunIdentity) -> Job | None:
        queue = self._slurm.queue(run.raw_id)
        return next((job for job in queue if job.raw_id == run.raw_id and job.state == "RUNNING"), None)


def _change(warned: RunIdentity, job: Job) -> str | None:
    if job.user is None or job.uid is None or job.start_time is None:
        return "Slurm does not give its owner and its start"
    if job.suspended_s:
        return "it has been suspended"
    now = identity_of(job)
    changed = [one.name for one in fields(now) if getattr(now, one.name) != getattr(warned, one.name)]
    return f"Slurm gives another {' and '.join(changed)}" if changed else None
