"""The runs that bear on another's suggestion: the tasks of its array, and earlier runs of the same job."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, case, or_, select

from jobgauge.model.job import Job
from jobgauge.store.access import Identity, visible_to
from jobgauge.store.database import Database
from jobgauge.store.jobs.run_rows import job_of
from jobgauge.store.schema.derived_tables import summaries
from jobgauge.store.schema.run_tables import runs

_IS_TASK = runs.c.job_id.contains("_", autoescape=True)
# A running job is always a little ahead of its summary.
_OUTCOME = case((or_(runs.c.stale == 0, runs.c.is_active), summaries.c.outcome))


class RelatedRun(NamedTuple):
    run_id: int
    job_id: str
    state: str
    outcome: str | None  # None until its summary is made, or made again


class SameJob(NamedTuple):
    cluster: str | None
    user: str
    name: str
    partition: str | None
    is_array: bool
    nodes: int | None
    cpus: tuple[int, int] | None  # the fewest and the most
    submit_times: tuple[int, int]


def tasks_of(database: Database, viewer: Identity, array: int, limit: int) -> list[RelatedRun]:
    return _select(database, viewer, and_(runs.c.base_id == array, _IS_TASK), limit)


def earlier_runs(database: Database, viewer: Identity, same: SameJob, limit: int) -> list[RelatedRun]:
    """The latest that have run and ended."""
    conditions = and_(
        runs.c.user == same.user,
        runs.c.name == same.name,
        runs.c.submit_time.between(*same.submit_times),
        runs.c.cluster == same.cluster,
        runs.c.partition == same.partition,
        _IS_TASK if same.is_array else ~_IS_TASK,
        or_(runs.c.nodes.is_(None), runs.c.nodes == same.nodes),
        runs.c.cpus.between(*same.cpus) if same.cpus else runs.c.cpus.is_(None),
        or_(runs.c.start_time.is_not(None), runs.c.elapsed_s > 0),
        ~runs.c.is_active,
        ~runs.c.is_example,
    )
    return _select(database, viewer, conditions, limit)


def jobs_of(database: Database, viewer: Identity, run_ids: Collection[int]) -> dict[int, Job]:
    query = select(runs.c.id, runs.c.facts).where(visible_to(viewer), runs.c.id.in_(run_ids))
    with database.read() as connection:
        return {run_id: job_of(facts) for run_id, facts in connection.execute(query)}


def _select(database: Database, viewer: Identity, which: ColumnElement[bool], limit: int) -> list[RelatedRun]:
    """The latest of them, oldest first."""
    query = select(runs.c.id, runs.c.job_id, runs.c.state, _OUTCOME).select_from(runs.outerjoin(summaries))
    query = query.where(visible_to(viewer), which).order_by(runs.c.submit_time.desc(), runs.c.id.desc())
    with database.read() as connection:
        return [RelatedRun(*row) for row in connection.execute(query.limit(limit))][::-1]
