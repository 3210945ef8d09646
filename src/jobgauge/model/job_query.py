"""Which runs a list shows, and in what order. `store/queries/job_filters.py` says the same in SQL."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from jobgauge.model.errors import BadInputError
from jobgauge.model.job import UNKNOWN_STATE, Job, base_id
from jobgauge.model.job_row import COLUMNS, JobRow
from jobgauge.model.moments import parse_moment
from jobgauge.model.state_codes import STATE_CODES
from jobgauge.model.text import quoted

MAX_JOB_IDS = 1000
MAX_NAMES = 100
_HEADINGS = {
    "job": "job_id",
    "started": "start_time",
    "elapsed": "elapsed_s",
    "mem": "memory_bytes",
    "cpu": "cpu_efficiency",
    "memory": "memory_efficiency",
    "gpu": "gpu_efficiency",
    "time": "time_efficiency",
}
# Slurm's lists treat quotes specially, and read -1 as "all".
_NAME = re.compile(r"""(?!-)[^'"\\,]{1,255}""")
_LEADING_NUMBER = re.compile(r"\d{1,10}(?=_|\+.|$)", re.ASCII)


class Comparison(NamedTuple):
    column: str
    operator: str
    value: float | str


@dataclass(frozen=True)
class JobQuery:
    """An empty filter lets every run pass."""

    job_ids: tuple[str, ...] = ()
    users: tuple[str, ...] = ()
    accounts: tuple[str, ...] = ()
    partitions: tuple[str, ...] = ()
    states: tuple[str, ...] = ()
    cluster: str | None = None
    since: int | None = None
    until: int | None = None
    sort: str | None = None  # one of COLUMNS. Without it, the latest submitted comes first
    descending: bool = False
    # Only a store applies these, and the further sorts of `job_refinements.py`.
    search: str = ""  # a job id, a user, or a part of a job's name
    findings: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()  # NAME or TYPE:NAME
    apps: tuple[str, ...] = ()
    nodes: tuple[str, ...] = ()
    comparisons: tuple[Comparison, ...] = ()

    def matches(self, job: Job) -> bool:
        """A run is in the period if it waited or ran at any moment of it."""
        submitted = job.submit_time or job.start_time or job.observed_at
        return (
            (not self.job_ids or not self._ids.isdisjoint((job.job_id, str(job.raw_id), str(job.base_id))))
            and (not self.users or job.user in self.users)
            and (not self.accounts or job.account in self.accounts)
            # A job that waits may name several.
            and (
                not self.partitions
                or any(name in self.partitions for name in (job.partition or "").split(","))
            )
            and (not self.states or job.state in self.states)
            and self.cluster in (None, job.cluster)
            and (
                self.since is None
                or (job.end_time or job.start_time or submitted) >= self.since
                or job.is_active
            )
            and (self.until is None or submitted <= self.until)
        )

    def ordered(self, rows: Iterable[JobRow]) -> list[JobRow]:
        """Unknown values come last. Among equals the highest job comes first, with its tasks in order."""
        listed = sorted(rows, key=_among_equals)
        if self.sort is None:
            return sorted(listed, key=lambda row: -(row.submit_time or row.start_time or 0))
        value_of = _id_in_order if self.sort == "job_id" else COLUMNS[self.sort]
        known = [row for row in listed if value_of(row) is not None]
        known.sort(key=value_of, reverse=self.descending)
        return known + [row for row in listed if value_of(row) is None]

    @cached_property
    def _ids(self) -> frozenset[str]:
        return frozenset(self.job_ids)


def parse_query(
    job_ids: Sequence[str] | None,
    users: Sequence[str] | None,
    accounts: Sequence[str] | None,
    partitions: Sequence[str] | None,
    states: Sequence[str] | None,
    cluster: str | None,
    since: str | None,
    until: str | None,
    sort: str | None,
    now: int,
) -> JobQuery:
    """Each item of a sequence may be a list with commas. Raises BadInputError."""
    named_accounts = _names(accounts, "account")
    query = JobQuery(
        job_ids=_job_ids(job_ids or ()),
        users=_names(users, "user"),
        # Slurm keeps accounts in lower case, however they were typed.
        accounts=tuple(dict.fromkeys((*named_accounts, *map(str.lower, named_accounts)))),
        partitions=_names(partitions, "partition"),
        states=tuple(map(_state, _items(states, "state"))),
        cluster=None if cluster is None else _name(cluster, "cluster"),
        since=None if since is None else parse_moment(since, now),
        until=None if until is None else parse_moment(until, now),
        sort=None if sort is None else _column(sort.removeprefix("-")),
        descending=sort is not None and sort.startswith("-"),
    )
    if query.since is not None and query.until is not None and query.since > query.until:
        raise BadInputError(f"the period ends before it begins: since {since}, until {until}")
    return query


def _job_ids(texts: Sequence[str]) -> tuple[str, ...]:
    # A range of tasks has commas of its own.
    ids = [part.strip() for text in texts for part in ([text] if "[" in text else text.split(","))]
    if len(ids) > MAX_JOB_IDS:
        raise BadInputError(f"at most {MAX_JOB_IDS} job ids can be listed at once")
    return tuple(dict.fromkeys(str(base_id(job_id)) + job_id.lstrip("0123456789") for job_id in ids))


def _items(texts: Sequence[str] | None, kind: str) -> list[str]:
    items = [item.strip() for text in texts or () for item in text.split(",")]
    if len(items) > MAX_NAMES:
        raise BadInputError(f"at most {MAX_NAMES} {kind}s can be named at once")
    return list(dict.fromkeys(items))


def _names(texts: Sequence[str] | None, kind: str) -> tuple[str, ...]:
    return tuple(_name(item, kind) for item in _items(texts, kind))


def _name(text: str, kind: str) -> str:
    if not (_NAME.fullmatch(text) and text.isprintable()):
        raise BadInputError(f"{quoted(text)} is not the name of any {kind}")
    return text


def _state(text: str) -> str:
    state = STATE_CODES.get(text.upper(), text.upper())
    if state != UNKNOWN_STATE and state not in STATE_CODES.values():
        raise BadInputError(f"{quoted(text)} is not a state such as RUNNING, FAILED, PD or OOM")
    return state


def column_named(text: str) -> str:
    return _HEADINGS.get(text.lower(), text.lower())


def _column(text: str) -> str:
    column = column_named(text)
    if column not in COLUMNS:
        raise BadInputError(
            f"cannot sort by {quoted(text)}: name a heading, such as cpu, or a column of the CSV"
        )
    return column


def _id_in_order(row: JobRow) -> tuple[int, int, str]:
    """The length puts 7_9 before 7_10."""
    number = _LEADING_NUMBER.match(row.job_id)
    return int(number[0]) if number else 0, len(row.job_id), row.job_id


def _among_equals(row: JobRow) -> tuple[int, int, str, int, int]:
    number, length, job_id = _id_in_order(row)
    return -number, length, job_id, -(row.submit_time or 0), -(row.run_id or 0)
