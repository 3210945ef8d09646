"""What to ask for next time. The lines are safe when followed together."""

from dataclasses import dataclass, field

from jobgauge.analysis.findings.finding import Finding
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.suggestions.next_request import NextRequest, next_request
from jobgauge.analysis.suggestions.rounding import sbatch_time

_GIB = 1 << 30


@dataclass(frozen=True)
class Suggestion:
    """None means: leave it as it is."""

    cpus: int | None = None
    memory_per_node_bytes: int | None = None
    gpus: int | None = None
    time_limit_s: int | None = None
    sbatch: list[str] = field(default_factory=list)
    nodes: int | None = None
    # By a run as long as this one. None where the lines save nothing.
    saved_cpu_hours: float | None = None
    saved_gpu_hours: float | None = None
    saved_memory_gib_hours: float | None = None


def suggest(measured: MeasuredJob, findings: list[Finding], limits: Limits) -> Suggestion:
    # One command does not show what the rest of its job needs.
    if not findings or measured.job.recording:
        return Suggestion()
    job, plan = measured.job, next_request(measured, findings, limits)

    def saved(before: int | None, after: int | None, unit: int = 1) -> float | None:
        fewer = before - after if before and after else 0
        return round(fewer / unit * measured.hours, 6) or None if fewer > 0 else None

    return Suggestion(
        cpus=None if plan.cpus == job.cpus else plan.cpus,
        memory_per_node_bytes=plan.memory.per_node if plan.memory else None,
        gpus=None if plan.gpus == job.gpus else plan.gpus,
        time_limit_s=plan.time_limit_s,
        sbatch=_lines(plan),
        nodes=None if plan.nodes == job.nodes else plan.nodes,
        saved_cpu_hours=saved(job.cpus, plan.given_cpus),
        saved_gpu_hours=saved(job.gpus, plan.gpus),
        saved_memory_gib_hours=saved(job.memory_bytes, plan.memory_bytes, _GIB),
    )


def _lines(plan: NextRequest) -> list[str]:
    options = plan.options | (plan.memory.options if plan.memory else {})
    if plan.time_limit_s:
        options["time"] = sbatch_time(plan.time_limit_s)
    return [f"#SBATCH --{name}={value}" for name, value in options.items()]
