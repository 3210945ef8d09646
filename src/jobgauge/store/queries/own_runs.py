"""How one user's runs stand, for the page of their jobs."""

from typing import NamedTuple

from sqlalchemy import Connection, exists, func, or_, select

from jobgauge.store.access import Identity, visible_to
from jobgauge.store.queries.job_filters import unindexed
from jobgauge.store.schema.derived_tables import summaries, summary_findings
from jobgauge.store.schema.run_tables import runs


class Standing(NamedTuple):
    state: str
    verdict_level: str | None
    has_findings: bool
    is_measured: bool
    runs: int


def count_standings(connection: Connection, viewer: Identity, user: str, since: int) -> list[Standing]:
    """Of those that are active or have ended since then, which are fewer than a busy user's of all time."""
    has_findings = exists().where(summary_findings.c.run_id == runs.c.id).label("has_findings")
    groups = runs.c.state, summaries.c.verdict_level, has_findings, summaries.c.cpu_efficiency.is_not(None)
    query = select(*groups, func.count()).select_from(runs.outerjoin(summaries)).group_by(*groups)
    is_own = unindexed((runs.c.user == user) & visible_to(viewer))
    query = query.where(or_(runs.c.is_active, runs.c.end_time >= since), is_own)
    return [Standing(*row) for row in connection.execute(query)]


def ended_outcomes(
    connection: Connection, viewer: Identity, user: str, since: int, limit: int
) -> list[tuple[int, int, str]]:
    """The id, the end and the outcome of the latest that were submitted since then."""
    query = select(runs.c.id, runs.c.end_time, summaries.c.outcome).select_from(runs.join(summaries))
    is_ended = runs.c.end_time.is_not(None) & ~runs.c.is_active & ~runs.c.is_example
    query = query.where(
        runs.c.user == user, runs.c.submit_time >= since, unindexed(is_ended & visible_to(viewer))
    )
    rows = connection.execute(query.order_by(runs.c.submit_time.desc()).limit(limit))
    return [(row.id, row.end_time, row.outcome) for row in rows]
