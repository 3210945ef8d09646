"""A job as a row of the table of runs."""

import time
from operator import attrgetter
from typing import Any

import msgspec

from jobgauge.model.hours import DAY_S
from jobgauge.model.job import Job

Row = dict[str, Any]

_DECODER = msgspec.json.Decoder(Job)
_COLUMNS = (
    *("cluster", "job_id", "raw_id", "name", "user", "account", "qos", "partition", "state", "is_active"),
    *("start_time", "end_time", "nodes", "cpus", "gpus", "memory_bytes", "elapsed_s"),
)
_columns_of = attrgetter(*_COLUMNS)

_LONGEST_RUN_S = 30 * DAY_S  # assumed for the rest of a running job that has no shorter limit


def row_of(job: Job) -> Row:
    row = dict(zip(_COLUMNS, _columns_of(job), strict=True))
    row["base_id"] = job.base_id or 0
    row["submit_time"] = submit_time_of(job)
    row["facts"] = facts_of(job)
    return row


def submit_time_of(job: Job) -> int:
    """Or the earliest time that is known."""
    return job.submit_time or job.start_time or job.observed_at


def facts_of(job: Job) -> str:
    """Without what is unknown, which is half of a typical record."""
    facts = _known(job)
    facts["steps"] = list(map(_known, job.steps))
    if job.request:
        facts["request"] = _known(job.request)
    return msgspec.json.encode(facts).decode()


def job_of(facts: str) -> Job:
    return _DECODER.decode(facts)


def _known(record: object) -> dict[str, Any]:
    return {name: value for name, value in vars(record).items() if value is not None}


def latest_end(job: Job) -> int:
    """A running job may never be heard of again, as one from a saved file."""
    now = int(time.time())
    if job.is_active:
        return min(job.observed_at, now) + min(job.time_limit_s or _LONGEST_RUN_S, _LONGEST_RUN_S)
    return min(job.end_time or job.observed_at, now)
