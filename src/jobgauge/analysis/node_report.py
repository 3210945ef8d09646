"""What a node measured, under the names that a job's report has for it."""

from dataclasses import dataclass, replace

from jobgauge.analysis.drawing.charts import Chart, charts_of
from jobgauge.analysis.usage.metrics import (
    Filesystem,
    MetricSummary,
    summarise_filesystems,
    summarise_metrics,
)
from jobgauge.analysis.usage.unmeasured import unmeasured_in
from jobgauge.series.block import JobSeries


@dataclass(frozen=True)
class NodeReport:
    scope: str | None
    metrics: dict[str, MetricSummary]
    filesystems: list[Filesystem]
    not_measured: dict[str, str]
    partly_measured: dict[str, str]
    absent: list[str]
    nodes: int = 1


def analyse_node(series: JobSeries, scope: str | None) -> tuple[NodeReport, list[Chart]]:
    """Nothing is marked as shared, since all of it is the node's own."""
    metrics = {name: replace(summary, shared=False) for name, summary in summarise_metrics(series).items()}
    report = NodeReport(scope, metrics, summarise_filesystems(series), *unmeasured_in(series))
    return report, list(map(_for_a_node, charts_of(series, scope=scope)))


def _for_a_node(chart: Chart) -> Chart:
    """The catalogue describes many a metric as a job's."""
    return replace(chart, shared=False, description="" if "job" in chart.description else chart.description)
