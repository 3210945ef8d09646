"""The rows of a list of jobs."""

from collections.abc import Iterable
from operator import attrgetter

from jobgauge.analysis.findings import find
from jobgauge.analysis.findings.finding import Finding
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.measured import MeasuredJob, measure
from jobgauge.analysis.report import Report
from jobgauge.analysis.usage.coverage import has_started
from jobgauge.analysis.usage.figures import efficiency
from jobgauge.model.job import Job
from jobgauge.model.job_row import USAGE_FIGURES, JobRow, RowFinding, RowUsage, job_row
from jobgauge.series.block import JobSeries


def row_of_report(report: Report) -> JobRow:
    is_bound = report.usage.sources.get("gpu_efficiency") == "accounting"
    figures = {**vars(report.usage), "gpu_is_upper_bound": is_bound}
    usage = RowUsage(**{name: figures[name] for name in USAGE_FIGURES})
    return job_row(report, usage, _briefly(report.findings), report.run_id)


def row_of_job(job: Job, series: JobSeries, limits: Limits | None, run_id: int | None = None) -> JobRow:
    """The row of its report, at a part of the cost. Without `limits`, no finding is looked for."""
    measured = measure(job, series)
    findings = [] if limits is None else find(measured, limits.of_partition(job.partition))
    row = row_of_measured(measured, findings, run_id)
    row.nodes = job.nodes  # as in a report, never a count that is only implied
    return row


def row_of_measured(measured: MeasuredJob, findings: Iterable[Finding], run_id: int | None = None) -> JobRow:
    return job_row(measured.job, _figures(measured), _briefly(findings), run_id)


def _figures(measured: MeasuredJob) -> RowUsage:
    """As in `usage_of`, whose caveats and totals would double the time of a row. A test compares the two."""
    job, cpu, memory = measured.job, measured.cpu, measured.memory
    gpu_share, _ = measured.gpu or (None, None)
    return RowUsage(
        cpu_seconds=cpu.rounded_seconds if cpu else None,
        cpu_efficiency=efficiency(cpu.busy, job.cpus) if cpu else None,
        memory_peak_bytes=round(memory.peak) if memory else None,
        memory_peak_range_bytes=(round(memory.at_least), round(memory.at_most)) if memory else None,
        memory_efficiency=efficiency(memory.peak, job.memory_bytes) if memory else None,
        gpu_efficiency=round(float(gpu_share.value), 4) if gpu_share else None,
        gpu_is_upper_bound=gpu_share is not None and gpu_share.source == "accounting",
        time_efficiency=efficiency(job.elapsed_s, job.time_limit_s) if has_started(job) else None,
    )


def _briefly(findings: Iterable[Finding]) -> list[RowFinding]:
    return sorted((RowFinding(finding.id, finding.severity) for finding in findings), key=attrgetter("id"))
