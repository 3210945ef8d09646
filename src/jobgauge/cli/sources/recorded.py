"""Reports on what `jobgauge run` has recorded."""

import sys
from collections.abc import Iterator

from jobgauge.analysis.drawing.charts import EVERY_SCOPE, Chart, charts_of
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.report import Report, analyse
from jobgauge.model.errors import JobgaugeError
from jobgauge.model.run import Run
from jobgauge.recordings.folder import read_recordings
from jobgauge.render.terminal.report import print_reports
from jobgauge.settings import load_settings


def reports_on_recordings(
    paths: list[str], limits: Limits, cluster: str | None, with_charts: bool, scope: str | None
) -> Iterator[tuple[Report, list[Chart]]]:
    for job, series in read_recordings(paths):
        if cluster is None or job.cluster in (None, cluster):
            report = analyse(Run.first_seen(job), series, limits, scope)
            yield report, charts_of(series, job, EVERY_SCOPE, report.findings) if with_charts else []


def print_final_report(paths: list[str]) -> None:
    """On standard error, since standard output is the command's."""
    try:
        limits: Limits = load_settings()
    except JobgaugeError:  # a fault in the settings must not cost a report that cannot be made again
        limits = Limits()
    reports = [analyse(Run.first_seen(job), series, limits) for job, series in read_recordings(paths)]
    sys.stdout = sys.stderr
    print()
    print_reports(reports, None)
    sys.stderr.flush()
