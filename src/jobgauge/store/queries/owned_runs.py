"""The runs whose owner may be written to: Slurm itself has named the owner, and they are no examples."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, exists, func, select

from jobgauge.model.run import Run
from jobgauge.store.jobs.run_rows import job_of
from jobgauge.store.queries.facts import flag_fact, text_fact
from jobgauge.store.schema.derived_tables import summaries, summary_findings
from jobgauge.store.schema.people_tables import cancellations, told_runs
from jobgauge.store.schema.run_tables import runs

REPORT, CANCELLED = "report", "cancelled"  # topics, beside the findings' ids
_IS_OWNED = and_(
    ~runs.c.is_example,
    runs.c.user.is_not(None),
    flag_fact("verified"),
    text_fact("recording", "id").is_(None),
)
# An array's requeued tasks have later submit times than the rest. Longer ago, its id was another job's.
_ID_IS_UNIQUE_S = 30 * 24 * 3600

Family = tuple[str | None, int, str]  # a cluster, the id of a job or of its array, and the owner


class Brief(NamedTuple):
    """What a digest needs of a report. The hours are those that were wasted."""

    cpu_efficiency: float | None
    cpu_hours: float
    gpu_hours: float
    memory_gib_hours: float
    findings: list[str]


def running_runs(connection: Connection) -> list[Run]:
    return _runs(connection, runs.c.is_active, runs.c.state == "RUNNING")


def running_with_untold(connection: Connection, findings: Collection[str]) -> set[int]:
    """The runs whose summaries warn of one of these findings, which no channel has been told."""
    found, told = summary_findings.c, told_runs.c
    is_untold = exists().where(
        found.run_id == runs.c.id,
        found.finding.concat("").in_(findings),  # keeps SQLite from walking through all such findings
        found.severity == "warning",
        ~exists().where(told.run_id == found.run_id, told.topic == found.finding),
    )
    return set(connection.scalars(select(runs.c.id).where(runs.c.is_active, is_untold)))


def unreported_families(connection: Connection, channel: str, since: int) -> dict[Family, int]:
    """Those with a run that has ended since then and none that is active, and when each was submitted."""
    other = runs.alias()
    goes_on = exists().where(
        other.c.base_id == runs.c.base_id,
        other.c.is_active.is_(True),  # in this form, SQLite prefers the index of ids
        other.c.cluster.is_not_distinct_from(runs.c.cluster),
        other.c.user == runs.c.user,
    )
    family = (runs.c.cluster, runs.c.base_id, runs.c.user)
    query = select(*family, func.min(runs.c.submit_time)).group_by(*family)
    query = query.where(runs.c.end_time >= since, ~_was_told(channel, REPORT), _IS_OWNED).having(~goes_on)
    rows = connection.execute(query.order_by(func.max(runs.c.end_time), runs.c.base_id))
    return {(cluster, base_id, user): submitted for cluster, base_id, user, submitted in rows}


def unreported_runs(connection: Connection, channel: str, family: Family, submitted: int) -> list[Run]:
    cluster, base_id, user = family
    return _runs(
        connection,
        runs.c.base_id == base_id,
        runs.c.cluster.is_not_distinct_from(cluster),
        runs.c.user.concat("") == user,  # keeps SQLite from walking through all the user's jobs
        runs.c.submit_time + _ID_IS_UNIQUE_S > submitted,
        ~_was_told(channel, REPORT),
    )


def users_with_ended_runs(connection: Connection, start: int, end: int) -> dict[str, int]:
    """With the earliest submission of those runs, which spares the next queries the user's whole history."""
    user = runs.c.user.concat("")  # keeps SQLite from walking through the index of users
    query = select(user.label("owner"), func.min(runs.c.submit_time)).group_by("owner")
    return dict(sorted(connection.execute(query.where(*_ended_in(start, end), _IS_OWNED)).all()))


def ended_runs(connection: Connection, user: str, submitted: int, start: int, end: int) -> list[Run]:
    return _runs(connection, *_own_since(user, submitted), *_ended_in(start, end))


def briefs_of(connection: Connection, user: str, submitted: int, start: int, end: int) -> dict[int, Brief]:
    """By run, where its summary is up to date."""
    chosen = (*_own_since(user, submitted), *_ended_in(start, end), runs.c.stale == 0)
    wasted = (summaries.c[f"wasted_{name}"] for name in ("cpu_hours", "gpu_hours", "memory_gib_hours"))
    query = select(runs.c.id, summaries.c.cpu_efficiency, *(func.coalesce(hours, 0) for hours in wasted))
    rows = connection.execute(query.join_from(runs, summaries).where(*chosen))
    briefs = {run_id: Brief(share, cpu, gpu, memory, []) for run_id, share, cpu, gpu, memory in rows}
    found = select(runs.c.id, summary_findings.c.finding).join_from(runs, summary_findings)
    for run_id, finding in connection.execute(found.where(*chosen)):
        briefs[run_id].findings.append(finding)
    return briefs


def untold_cancellations(connection: Connection, channel: str, since: int) -> list[Run]:
    done = select(cancellations.c.run_id).where(
        cancellations.c.state == "cancelled", cancellations.c.time >= since
    )
    return _runs(connection, runs.c.id.in_(done), ~_was_told(channel, CANCELLED))


def _own_since(user: str, submitted: int) -> tuple[ColumnElement[bool], ...]:
    return runs.c.user == user, runs.c.submit_time >= submitted


def _ended_in(start: int, end: int) -> tuple[ColumnElement[bool], ...]:
    return runs.c.end_time >= start, runs.c.end_time < end, runs.c.start_time.is_not(None)


def _was_told(channel: str, topic: str) -> ColumnElement[bool]:
    told = told_runs.c
    return exists().where(told.run_id == runs.c.id, told.channel == channel, told.topic == topic)


def _runs(connection: Connection, *conditions: ColumnElement[bool]) -> list[Run]:
    """Oldest first, and without their history."""
    rows = connection.execute(select(runs.c.id, runs.c.facts).where(*conditions, _IS_OWNED))
    return [Run(job := job_of(facts), (job,), run_id) for run_id, facts in sorted(rows)]
