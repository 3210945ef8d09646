"""Where a job's series came from, and which of an archive's may speak for the job."""

from collections.abc import Iterator

from jobgauge.model.job import Job
from jobgauge.series.block import Block, JobSeries, typical_step_ms

AGENT, ARCHIVE = "agent", "archive"
CPU_SHARES = ("cpu_used", "cpu_user")  # the better first
_DOUBTS = {
    "others": "the node was shared, and the archive's figure may include other jobs",
    "unit": "the archive's values do not fit their unit",
    "holes": "the archive lacks some of its cores",
}


def source_of(job: Job, series: JobSeries, *metrics: str) -> str:
    """Of the first of these metrics that it has."""
    blocks = next(filter(None, map(series.at_any_scope, metrics)), [])
    named = (series.sources.get(block.key[:2]) for block in blocks)
    return next(filter(None, named), ARCHIVE if job.is_archived else AGENT)


def doubts_of(job: Job) -> dict[str, str]:
    """By metric, why it is shown but not judged."""
    metrics = job.cockpit.metrics if job.cockpit else ()
    return {one.metric: _DOUBTS[one.doubt] for one in metrics if one.doubt}


def judged_series(job: Job, series: JobSeries) -> JobSeries:
    if not job.is_archived:
        return series
    doubts = doubts_of(job)
    # A node's figure may be a sum, or the mean of only the first thread of each core.
    in_parts = {
        block.key[:2]
        for metric in CPU_SHARES
        for block in series.at_any_scope(metric)
        if block.key.scope in ("core", "hwthread")
    }
    blocks = (
        _until_the_end(job, block)
        for block in _without_filled_gaps(series)
        if block.key.metric not in doubts
        and (block.key[:2] not in in_parts or block.key.scope in ("core", "hwthread"))
    )
    return JobSeries(tuple(filter(None, blocks)), series.topologies, series.sources)


def _without_filled_gaps(series: JobSeries) -> Iterator[Block]:
    """No running node uses no memory. Where one seems to, the zeros beside that stand for gaps too."""
    of_nodes = [] if series.at_any_scope("cpu_busy") else series.of("mem_used")
    silent = {one.key.node: one.times_ms[~one.values.any(axis=0)] for one in of_nodes if not one.values.all()}
    for block in series.blocks:
        if block.key.node not in silent:
            yield block
            continue
        import numpy as np

        kept = ~np.isin(block.times_ms, silent[block.key.node]) | (block.values > 0).any(axis=0)
        if kept.any():
            yield Block(block.key, block.ids, block.times_ms[kept], block.values[:, kept])


def _until_the_end(job: Job, block: Block) -> Block | None:
    """What the node did afterwards is the next job's, or nobody's."""
    times = block.times_ms
    if not job.elapsed_s or job.end_time is None or times[-1] <= job.end_time * 1000:
        return block
    count = int(times.searchsorted(job.end_time * 1000 + typical_step_ms(times), "right"))
    return Block(block.key, block.ids, times[:count], block.values[:, :count]) if count else None
