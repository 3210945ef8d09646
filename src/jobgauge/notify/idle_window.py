"""Whether samples prove that all of a job's GPUs did nothing. It is far stricter than the finding."""

from typing import NamedTuple

import numpy as np

from jobgauge.analysis.usage.gpu_kinds import has_only_mig
from jobgauge.model.catalogue import ABSENT, NOT_MEASURED
from jobgauge.model.job import Job
from jobgauge.series.block import Block, JobSeries, typical_step_ms
from jobgauge.slurm.spelling.hostlist import expand_hosts
from jobgauge.store.samples.frames import MAX_CLOCK_LEAD_MS
from jobgauge.store.samples.reading import read_series
from jobgauge.store.store import Store

_WORK = ("acc_utilization", "acc_busy", "acc_sm_active", "acc_tensor_active")
_LEAST_SAMPLES = 3
_LONGEST_STEP_MS = 120_000
_JITTER_MS = 2000
_DELIVERY_MS = 15_000


class Doubt(NamedTuple):
    reason: str
    is_final: bool = False  # otherwise, samples that are on their way may clear it


def doubt_of(store: Store, job: Job, now: int, window: tuple[int, int] | None = None) -> Doubt | None:
    """None if they idled from the window's start, past its end, until now. Without one, just now."""
    if reason := _why_never(job):
        return Doubt(reason, is_final=True)
    start_ms = (window[0] if window else now) * 1000 - (_LEAST_SAMPLES + 2) * _LONGEST_STEP_MS
    span_ms = (max(start_ms, (job.start_time or 0) * 1000), now * 1000 + MAX_CLOCK_LEAD_MS)
    with store.database.read() as connection:
        bound, every = (
            read_series(connection, job.cluster, job.node_names, span_ms, job.raw_id, bound_only)
            for bound_only in (True, False)
        )
    gpus = [block for block in bound.at_any_scope("acc_utilization") if block.key.scope == "accelerator"]
    latest_ms = min((int(block.times_ms[-_LEAST_SAMPLES:][0]) - 1 for block in gpus), default=now * 1000)
    since_ms, until_ms = (window[0] * 1000, window[1] * 1000) if window else (latest_ms, 0)
    # Any token's word can spare a job. Only a bound one's can count against it.
    if _shows_work(bound, since_ms) or _shows_work(every, since_ms):
        return Doubt("a GPU worked after the warning", is_final=True)
    if any("/" in gpu for block in every.blocks if block.key.scope == "accelerator" for gpu in block.ids):
        return Doubt("it has a MIG instance", is_final=True)
    if not _are_its_gpus(job, gpus):
        return Doubt("not every GPU has samples from a token that is bound to its node")
    if _has_unknown_work(every, since_ms):
        return Doubt("the agent could not tell the use of a GPU that may be the job's")
    holes = (_hole_in(block, bound, since_ms, until_ms, now * 1000) for block in gpus)
    return next((Doubt(hole) for hole in holes if hole), None)


def _why_never(job: Job) -> str | None:
    tres = {name: count for name, count in job.allocated_tres.items() if count}
    if any(name.startswith(("gres/shard", "gres/mps")) for name in tres):
        return "it shares a GPU"
    if any(has_only_mig({name: count}) for name, count in tres.items()):
        return "it has a MIG instance"
    if "+" in job.job_id:
        return "it is a part of a heterogeneous job"  # whose other parts would be lost with it
    if job.suspended_s:
        return "it has been suspended"
    if not (job.verified and job.gpus and job.raw_id and job.start_time and job.cluster):
        return "Slurm has not named its GPUs and its start"
    return None


def _shows_work(series: JobSeries, since_ms: int) -> bool:
    blocks = (block for metric in _WORK for block in series.at_any_scope(metric))
    return any((block.values[:, block.times_ms > since_ms] > 0).any() for block in blocks)


def _has_unknown_work(series: JobSeries, since_ms: int) -> bool:
    blocks = (block for block in series.at_any_scope(NOT_MEASURED) if "acc_busy" in block.ids)
    return any(
        (one.values[one.ids.index("acc_busy"), one.times_ms > since_ms] > ABSENT).any() for one in blocks
    )


def _are_its_gpus(job: Job, blocks: list[Block]) -> bool:
    """Exactly as many: a GPU that is open to all could otherwise stand in for one that is not measured."""
    seen = {block.key.node: len(block.ids) for block in blocks}
    given = {
        node: len(placement.gpu_indices)
        for placement in job.placements
        if placement.gpu_indices
        for node in expand_hosts(placement.node_list)
    }
    return len(seen) == len(blocks) and sum(seen.values()) == job.gpus and seen == (given or seen)


def _hole_in(block: Block, series: JobSeries, since_ms: int, until_ms: int, now_ms: int) -> str | None:
    node, step_ms = block.key.node, typical_step_ms(block.times_ms)
    if len(block.times_ms) < _LEAST_SAMPLES or step_ms > _LONGEST_STEP_MS:
        return f"{node} has too few samples"
    inside = block.times_ms > since_ms
    times = block.times_ms[inside]
    if not times.size or now_ms - times[-1] > 2 * step_ms + _DELIVERY_MS:
        return f"{node} has no fresh sample"
    if times[-1] < until_ms:
        return f"the samples of {node} do not reach the end of the grace time yet"
    # A sample in which no GPU answered is not in the block, but the job's memory tells of it.
    taken = (other.times_ms for other in series.of("mem_used") if other.key.node == node)
    if np.isnan(block.values[:, inside]).any() or any(
        np.setdiff1d(t[t > since_ms], times).size for t in taken
    ):
        return f"a GPU of {node} was not measured at every sample"
    if np.diff(times, prepend=since_ms).max() > 1.5 * step_ms + _JITTER_MS:
        return f"the samples of {node} have a gap"
    return None
