"""Reports that a server has made."""

from contextlib import closing
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

from jobgauge.analysis.arrays.summary import ArraySummary
from jobgauge.analysis.drawing.charts import EVERY_SCOPE, Chart
from jobgauge.analysis.report import Report
from jobgauge.cli.sources.client import Client
from jobgauge.settings import Settings

_MOST_RUNS_WITH_CHARTS = 100


@dataclass
class _Reports:
    jobs: list[Report]
    arrays: list[ArraySummary] = field(default_factory=list)


@dataclass
class _Charts:
    charts: list[Chart]


def fetch_reports(
    settings: Settings, job_id: str, cluster: str | None, with_charts: bool, scope: str | None = None
) -> tuple[list[tuple[Report, list[Chart]]], list[ArraySummary]]:
    query = urlencode({name: value for name, value in (("cluster", cluster), ("scope", scope)) if value})
    with closing(Client(settings)) as client:
        answer = client.get(f"/jobs/{quote(job_id)}?{query}", _Reports)
        reports = answer.jobs
        sampled = [report.run_id for report in reports if with_charts and report.metrics]
        charts = {
            run_id: client.get(f"/runs/{run_id}/charts?scope={EVERY_SCOPE}", _Charts).charts
            for run_id in sampled[:_MOST_RUNS_WITH_CHARTS]
        }
    return [(report, charts.get(report.run_id, [])) for report in reports], answer.arrays
