"""What a finding cost, in hours and in words, and which of several cost most."""

from jobgauge.analysis.findings.finding import Finding
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.suggestions.job_options import gets_whole_nodes
from jobgauge.analysis.usage.gpu import gpus_to_feed
from jobgauge.analysis.wording import listed, number
from jobgauge.analysis.work.allocation import cores_of
from jobgauge.analysis.work.summary import Work

# In CPU-hours, about as centres bill them.
_GPU_HOUR, _GIB_HOUR = 32, 0.125
# The share of a job at which a warning ranks whose cost cannot be counted.
_UNCOUNTED_SHARE = 0.1


def cores_in_use(work: Work, limits: Limits) -> tuple[float, int] | None:
    """And how many it had. CPUs that feed a GPU wait for it by design."""
    job = work.measured.job
    if work.busy is None or not job.cpus:
        return None
    cores = cores_of(work.measured, job.cpus)
    if _came_with_busy_gpus(work):
        return cores, cores
    feeding = max(gpus_to_feed(job), len(work.gpus)) * limits.cpus_per_gpu * cores / job.cpus
    return min(cores, max(work.busy, feeding)), cores


def _came_with_busy_gpus(work: Work) -> bool:
    """Whole nodes bring all their CPUs, however few the GPUs need."""
    job = work.measured.job
    has_whole_nodes = job.whole_nodes if job.cockpit else gets_whole_nodes(work.measured)
    return bool(has_whole_nodes) and 0 < len(work.gpus) == len(work.working_gpus)


def idle_cpu_hours(work: Work, limits: Limits) -> float | None:
    if (use := cores_in_use(work, limits)) is None:
        return None
    return hours((work.measured.job.cpus or 0) * (1 - use[0] / use[1]), work.seconds)


def waiting_gpu_hours(work: Work) -> float | None:
    """Of the GPUs that did any work."""
    return hours(sum(1 - gpu.busy for gpu in work.working_gpus), work.gpu_seconds)


def hours(count: float | None, seconds: float) -> float | None:
    return round(count * seconds / 3600, 6) if count and count > 0 else None


def in_words(cpu_hours: float | None, gpu_hours: float | None = None, gib_hours: float | None = None) -> str:
    amounts = {"GPU": gpu_hours, "CPU": cpu_hours, "GiB": gib_hours}
    return listed([_time_of(name, amount) for name, amount in amounts.items() if amount])


def _time_of(name: str, amount: float) -> str:
    unit, count = next(
        (one for one in (("hour", amount), ("minute", 60 * amount)) if one[1] >= 1), ("second", 3600 * amount)
    )
    return f"{number(count)} {name}-{unit}{'' if number(count) == '1' else 's'}"


def whole_run(measured: MeasuredJob) -> str:
    job = measured.job
    return in_words(*(hours(count, job.elapsed_s or 0) for count in (job.cpus, job.gpus))) or "time"


def wasted_in_words(finding: Finding) -> str:
    wasted = in_words(finding.wasted_cpu_hours, finding.wasted_gpu_hours, finding.wasted_memory_gib_hours)
    return f"{wasted} went unused." if wasted else ""


def in_cpu_hours(cpu_hours: float, gpu_hours: float, gib_hours: float) -> float:
    return cpu_hours + _GPU_HOUR * gpu_hours + _GIB_HOUR * gib_hours


def weight(finding: Finding, measured: MeasuredJob) -> float:
    """A failure ranks first, since it may have cost the whole run."""
    if finding.id in ("out-of-memory", "timeout"):
        return float("inf")
    job = measured.job
    wasted = in_cpu_hours(
        finding.wasted_cpu_hours or 0, finding.wasted_gpu_hours or 0, finding.wasted_memory_gib_hours or 0
    )
    if wasted or finding.severity == "note":
        return wasted
    return _UNCOUNTED_SHARE * ((job.cpus or 0) + _GPU_HOUR * (job.gpus or 0)) * measured.hours
