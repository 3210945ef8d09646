"""As much of a report as other runs can learn from. The server stores it, so that they need no series."""

from collections.abc import Sequence
from typing import NamedTuple

from jobgauge.analysis.arrays.ranges import count_tasks
from jobgauge.analysis.findings.finding import Finding
from jobgauge.analysis.job_row import row_of_report
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.report import Report
from jobgauge.analysis.suggestions.need import MemoryNeed
from jobgauge.analysis.suggestions.suggestion import Suggestion
from jobgauge.analysis.usage.coverage import has_started, ran_out_of_memory, ran_to_completion
from jobgauge.model.job import ENDED_STATES, Job
from jobgauge.model.job_row import JobRow

_MOST_NODE_NAMES = 64


class Outcome(NamedTuple):
    job_id: str
    cluster: str | None
    user: str | None
    name: str | None
    partition: str | None
    work_dir: str | None
    submit_time: int | None  # or its start
    is_command: bool
    state: str
    exit_code: str | None
    started: bool
    completed: bool  # with all its steps
    is_too_short: bool  # to be judged
    ran_out_of_memory: bool
    task_count: int  # above 1 for a range of an array
    node_names: tuple[str, ...]  # only of an array's task
    nodes: int | None
    tasks: int | None
    cpus: int | None
    charged_cpus: int | None  # the fewest by which Slurm may multiply --mem-per-cpu
    threads_per_core: int | None
    gpus: int | None
    memory_bytes: int | None
    time_limit_s: int | None
    elapsed_s: int | None
    cpu_seconds: float | None
    cpu_efficiency: float | None
    memory_peak_bytes: int | None
    memory_need: MemoryNeed | None
    gpu_efficiency: float | None
    gpu_is_upper_bound: bool
    findings: dict[str, str]  # their titles, by id
    suggestion: Suggestion  # from this run alone

    @property
    def is_over(self) -> bool:
        """A requeued job has ended only this run."""
        return self.state in ENDED_STATES and self.state != "REQUEUED"

    @property
    def memory_per_node(self) -> float | None:
        return self.memory_bytes / (self.nodes or 1) if self.memory_bytes else None


def outcome_of(report: Report, job: Job, limits: Limits) -> Outcome:
    """The report must be as `analyse` made it."""
    return outcome_from(
        job, row_of_report(report), report.memory_need, report.findings, report.suggestion, limits
    )


def outcome_from(
    job: Job,
    row: JobRow,
    need: MemoryNeed | None,
    findings: Sequence[Finding],
    suggestion: Suggestion,
    limits: Limits,
) -> Outcome:
    usage, titles = row.usage, {finding.id: finding.title for finding in findings}
    return Outcome(
        job_id=job.job_id,
        cluster=job.cluster,
        user=job.user,
        name=job.name,
        partition=job.partition,
        work_dir=job.work_dir,
        submit_time=job.submit_time or job.start_time,
        is_command=job.recording is not None,
        state=job.state,
        exit_code=job.exit_code,
        started=bool(has_started(job)),
        completed=ran_to_completion(job),
        is_too_short=(job.elapsed_s or 0) < limits.of_partition(job.partition).min_runtime,
        ran_out_of_memory=ran_out_of_memory(job) or "out-of-memory" in titles,
        task_count=count_tasks(job.job_id) or 1,
        node_names=job.node_names[:_MOST_NODE_NAMES] if "_" in job.job_id else (),
        nodes=job.nodes or len(job.node_names) or None,
        tasks=job.tasks,
        cpus=row.cpus,
        charged_cpus=_charged_cpus(job, row.cpus) if row.cpus else None,
        threads_per_core=job.threads_per_core,
        gpus=row.gpus,
        memory_bytes=row.memory_bytes,
        time_limit_s=job.time_limit_s,
        elapsed_s=job.elapsed_s,
        cpu_seconds=usage.cpu_seconds,
        cpu_efficiency=usage.cpu_efficiency,
        memory_peak_bytes=usage.memory_peak_bytes,
        memory_need=need,
        gpu_efficiency=usage.gpu_efficiency,
        gpu_is_upper_bound=usage.gpu_is_upper_bound,
        findings=titles,
        suggestion=suggestion,
    )


def _charged_cpus(job: Job, cpus: int) -> int:
    if job.memory_per_cpu_bytes and job.memory_bytes:
        return min(cpus, max(1, round(job.memory_bytes / job.memory_per_cpu_bytes)))
    return min(cpus, job.requested_tres.get("cpu") or cpus)
