"""How much memory a job needed, from the best source that saw it."""

from typing import NamedTuple

from jobgauge.analysis.command import recorded_memory
from jobgauge.analysis.suggestions.rounding import with_memory_headroom
from jobgauge.analysis.suggestions.spread import Spread
from jobgauge.analysis.usage import caveats
from jobgauge.analysis.usage.accounted_memory import accounted_memory
from jobgauge.analysis.usage.coverage import (
    jobstats_has_every_node,
    jobstats_spans_the_run,
    on_every_node,
    saw_the_end,
    saw_throughout,
)
from jobgauge.analysis.usage.memory_use import MemoryUse
from jobgauge.analysis.usage.origin import source_of
from jobgauge.model.job import Job
from jobgauge.series.block import JobSeries


class _Samples(NamedTuple):
    """By node. They count even where they are from too few nodes to speak for the job."""

    source: str
    seen: dict[str, float]
    bounds: dict[str, float]
    cache: float


def measure_memory(job: Job, series: JobSeries, spread: Spread) -> MemoryUse | None:
    if job.recording:
        return recorded_memory(job.recording)
    use = accounted_memory(job, spread)
    if job.jobstats:
        peaks = {node.node: float(node.memory_peak_bytes or 0) for node in job.jobstats.nodes}
        # Its summary does not tell the page cache, so all that accounting saw beyond it may be real.
        use = _combined(_from_jobstats(job, spread), use, spread, _Samples("jobstats", peaks, peaks, cache=0))
    if series.blocks:
        seen, marks = _highest(series, "mem_peak"), _highest(series, "mem_high_water")
        bounds = {node: max(seen.get(node, 0), marks.get(node, 0)) for node in seen | marks}
        # An exporter counts shared memory as cache, so its cache explains nothing that accounting saw.
        is_only_cache = source_of(job, series, "mem_cache") != "prometheus"
        cache = max(_highest(series, "mem_cache").values(), default=0) if is_only_cache else 0
        sampled = _from_agent(job, series, spread, seen, bounds)
        samples = _Samples(source_of(job, series, "mem_peak"), seen, bounds, cache)
        use = _combined(sampled, use, spread, samples)
    return use


def _combined(
    sampled: MemoryUse | None, other: MemoryUse | None, spread: Spread, samples: _Samples
) -> MemoryUse | None:
    if other is None:
        return sampled
    if sampled is not None and (sampled.is_whole or not other.is_whole):
        # Accounting may count page cache. Beyond that, it caught something that the samples missed.
        raised = _raised_to(sampled, other.on_one_node - samples.cache, spread)
        is_wider = raised.at_most > 1.1 * sampled.at_most
        return raised._replace(caveat=caveats.MEMORY_SOURCES_DIFFER) if is_wider else raised
    # Even a few samples can show that accounting missed something, such as shared memory.
    fullest, total = max(samples.bounds.values(), default=0), sum(samples.seen.values())
    raised = _raised_to(other, fullest, spread)
    return raised._replace(
        peak=max(raised.peak, total),
        at_least=max(raised.at_least, total),
        at_most=max(raised.at_most, total),
        source=samples.source if total > raised.peak else raised.source,
        caveat=caveats.SAMPLES_PARTIAL if total > raised.peak else raised.caveat,
        is_whole=raised.is_whole and fullest <= with_memory_headroom(other.per_node),
    )


def _highest(series: JobSeries, metric: str) -> dict[str, float]:
    from jobgauge.series.statistics import highest

    return {block.key.node: highest(block) for block in series.of(metric)}


def _raised_to(use: MemoryUse, per_node: float, spread: Spread) -> MemoryUse:
    """For a need on a node that is not named, which may be the one with the fewest CPUs."""
    if per_node <= use.per_node:
        return use
    if spread.counts:
        per_cpu = max(use.per_cpu or 0, per_node / spread.counts[0])
    else:
        per_cpu = use.per_cpu * per_node / use.per_node if use.per_cpu and use.per_node else 0
    at_most = use.at_most + per_node - use.per_node
    return use._replace(at_most=at_most, per_node=per_node, per_cpu=per_cpu or None)


def _from_agent(
    job: Job, series: JobSeries, spread: Spread, seen: dict[str, float], bounds: dict[str, float]
) -> MemoryUse | None:
    blocks = series.of("mem_peak")
    if not on_every_node(job, blocks):
        return None
    # Only the kernel's mark speaks for a time in which the agent was not running.
    marked = {block.key.node for block in series.of("mem_high_water") if saw_the_end(job, block)}
    is_whole = all(
        saw_the_end(job, block) and (block.key.node in marked or saw_throughout(job, block))
        for block in blocks
    )
    per_cpu = [bound / (spread.fewest_on(node) or 1) for node, bound in bounds.items()]
    return MemoryUse(
        peak=sum(seen.values()),
        at_least=sum(seen.values()),
        at_most=sum(bounds.values()),
        on_one_node=max(seen.values()),
        per_node=max(bounds.values()),
        per_cpu=max(per_cpu) if spread.counts else None,
        source=source_of(job, series, "mem_peak"),
        is_whole=is_whole,
        caveat=caveats.MEMORY_SAMPLED if is_whole else caveats.part_of_the_run(job),
    )


def _from_jobstats(job: Job, spread: Spread) -> MemoryUse | None:
    nodes = [node for node in job.jobstats.nodes if node.memory_peak_bytes] if job.jobstats else []
    if not jobstats_has_every_node(job, nodes):
        return None
    peaks = [node.memory_peak_bytes or 0 for node in nodes]
    # It counts the CPUs of a cpuset, which is the whole node where Slurm does not confine jobs.
    is_confined = all(node.cpus for node in nodes) and sum(node.cpus or 0 for node in nodes) == job.cpus
    counts = [(node.cpus if is_confined else min(spread.counts, default=0)) or 0 for node in nodes]
    is_whole = bool(job.nodes) and jobstats_spans_the_run(job)
    return MemoryUse(
        peak=sum(peaks),
        at_least=sum(peaks),
        at_most=sum(peaks),
        on_one_node=max(peaks),
        per_node=max(peaks),
        per_cpu=max(peak / count for peak, count in zip(peaks, counts, strict=True)) if all(counts) else None,
        source="jobstats",
        is_whole=is_whole,
        caveat=caveats.MEMORY_JOBSTATS if is_whole else caveats.JOBSTATS_SPAN,
    )
