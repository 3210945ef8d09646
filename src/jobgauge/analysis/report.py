"""The one analysis that every output renders. A Report's fields are the keys of its JSON."""

from dataclasses import dataclass, field
from typing import NamedTuple

from jobgauge.analysis.arrays.ranges import count_tasks
from jobgauge.analysis.findings import find
from jobgauge.analysis.findings.finding import Finding
from jobgauge.analysis.history.step_table import StepUsage, steps_of
from jobgauge.analysis.history.timeline import StateChange, timeline_of
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.measured import MeasuredJob, measure
from jobgauge.analysis.suggestions.basis import Basis, basis_of_one_run
from jobgauge.analysis.suggestions.need import MemoryNeed, memory_need_of
from jobgauge.analysis.suggestions.suggestion import Suggestion, suggest
from jobgauge.analysis.usage.coverage import has_started
from jobgauge.analysis.usage.figures import Usage, usage_of
from jobgauge.analysis.usage.metrics import (
    Filesystem,
    MetricSummary,
    summarise_filesystems,
    summarise_job_metrics,
)
from jobgauge.analysis.usage.missing import hints_for
from jobgauge.analysis.usage.unmeasured import unmeasured_in
from jobgauge.analysis.verdict import Verdict, verdict_on
from jobgauge.model.job import UNDATED, Job, Placement
from jobgauge.model.run import Run
from jobgauge.series.block import JobSeries


@dataclass(frozen=True)
class Snapshot:
    time: int | None
    state: str


@dataclass(frozen=True)
class MeasuredCommand:
    step_id: str | None
    seconds: float | None


@dataclass  # not frozen, which is slower to make
class Report:
    job_id: str
    cluster: str | None
    user: str | None
    name: str | None
    state: str
    nodes: int | None
    cpus: int | None
    memory_bytes: int | None
    gpus: int | None
    elapsed_s: int | None
    time_limit_s: int | None
    verdict: Verdict
    usage: Usage
    metrics: dict[str, MetricSummary]
    findings: list[Finding]
    suggestion: Suggestion
    hints: list[str]
    steps: list[StepUsage]
    run_id: int | None
    raw_id: int | None
    uid: int | None
    account: str | None
    qos: str | None
    partition: str | None
    reason: str | None
    exit_code: str | None
    restarts: int | None
    submit_time: int | None
    start_time: int | None
    end_time: int | None
    started: bool | None
    suspended_s: int | None
    tasks: int | None
    array_tasks: int | None
    memory_per_node_bytes: int | None
    node_list: str | None
    placements: tuple[Placement, ...]
    requested_tres: dict[str, int]
    allocated_tres: dict[str, int]
    billing_hours: float | None
    command: str | None
    work_dir: str | None
    stdout_path: str | None
    stderr_path: str | None
    timeline: list[StateChange]
    snapshots: list[Snapshot]
    notes: tuple[str, ...]
    # With defaults, so that the answer of an older server can be read.
    scope: str | None = None  # of the metrics' parts
    filesystems: list[Filesystem] = field(default_factory=list)
    not_measured: dict[str, str] = field(default_factory=dict)
    partly_measured: dict[str, str] = field(default_factory=dict)
    absent: list[str] = field(default_factory=list)
    measured_command: MeasuredCommand | None = None  # set where this is of one command, and not of a job
    memory_need: MemoryNeed | None = None
    suggestion_basis: Basis | None = None


# The facts that a report repeats. It derives its own steps, and leaves out a node count that is only implied.
_FACTS = tuple((Report.__dataclass_fields__.keys() & Job.__dataclass_fields__.keys()) - {"steps", "nodes"})


class Judgement(NamedTuple):
    """The part of the work that a report and a summary share."""

    measured: MeasuredJob
    findings: list[Finding]
    suggestion: Suggestion
    verdict: Verdict


def judge(job: Job, series: JobSeries, limits: Limits) -> Judgement:
    measured, limits = measure(job, series), limits.of_partition(job.partition)
    findings = find(measured, limits)
    suggestion = suggest(measured, findings, limits)
    return Judgement(measured, findings, suggestion, verdict_on(measured, findings, limits))


def analyse(
    run: Run, series: JobSeries, limits: Limits, scope: str | None = None, judged: Judgement | None = None
) -> Report:
    job = run.job
    measured, findings, suggestion, verdict = judged or judge(job, series, limits)
    billing = job.allocated_tres.get("billing")
    return Report(
        **{name: getattr(measured.job, name) for name in _FACTS},
        nodes=job.nodes,
        started=has_started(job),
        array_tasks=count_tasks(job.job_id),
        hints=hints_for(measured),
        steps=steps_of(measured.job),
        verdict=verdict,
        usage=usage_of(measured, series, limits.of_partition(job.partition).emission_factor),
        metrics=summarise_job_metrics(job, series, scope),
        scope=scope,
        filesystems=summarise_filesystems(series, scope),
        **unmeasured_in(series, measured.job)._asdict(),
        findings=findings,
        suggestion=suggestion,
        suggestion_basis=basis_of_one_run(job.job_id) if suggestion.sbatch else None,
        memory_need=memory_need_of(measured),
        run_id=run.run_id,
        measured_command=MeasuredCommand(job.recording.step_id, job.recording.seconds)
        if job.recording
        else None,
        billing_hours=None
        if billing is None or job.elapsed_s is None
        else round(billing * measured.hours, 4),
        timeline=timeline_of(run),
        snapshots=snapshots_of(run),
    )


def snapshots_of(run: Run) -> list[Snapshot]:
    return [
        Snapshot(None if seen.observed_at == UNDATED else seen.observed_at, seen.state)
        for seen in run.snapshots
    ]
