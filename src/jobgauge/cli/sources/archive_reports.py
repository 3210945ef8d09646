"""Reports on the jobs of ClusterCockpit's archives."""

import re
from collections.abc import Iterator
from functools import partial

from jobgauge.analysis.drawing.charts import EVERY_SCOPE, Chart, charts_of
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.report import Report, analyse
from jobgauge.cli.sources.archives import Archives
from jobgauge.clustercockpit.archive_entry import Entry
from jobgauge.clustercockpit.archived_job import read_job
from jobgauge.model.errors import BadInputError
from jobgauge.model.run import Run


def reports_on_archives(
    archives: Archives,
    limits: Limits,
    only: str | None,
    cluster: str | None,
    with_charts: bool,
    scope: str | None,
) -> Iterator[tuple[Report, list[Chart]]]:
    if archives.indexes:
        raise BadInputError(f"{archives.indexes[0]} is only ClusterCockpit's index: name its job archive")
    entries = (entry for entry in archives.entries() if _may_be(entry, only))
    for report, charts in archives.each(partial(_report, limits, with_charts, scope), entries):
        if cluster is None or report.cluster in (None, cluster):
            yield report, charts


def _may_be(entry: Entry, job_id: str | None) -> bool:
    """A look at the text spares the reading of nearly all other jobs' series."""
    number = re.match(r"\d*", job_id or "")
    return entry.meta is None or number is None or number[0].encode() in entry.meta


def _report(limits: Limits, with_charts: bool, scope: str | None, entry: Entry) -> tuple[Report, list[Chart]]:
    job, series, *_ = read_job(entry)
    report = analyse(Run.first_seen(job), series, limits, scope)
    return report, charts_of(series, job, EVERY_SCOPE, report.findings) if with_charts else []
