"""What lists and rankings need of a report, in indexed rows."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from sqlalchemy import Connection, bindparam, case, delete, update

from jobgauge.model.job import Job
from jobgauge.model.job_row import COLUMNS, USAGE_COLUMNS, JobRow, Sparklines
from jobgauge.model.waste import RunWaste
from jobgauge.store.daily.changes import note_runs
from jobgauge.store.derived.stale_runs import StaleRun
from jobgauge.store.engines.dialects import insert_many
from jobgauge.store.jobs.application_tags import put_application_tags
from jobgauge.store.schema.derived_tables import (
    RESOURCES,
    summaries,
    summary_attempts,
    summary_findings,
    summary_metrics,
    summary_nodes,
)
from jobgauge.store.schema.run_tables import runs

# One process at a time keeps the summaries, since another may judge by other thresholds.
SUMMARIES_LOCK = "summaries"
_LEAST_REFRESH_S = 10
# A running job is read again after this share of its run time, so the total work stays in proportion to it.
_REFRESH_SHARE = 0.05
_MARK_AS_MADE = (
    update(runs)
    .where(runs.c.id == bindparam("run"))
    .values(
        # Never below 0, though a process that has just lost the lock may save the same summary.
        stale=case((runs.c.stale > bindparam("changes"), runs.c.stale - bindparam("changes")), else_=0),
        # A run whose state has changed meanwhile stays due.
        refresh_after=case((runs.c.state == bindparam("seen"), bindparam("due")), else_=runs.c.refresh_after),
    )
)


@dataclass(frozen=True)
class Summary:
    rules: str
    verdict_level: str
    verdict: str
    outcome: str
    row: JobRow
    waste: RunWaste | None
    metrics: dict[str, tuple[float, float, float]]  # avg, min, max
    sparklines: Sparklines
    applications: list[str]

    @property
    def columns(self) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name not in ("row", "waste", "metrics")}
        own["sparklines"] = msgspec.json.encode(self.sparklines).decode() if self.sparklines else None
        own["applications"] = " ".join(self.applications) or None
        own |= self.waste._asdict() if self.waste else dict.fromkeys(RunWaste._fields)
        return own | {name: COLUMNS[name](self.row) for name in (*RESOURCES, *USAGE_COLUMNS)}


def write_summaries(connection: Connection, made: Sequence[tuple[StaleRun, Summary]]) -> None:
    figures = [{"run_id": stale.run_id, **summary.columns} for stale, summary in made]
    findings = [
        {"run_id": stale.run_id, "finding": finding.id, "severity": finding.severity}
        for stale, summary in made
        for finding in summary.row.findings
    ]
    metrics = [
        {"run_id": stale.run_id, "metric": name, "avg": avg, "min": low, "max": high}
        for stale, summary in made
        for name, (avg, low, high) in summary.metrics.items()
    ]
    nodes = [
        {"run_id": stale.run_id, "node": node} for stale, _ in made for node in set(stale.job.node_names)
    ]
    put_application_tags(connection, {stale.run_id: summary.applications for stale, summary in made})
    summarised = runs.c.id.in_([stale.run_id for stale, _ in made])
    note_runs(connection, summarised)  # the days that they may leave
    rows_of = {summaries: figures, summary_findings: findings, summary_metrics: metrics, summary_nodes: nodes}
    for table, rows in (*rows_of.items(), (summary_attempts, [])):
        connection.execute(delete(table).where(table.c.run_id.in_([stale.run_id for stale, _ in made])))
        insert_many(connection, table, rows)
    note_runs(connection, summarised)
    connection.execute(
        _MARK_AS_MADE,
        [
            {"run": stale.run_id, "changes": stale.changes, "seen": stale.job.state, "due": _due(stale.job)}
            for stale, _ in made
        ],
    )


def _due(job: Job) -> int:
    return int(time.time() + (pause_after(job.elapsed_s or 0) if job.is_active else 0))


def pause_after(run_time_s: int) -> float:
    """Until a running job's next summary."""
    return max(_LEAST_REFRESH_S, _REFRESH_SHARE * run_time_s)
