"""What a job wastes right now: what the findings would count, had it run only for its latest minutes."""

from dataclasses import replace

from jobgauge.analysis.findings import find
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.measured import MeasuredJob, measure
from jobgauge.analysis.waste.per_run import given_to, waste_of
from jobgauge.model.catalogue import metric_named
from jobgauge.model.job import Job
from jobgauge.model.waste import WASTED, RunWaste
from jobgauge.series.block import Block, JobSeries, typical_step_ms

# The series must reach back this far, for the window and a silence after it.
LOOK_BACK_S = 900
_WINDOW_MS, _LEAST_INTERVALS = 300_000, 4
_SHORTEST_WINDOW_MS = 2000
# A node that has been silent for longer, and for two of its intervals, tells nothing of the present.
_FRESH_MS = 90_000
_RESUMED_CPUS, _RESUMED_GPU = 0.4, 0.02


def waste_now(
    job: Job, series: JobSeries, limits: Limits, now: int, has_stalled: bool
) -> tuple[RunWaste, list[str], MeasuredJob | None]:
    """In CPUs, GPUs and GiB, with the findings and the minutes behind it. Only a whole run shows a stall."""
    cpus, gpus, gib = given_to(job)
    rates = RunWaste(now, now, cpus, gpus, gib, None, 0.0 if gpus == 0 else None, None)
    window = _window(job, series, now)
    if window is None or window[1] / 1000 - (job.start_time or now) < limits.min_runtime:
        return rates, [], None
    # A few minutes have no start and no end of their own, so no phase is looked for.
    measured, limits = _only_within(job, series, *window), replace(limits, min_runtime=0, phase_threshold=1)
    findings = [one for one in find(measured, limits) if any(getattr(one, name) for name in WASTED.values())]
    waste = waste_of(measured, findings, limits)
    hours = {name: amount for name in WASTED.values() if (amount := getattr(waste, name, None)) is not None}
    rates = rates._replace(**{name: amount / measured.hours for name, amount in hours.items()})
    if has_stalled and not _has_resumed(measured):
        others = [one.id for one in findings if one.wasted_memory_gib_hours]
        return rates._replace(wasted_cpu_hours=cpus, wasted_gpu_hours=gpus), ["stalled", *others], measured
    return rates, [finding.id for finding in findings], measured


def _window(job: Job, series: JobSeries, now: int) -> tuple[int, int] | None:
    """From one sample to another, in milliseconds, and seen on every node."""
    counters = series.of("cpu_time")
    if len(counters) < (job.nodes or 1):
        return None
    slowest = min(counters, key=lambda block: block.times_ms[-1]).times_ms
    end_ms, step_ms = int(slowest[-1]), typical_step_ms(slowest)
    if now * 1000 - end_ms > max(_FRESH_MS, 2 * step_ms):
        return None
    wanted_ms = end_ms - max(_WINDOW_MS, _LEAST_INTERVALS * step_ms)
    earliest_ms = min(end_ms, max(wanted_ms, *(int(block.times_ms[0]) for block in counters)))
    start_ms = int(slowest[slowest.searchsorted(earliest_ms)])
    return (start_ms, end_ms) if end_ms - start_ms >= _SHORTEST_WINDOW_MS else None


def _only_within(job: Job, series: JobSeries, start_ms: int, end_ms: int) -> MeasuredJob:
    start, end = round(start_ms / 1000), round(end_ms / 1000)
    brief = replace(
        job,
        state="COMPLETED",
        derived_exit_code=None,
        start_time=start,
        end_time=end,
        observed_at=end,
        elapsed_s=end - start,
        suspended_s=None,
        steps=(),
        cpu_seconds=None,
        jobstats=None,
    )
    blocks = (part for block in series.measured if (part := _part_of(block, start_ms, end_ms)))
    return measure(brief, JobSeries(tuple(blocks), series.topologies))


def _part_of(block: Block, start_ms: int, end_ms: int) -> Block | None:
    """Counters then count from the window's start. The memory mark still covers the whole run."""
    first, last = block.times_ms.searchsorted([start_ms, end_ms], side="right")
    values = block.values[:, first:last]
    if metric_named(block.key.metric).cumulative and block.key.metric != "mem_high_water":
        values = values - block.values[:, max(0, first - 1), None]
    return Block(block.key, block.ids, block.times_ms[first:last], values) if first < last else None


def _has_resumed(measured: MeasuredJob) -> bool:
    gpu = measured.gpu.share if measured.gpu else None
    busy_cpus = (measured.cpu.busy or 0) if measured.cpu else 0
    return busy_cpus >= _RESUMED_CPUS * (measured.job.nodes or 1) or bool(gpu and gpu.value >= _RESUMED_GPU)
