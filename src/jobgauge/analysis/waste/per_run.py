"""What one run wasted: the hours that its findings count, and where it has none, whether that means none."""

from collections.abc import Sequence

from jobgauge.analysis.findings import is_judged
from jobgauge.analysis.findings.finding import Finding
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.usage.coverage import (
    UNSEEN_SHARE,
    has_started,
    on_every_node,
    ran_to_completion,
    saw_throughout,
)
from jobgauge.model.job import Job
from jobgauge.model.waste import WASTED, RunWaste


def waste_of(measured: MeasuredJob, findings: Sequence[Finding], limits: Limits) -> RunWaste | None:
    """None for a job that never started, and for a command, whose resources are its job's."""
    job = measured.job
    if job.recording or has_started(job) is False:
        return None
    given = [
        0.0 if amount == 0 else None if amount is None or job.elapsed_s is None else amount * measured.hours
        for amount in given_to(job)
    ]
    is_cleared = _cleared(measured, limits)
    wasted: list[float | None] = []
    for (resource, name), hours in zip(WASTED.items(), given, strict=True):
        counted = [amount for finding in findings if (amount := getattr(finding, name)) is not None]
        if counted and hours is not None:
            wasted.append(min(hours, sum(counted)))
        else:
            wasted.append(0.0 if hours == 0 or (hours and is_cleared[resource]) else None)
    return RunWaste(*_span(job), given[0], given[1], given[2], wasted[0], wasted[1], wasted[2])


def given_to(job: Job) -> tuple[float | None, float | None, float | None]:
    """CPUs, GPUs and GiB."""
    return job.cpus or None, job.gpus, job.memory_bytes / 2**30 if job.memory_bytes else None


def _cleared(measured: MeasuredJob, limits: Limits) -> dict[str, bool]:
    """Whether a finding would have been made, had there been waste. Good use clears even a brief job."""
    job, cpu, memory = measured.job, measured.cpu, measured.memory
    gpu = measured.gpu.share if measured.gpu else None
    was_judged = is_judged(measured, limits)
    is_complete = was_judged and ran_to_completion(job)
    cleared = dict.fromkeys(WASTED, False)
    if cpu and cpu.busy is not None:
        is_seen = cpu.is_whole or (job.is_active and _is_sampled_throughout(measured))
        cleared["cpu"] = (was_judged and is_seen) or cpu.busy >= limits.cpu_threshold * (job.cpus or 0)
    # Accounting has only an upper bound, which can show waste but never the lack of it.
    if gpu and gpu.source != "accounting":
        cleared["gpu"] = was_judged and (gpu.is_whole or (job.is_active and gpu.seen >= 1 - UNSEEN_SHARE))
    if memory:
        is_filled = memory.peak >= limits.memory_threshold * (job.memory_bytes or 0)
        cleared["memory"] = (is_complete and memory.is_whole) or is_filled
    return cleared


def _is_sampled_throughout(measured: MeasuredJob) -> bool:
    job, rates = measured.job, measured.series.of("cpu_busy")
    return on_every_node(job, rates) and all(saw_throughout(job, block) for block in rates)


def _span(job: Job) -> tuple[int, int]:
    seconds = (job.elapsed_s or 0) + (job.suspended_s or 0)
    if job.start_time is not None:
        return job.start_time, max(job.start_time, job.end_time or job.start_time + seconds)
    if job.end_time is not None:
        return job.end_time - seconds, job.end_time
    moment = job.submit_time or job.observed_at
    return moment, moment
