"""Reports with findings that no rule made, for tests of how they are shown."""

from dataclasses import replace

from jobgauge.analysis.drawing.charts import EVERY_SCOPE, charts_of
from jobgauge.analysis.findings.finding import Evidence, Finding
from tests.analysis.builders import report_of
from tests.support.jobs import START


def make_finding(finding_id="stalled", metrics=(), places=(), span=(None, None), **fields):
    """`span` counts seconds from START."""
    times = (None if seconds is None else START + seconds for seconds in span)
    evidence = Evidence("agent", {}, tuple(metrics), tuple(places), *times)
    words = {"title": finding_id.capitalize(), "message": "It did little.", "advice": "Do more."}
    return Finding(finding_id, "warning", evidence=evidence, **words | fields)


def report_and_charts(job, series, *findings):
    report = replace(report_of(job, series), findings=list(findings))
    return report, charts_of(series, job, EVERY_SCOPE, findings)
