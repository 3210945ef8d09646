"""What is too recent for the daily totals: the queue, and the waste of the last hours."""

from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, case, exists, func, select, true

from jobgauge.model.waste import WASTED
from jobgauge.store.daily.counting import EFFICIENCIES
from jobgauge.store.daily.reading import Selection
from jobgauge.store.queries.waste_totals import share_within
from jobgauge.store.schema.derived_tables import RESOURCES, summaries, summary_findings
from jobgauge.store.schema.people_tables import notices, told_runs
from jobgauge.store.schema.run_tables import runs

_Rows = Sequence[Row[*tuple[Any, ...]]]
_END_OF_TIME = 2**40


def running_runs(connection: Connection, selection: Selection) -> _Rows:
    """Rows of an id, the CPUs, GPUs and bytes given, and the share of each that was used so far."""
    query = select(runs.c.id, *RESOURCES.values(), *EFFICIENCIES.values()).outerjoin(summaries)
    return connection.execute(query.where(*_in_state("RUNNING", selection))).all()


def pending_by_partition(connection: Connection, selection: Selection) -> _Rows:
    """Rows of a partition, its pending jobs, and the earliest submit time."""
    query = select(runs.c.partition, func.count(), func.min(runs.c.submit_time))
    return connection.execute(query.where(*_in_state("PENDING", selection)).group_by(runs.c.partition)).all()


def _in_state(state: str, selection: Selection) -> list[ColumnElement[bool]]:
    return [runs.c.is_active == true(), (runs.c.state == state).is_(True), selection.as_check]


def costliest_warned(
    connection: Connection, selection: Selection, since: int, weigh: Callable[..., Any], limit: int
) -> _Rows:
    """Runs with a warning, summed by owner and name. Each row describes the costliest run of its group."""
    share = share_within(since, _END_OF_TIME)
    wasted = {resource: func.coalesce(summaries.c[name], 0) * share for resource, name in WASTED.items()}
    cost, group = weigh(*wasted.values()), runs.c["cluster", "user", "name"]
    is_warned = exists().where(
        summary_findings.c.run_id == runs.c.id, summary_findings.c.severity == "warning"
    )
    sums = {**wasted, "cost": cost, "jobs": 1, "running": case((runs.c.is_active, 1), else_=0)}
    ranked = (
        select(
            runs.c.id,
            func.row_number().over(partition_by=group, order_by=(cost.desc(), runs.c.id)).label("place"),
            *(func.sum(figure).over(partition_by=group).label(name) for name, figure in sums.items()),
        )
        .join_from(summaries, runs)
        .where(summaries.c.ran_until >= since, cost > 0, is_warned, selection.as_check)
        .subquery()
    )
    query = select(ranked).where(ranked.c.place == 1).order_by(ranked.c.cost.desc(), ranked.c.id)
    return connection.execute(query.limit(limit)).all()


def describe_runs(connection: Connection, selection: Selection, run_ids: Sequence[int]) -> dict[int, Any]:
    """The fields of a CostlyJob that say which it is and what was wrong."""
    names = runs.c["job_id", "cluster", "name", "user", "account", "state"]
    query = select(runs.c.id.label("run_id"), *names, summaries.c.verdict).join(summaries)
    rows = connection.execute(query.where(runs.c.id.in_(run_ids), selection.as_check))
    described = {row.run_id: {**row._asdict(), "findings": []} for row in rows}
    found = select(*summary_findings.c["run_id", "finding"]).where(summary_findings.c.run_id.in_(described))
    for run_id, finding in connection.execute(found.order_by(summary_findings.c.finding)):
        described[run_id]["findings"].append(finding)
    return described


def last_mail_about(connection: Connection, run_id: int) -> int | None:
    query = select(func.max(notices.c.time)).join(told_runs).where(told_runs.c.run_id == run_id)
    moment: int | None = connection.scalar(
        query.where(notices.c.channel == "mail", notices.c.state == "sent")
    )
    return moment
