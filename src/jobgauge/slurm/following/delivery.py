"""What a follower and its destination tell each other, and the limits of it."""

import re
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from typing import Annotated, Protocol

import msgspec

from jobgauge.model.errors import BadInputError
from jobgauge.model.job import Job, is_job_id
from jobgauge.model.submission import MAX_TEXT_LENGTH, SubmittedText
from jobgauge.model.text import quoted
from jobgauge.slurm.following.marks import Marks
from jobgauge.slurm.spelling.values import LATEST_TIME

FOLLOWING_PATH = "/following"
MAX_DELIVERY_BYTES = 8 << 20
MAX_JOBS_PER_DELIVERY = 200
MAX_RUNS_WITH_TEXTS = 10_000
MAX_PROBLEMS, MAX_PROBLEM_LENGTH = 10, 500
MAX_CLOCK_LEAD_S = 600  # MUNGE itself allows 300
_STATE = re.compile(r"[A-Z_]{2,30}")
_SECONDS = ("_time", "_at", "elapsed_s", "suspended_s", "time_limit_s")
_LARGEST_NUMBER = 2**63 - 1
_LARGEST_ID = 2**32 - 1

_Problem = Annotated[str, msgspec.Meta(max_length=MAX_PROBLEM_LENGTH)]


@dataclass(frozen=True)
class ActiveRun:
    """No more of a stored run than a follower needs to notice that it has left the queue."""

    job_id: str
    raw_id: int | None
    submit_time: int | None
    state: str

    def as_job(self) -> Job:
        return Job(
            self.job_id, self.state, 0, verified=True, raw_id=self.raw_id, submit_time=self.submit_time
        )


@dataclass(frozen=True)
class Resumption:
    marks: Marks | None
    active: list[ActiveRun]
    sampled_nodes: list[str]  # those that have an agent


@dataclass(frozen=True)
class Status:
    marks: Marks
    problems: Annotated[tuple[_Problem, ...], msgspec.Meta(max_length=MAX_PROBLEMS)]


@dataclass(frozen=True)
class Delivery:
    jobs: Annotated[tuple[Job, ...], msgspec.Meta(max_length=MAX_JOBS_PER_DELIVERY)] = ()
    status: Status | None = None
    submitted: tuple[SubmittedText, ...] = ()


@dataclass(frozen=True)
class Receipt:
    sampled_nodes: list[str]  # only in answer to a status


class Destination(Protocol):
    """Where one cluster's jobs go. BadInputError is final. After any other JobgaugeError, try again."""

    def resume(self) -> Resumption: ...

    def record(self, jobs: list[Job]) -> None: ...

    def report(self, status: Status) -> Receipt: ...


def decode_delivery(body: bytes, cluster: str, now: int) -> Delivery:
    try:
        delivery = msgspec.json.decode(body, type=Delivery)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise BadInputError(f"the body is not what `jobgauge follow` sends: {error}") from error
    for job in delivery.jobs:
        if flaw := flaw_of(job, cluster):
            raise BadInputError(f"job {quoted(job.job_id)} {flaw}")
    keys = [key for one in delivery.submitted for key in one.runs]
    if len(keys) > MAX_RUNS_WITH_TEXTS or any(len(one.text) > MAX_TEXT_LENGTH for one in delivery.submitted):
        raise BadInputError("the scripts and submit lines are too long, or of too many runs")
    if not all(0 < raw_id <= _LARGEST_ID and 0 <= time <= LATEST_TIME for raw_id, time in keys):
        raise BadInputError("a script or a submit line names no valid run")
    marks = astuple(delivery.status.marks) if delivery.status else ()
    if min(marks, default=0) < 0:
        raise BadInputError("a mark is negative")
    # An observation from the future would overrule every later one.
    if max((*marks, *(job.observed_at for job in delivery.jobs)), default=0) > now + MAX_CLOCK_LEAD_S:
        raise BadInputError(f"the follower's clock is over {MAX_CLOCK_LEAD_S} s ahead of the server's")
    return delivery


def flaw_of(job: Job, cluster: str) -> str | None:
    if not is_job_id(job.job_id) or job.raw_id is None or not 0 < job.raw_id <= _LARGEST_ID:
        return "has no valid id"
    if not _STATE.fullmatch(job.state):
        return "has no valid state"
    if job.cluster != cluster or not job.verified:
        return f"does not come from the Slurm of cluster {cluster}"
    for name, number in _numbers("", msgspec.to_builtins(job)):
        largest = LATEST_TIME if name.endswith(_SECONDS) else _LARGEST_NUMBER
        if not 0 <= number <= largest:
            return f"has {quoted(name)} out of range"
    return None


def _numbers(name: str, value: object) -> Iterator[tuple[str, float]]:
    if isinstance(value, int | float):
        yield name, value
    elif isinstance(value, dict):
        for key, inner in value.items():
            if inner is not None:
                yield from _numbers(key, inner)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _numbers(name, inner)
