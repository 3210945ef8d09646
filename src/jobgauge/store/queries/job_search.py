"""The runs that match a JobQuery, as rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, Select, func, select

from jobgauge.model.job import Job
from jobgauge.model.job_query import JobQuery
from jobgauge.model.job_row import USAGE_COLUMNS, JobRow, RowFinding, RowUsage, job_row
from jobgauge.store.access import Identity, visible_to
from jobgauge.store.jobs.run_rows import job_of
from jobgauge.store.queries.job_filters import LACKS_SUMMARY, filters_of, unindexed
from jobgauge.store.schema.derived_tables import RESOURCES, summaries, summary_findings
from jobgauge.store.schema.run_tables import IS_STALE, runs

RUNS_AT_ONCE = 1000
_FINDINGS = (
    select(func.aggregate_strings(summary_findings.c.finding + " " + summary_findings.c.severity, ","))
    .where(summary_findings.c.run_id == runs.c.id)
    .scalar_subquery()
)


@dataclass(frozen=True)
class Unsummarised:
    run_id: int
    job: Job


@dataclass(frozen=True)
class ActiveRun:
    run_id: int
    job: Job
    findings: list[str]  # as of its latest summary


def read_rows(
    connection: Connection, viewer: Identity, run_ids: Sequence[int]
) -> Iterator[JobRow | Unsummarised]:
    """In the order of the ids."""
    figures = [*RESOURCES.values(), *(summaries.c[name] for name in USAGE_COLUMNS)]
    columns = (runs.c.id, runs.c.facts, LACKS_SUMMARY.label("lacks"), _FINDINGS.label("findings"), *figures)
    statement = select(*columns).select_from(runs.outerjoin(summaries)).where(unindexed(visible_to(viewer)))
    for start in range(0, len(run_ids), RUNS_AT_ONCE):
        some = run_ids[start : start + RUNS_AT_ONCE]
        found = {row.id: row for row in connection.execute(statement.where(runs.c.id.in_(some)))}
        for row in filter(None, map(found.get, some)):
            job = job_of(row.facts)
            yield Unsummarised(row.id, job) if row.lacks else _row(job, row)


def count_rows(connection: Connection, viewer: Identity, query: JobQuery) -> int:
    count: int = connection.execute(matching(viewer, query, [func.count()])).scalar_one()
    return count


def count_unsummarised(connection: Connection, viewer: Identity, query: JobQuery, at_most: int) -> int:
    found = _unsummarised(viewer, query, [runs.c.id]).limit(at_most)
    return connection.execute(select(func.count()).select_from(found.subquery())).scalar_one()


def find_unsummarised(connection: Connection, viewer: Identity, query: JobQuery) -> Iterator[Unsummarised]:
    statement = _unsummarised(viewer, query, [runs.c.id, runs.c.facts])
    return (Unsummarised(row.id, job_of(row.facts)) for row in connection.execute(statement))


def find_active(
    connection: Connection, viewer: Identity, query: JobQuery, limit: int | None
) -> list[ActiveRun]:
    statement = matching(viewer, query, [runs.c.id, runs.c.facts, _FINDINGS]).where(runs.c.is_active)
    return [
        ActiveRun(run_id, job_of(facts), [one.split()[0] for one in findings.split(",")] if findings else [])
        for run_id, facts, findings in connection.execute(statement.limit(limit))
    ]


def matching(viewer: Identity, query: JobQuery, columns: Sequence[Any]) -> Select[*tuple[Any, ...]]:
    conditions = (one.condition for one in filters_of(viewer, query))
    return select(*columns).select_from(runs.outerjoin(summaries)).where(*conditions)


def _unsummarised(viewer: Identity, query: JobQuery, columns: Sequence[Any]) -> Select[*tuple[Any, ...]]:
    """By the index of stale runs, which is nearly always the shortest."""
    conditions = (unindexed(one.condition) for one in filters_of(viewer, query))
    return select(*columns).select_from(runs.outerjoin(summaries)).where(IS_STALE, LACKS_SUMMARY, *conditions)


def _row(job: Job, row: Row[*tuple[Any, ...]]) -> JobRow:
    low, high = row.memory_at_least_bytes, row.memory_at_most_bytes
    usage = RowUsage(
        cpu_seconds=row.cpu_seconds,
        cpu_efficiency=row.cpu_efficiency,
        memory_peak_bytes=row.memory_peak_bytes,
        memory_peak_range_bytes=None if low is None else (low, high),
        memory_efficiency=row.memory_efficiency,
        gpu_efficiency=row.gpu_efficiency,
        gpu_is_upper_bound=row.gpu_is_upper_bound,
        time_efficiency=row.time_efficiency,
    )
    findings = sorted(row.findings.split(",")) if row.findings else []
    listed = job_row(job, usage, [RowFinding(*finding.split()) for finding in findings], row.id)
    vars(listed).update((name, getattr(row, name)) for name in RESOURCES)
    return listed
