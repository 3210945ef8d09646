"""A job's series as lines to draw."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from jobgauge.analysis.drawing.chart_lines import MAX_LINES, Heatmap, Line, heatmap_of, lines_of
from jobgauge.analysis.drawing.highlights import Highlight, highlight_of
from jobgauge.analysis.findings.finding import Finding
from jobgauge.analysis.usage.metrics import in_catalogue_order
from jobgauge.model.catalogue import SCOPES, group_of, metric_named
from jobgauge.model.job import Job
from jobgauge.series.block import JobSeries

if TYPE_CHECKING:
    from jobgauge.series.grid import Grid

MAX_POINTS = 600
EVERY_SCOPE = "all"
# Drawn in the chart of another metric.
_COMPANIONS = {"mem_used": ("mem_peak", "mem_cache")}


@dataclass(frozen=True)
class Chart:
    metric: str
    title: str
    description: str
    unit: str
    shared: bool
    given: float | None  # on each node
    times: list[float]
    lines: list[Line]
    group: str = ""
    scope: str = "node"
    scopes: list[str] = field(default_factory=list)
    sparse: bool = False  # its samples are further apart than the times, so a null is no outage
    heatmap: Heatmap | None = None  # where the parts are too many for a line each
    highlights: list[Highlight] = field(default_factory=list)  # of the findings that name its metric


def charts_of(
    series: JobSeries, job: Job | None = None, scope: str | None = None, findings: Sequence[Finding] = ()
) -> list[Chart]:
    """Each metric as near to `scope` as it can be, or as it was measured.

    For EVERY_SCOPE, each as it was measured and then at its other scopes.
    """
    if not series.measured:
        return []
    from jobgauge.series.grid import Grid
    from jobgauge.series.views import scopes_available

    grid = Grid.spanning(series.measured, MAX_POINTS)
    companions = {other for name, others in _COMPANIONS.items() if series.of(name) for other in others}
    charts = []
    for name in in_catalogue_order(series.metrics):
        if name in companions or metric_named(name).cumulative:
            continue
        scopes, measured_at = scopes_available(series, name), {block.key.scope for block in series.of(name)}
        usual = measured_at.pop() if len(measured_at) == 1 else "node"
        wanted = scopes_to_draw(scope, usual, scopes)
        charts += [_chart(name, series, grid, job, one, scopes, findings) for one in wanted]
    return charts


def scopes_to_draw(asked: str | None, usual: str, available: Sequence[str]) -> list[str]:
    if asked == EVERY_SCOPE:
        return list(dict.fromkeys([usual, *available]))
    return [nearest_scope(asked, available) if asked else usual]


def with_companions(metrics: Collection[str]) -> set[str]:
    """All the metrics that the charts of these show."""
    return {one for name in metrics for one in (name, *_COMPANIONS.get(name, ()))}


def nearest_scope(wanted: str, available: Sequence[str]) -> str:
    """The wanted one, or else the next coarser. GPUs stay apart unless whole nodes are wanted."""
    if "accelerator" in available and wanted != "node":
        return "accelerator"
    coarser = ("node",) if wanted == "accelerator" else SCOPES[: SCOPES.index(wanted) + 1]
    return next((scope for scope in reversed(coarser) if scope in available), available[0])


def charted_evidence(finding: Finding) -> list[str]:
    """The metrics in whose charts it shows, the plainest first."""
    hosts = {other: name for name, others in _COMPANIONS.items() for other in others}
    named = finding.evidence.metrics if finding.evidence else ()
    return list(dict.fromkeys(one for name in named for one in (name, hosts.get(name, name))))


def _chart(
    name: str,
    series: JobSeries,
    grid: "Grid",
    job: Job | None,
    scope: str,
    scopes: list[str],
    findings: Sequence[Finding],
) -> Chart:
    from jobgauge.series.views import view_at

    metric, blocks = metric_named(name), view_at(series, name, scope)
    rows = grid.rows(blocks)
    lines = lines_of(blocks, rows)
    for other in _COMPANIONS.get(name, ()) if scope == "node" else ():
        if beside := view_at(series, other, "node"):
            title = metric_named(other).title + (" (highest node)" if len(blocks) > 1 else "")
            lines.append(Line(title, grid.highest(beside), secondary=True))
    has_heatmap = len(rows) > MAX_LINES and not any(block.key.device for block in blocks)
    return Chart(
        name,
        metric.title,
        metric.description,
        metric.unit,
        metric.shared,
        given=_given(name, job) if scope == "node" else None,
        times=(grid.times_ms / 1000).tolist(),
        lines=lines,
        group=group_of(name),
        scope=scope,
        scopes=scopes,
        sparse=grid.is_finer_than(blocks),
        heatmap=heatmap_of(blocks, rows, grid) if has_heatmap else None,
        highlights=[
            highlight_of(finding.id, finding.evidence.places, blocks, rows, series.topologies)
            for finding in findings
            if finding.evidence and name in charted_evidence(finding)
        ],
    )


def _given(name: str, job: Job | None) -> float | None:
    total = {"cpu_busy": job.cpus, "mem_used": job.memory_bytes}.get(name) if job else None
    if job is None or not total or len({(p.cpus, p.memory_bytes) for p in job.placements}) > 1:
        return None  # nodes that differ have no one figure
    return total / (job.nodes or 1)
