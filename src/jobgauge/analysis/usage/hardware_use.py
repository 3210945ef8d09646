"""A job's CPU and memory use where no agent read its cgroup: from what its CPUs and its nodes did."""

import numpy as np

from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.usage import caveats
from jobgauge.analysis.usage.coverage import on_every_node, saw_throughout
from jobgauge.analysis.usage.cpu import TOLERATED_DELAY, CpuUse
from jobgauge.analysis.usage.memory_use import MemoryUse
from jobgauge.analysis.usage.origin import AGENT, CPU_SHARES, source_of
from jobgauge.analysis.work.allocation import cpus_behind, is_alone_on
from jobgauge.series.statistics import highest, sustained_peak
from jobgauge.series.views import view_at

_UNSEEN_FACTOR = 1.3  # a load so far above the busy CPUs shows threads that are in the kernel, or waiting


def cpu_from_shares(measured: MeasuredJob) -> CpuUse | None:
    job, series = measured.job, measured.series
    metric = next(filter(series.at_any_scope, CPU_SHARES), None)
    if metric is None or (source := source_of(job, series, metric)) == AGENT or not job.elapsed_s:
        return None
    blocks = view_at(series, metric, "node")
    counts = [cpus_behind(measured, metric, block.key.node) or 0 for block in blocks]
    if not on_every_node(job, blocks) or not all(counts):
        return None
    pairs = list(zip(blocks, counts, strict=True))
    busy = sum(count * float(block.values.mean(dtype=np.float64)) for block, count in pairs)
    if not (job.has_ended and all(saw_throughout(job, block) for block in blocks)):
        seen_s = min(int(block.times_ms[-1] - block.times_ms[0]) for block in blocks) / 1000
        return CpuUse(busy * min(seen_s, job.elapsed_s), busy, source, False, caveats.part_of_the_run(job))
    if (
        metric == "cpu_user"
        and _ready_threads(measured, max(counts)) > _UNSEEN_FACTOR * busy + len(blocks) / 2
    ):
        return CpuUse(busy * job.elapsed_s, busy, source, False, caveats.CPU_BELOW_THE_LOAD)
    peaks = [count * sustained_peak(block, TOLERATED_DELAY) for block, count in pairs]
    caveat = caveats.CPU_IN_USER_MODE if metric == "cpu_user" else caveats.CPU_OF_ITS_CPUS
    return CpuUse(busy * job.elapsed_s, busy, source, True, caveat, max(peaks))


def _ready_threads(measured: MeasuredJob, most_per_node: int) -> float:
    loads = (block for block in measured.series.of("cpu_load") if is_alone_on(measured, block.key.node))
    return sum(min(most_per_node, float(block.values.mean())) for block in loads)


def memory_from_samples(measured: MeasuredJob) -> MemoryUse | None:
    job, series, spread = measured.job, measured.series, measured.spread
    blocks = series.of("mem_used")
    if not on_every_node(job, blocks) or (source := source_of(job, series, "mem_used")) == AGENT:
        return None
    peaks = {block.key.node: highest(block) for block in blocks}
    total, fullest = sum(peaks.values()), max(peaks.values())
    if not total:
        return None
    per_cpu = max(peak / (spread.fewest_on(node) or 1) for node, peak in peaks.items())
    is_whole = job.has_ended and all(saw_throughout(job, block) for block in blocks)
    caveat = caveats.MEMORY_OF_NODES if is_of_whole_nodes(measured) else caveats.MEMORY_JOBSTATS
    return MemoryUse(
        peak=total,
        at_least=total,
        at_most=total,
        on_one_node=fullest,
        per_node=fullest,
        per_cpu=per_cpu if spread.counts else None,
        source=source,
        is_whole=is_whole,
        caveat=caveat if is_whole else caveats.part_of_the_run(job),
    )


def is_of_whole_nodes(measured: MeasuredJob) -> bool:
    """Whether `mem_used` counts the operating system too. What reads a cgroup also gives `cpu_busy`."""
    series = measured.series
    return not series.at_any_scope("cpu_busy") and source_of(measured.job, series, "mem_used") != AGENT
