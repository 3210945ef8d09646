"""For each finding, the chart and the scope that show it best."""

from collections.abc import Sequence
from typing import Any

from jobgauge.analysis.drawing.charts import Chart, charted_evidence, nearest_scope
from jobgauge.analysis.findings.finding import Place
from jobgauge.analysis.report import Report
from jobgauge.model.catalogue import SCOPES
from jobgauge.render.evidence import telling_places, when, where


def evidence_charts(report: Report, charts: Sequence[Chart]) -> dict[str, dict[str, Any]]:
    """For charts.js, by the id of each finding that has a chart."""
    scopes_of = {chart.metric: chart.scopes for chart in charts}
    found = {}
    for finding in report.findings:
        evidence = finding.evidence
        metrics = [name for name in charted_evidence(finding) if name in scopes_of]
        if evidence is None or not metrics:
            continue
        places = telling_places(evidence, report)
        wanted = _scope_of_places(places)
        metric = next((name for name in metrics if wanted in scopes_of[name]), metrics[0])
        span = [evidence.start_time, evidence.end_time]
        found[finding.id] = {
            "title": finding.title,
            "words": ". ".join(filter(None, [where(places), when(evidence, report)])),
            "span": span if any(span) else None,
            "metric": metric,
            "scope": wanted and nearest_scope(wanted, scopes_of[metric]),
        }
    return found


def _scope_of_places(places: Sequence[Place]) -> str | None:
    """The finest. Evidence of the whole job shows at any."""
    scopes = {place.scope if place.ids else "node" for place in places}
    return next((scope for scope in reversed(SCOPES) if scope in scopes), None)
