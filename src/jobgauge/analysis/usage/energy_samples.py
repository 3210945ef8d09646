"""A job's energy, from the sampled power of its sockets and its GPUs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jobgauge.analysis.usage.gpu_kinds import count_shards
from jobgauge.model.job import Job
from jobgauge.series.block import Block, JobSeries, Times, typical_step_ms
from jobgauge.series.socket_share import Watts, shared_out

# The mean of less than this share of a run does not speak for the rest.
LEAST_SEEN = 0.5
_LONGEST_STEP = 1.5  # intervals. After more, samples are missing
_USUAL_STEP_MS = 30_000


class Draw(NamedTuple):
    """Of one GPU, or of the job's part of one node's sockets."""

    joules: float  # over the whole run, with unseen times at the mean of the seen ones
    seen: float  # the share of the run


def draws_of(job: Job, series: JobSeries, metric: str) -> list[Draw]:
    """Those that were seen for long enough."""
    span_ms = _run_span(job, series)
    if span_ms is None:
        return []
    is_of_gpus = metric == "acc_power"
    rows = _of_gpus(job, series) if is_of_gpus else _of_sockets(job, series, metric)
    draws = sorted((_integrated(*row, *span_ms) for row in rows), reverse=True)
    # Where it could use more GPUs than it was given, the idle ones are not its own.
    return [draw for draw in draws if draw.seen >= LEAST_SEEN][: job.gpus or None if is_of_gpus else None]


def _run_span(job: Job, series: JobSeries) -> tuple[int, int] | None:
    last_ms = max(int(block.times_ms[-1]) for block in series.measured)
    if job.recording and job.recording.seconds:  # its start and end are cut to whole seconds
        return last_ms - round(job.recording.seconds * 1000), last_ms
    end_ms = last_ms if job.end_time is None else job.end_time * 1000
    return (
        None if job.start_time is None or end_ms <= job.start_time * 1000 else (job.start_time * 1000, end_ms)
    )


def _of_gpus(job: Job, series: JobSeries) -> Iterator[tuple[Times, Watts]]:
    # Other jobs draw on a GPU that is given out in shards. A job without GPUs is lent a display's.
    if job.gpus or job.recording or (job.gpus is None and not count_shards(job.allocated_tres)):
        for block in series.at_any_scope("acc_power"):
            if block.key.scope == "accelerator":
                yield from ((block.times_ms, row.astype(np.float64)) for row in block.values)


def _of_sockets(job: Job, series: JobSeries, metric: str) -> Iterator[tuple[Times, Watts]]:
    # The agent tells user mode apart only on the CPUs that no other job can use.
    own_cpus, busy = _by_node(series, "cpu_user", "hwthread"), _by_node(series, "cpu_busy", "node")
    for node, power in (_by_node(series, metric, "node") | _by_node(series, metric, "socket")).items():
        topology = series.topologies.get(node)
        if topology and power.key.scope == "socket" and (node in own_cpus or node in busy):
            yield power.times_ms, shared_out(power, own_cpus.get(node), busy.get(node), topology)
        elif job.whole_nodes:
            yield power.times_ms, power.values.sum(axis=0, dtype=np.float64)


def _by_node(series: JobSeries, metric: str, scope: str) -> dict[str, Block]:
    return {block.key.node: block for block in series.at_any_scope(metric) if block.key.scope == scope}


def _integrated(times_ms: Times, watts: Watts, start_ms: int, end_ms: int) -> Draw:
    """A sample is the mean power since the one before it."""
    step_ms = typical_step_ms(times_ms) or _USUAL_STEP_MS
    if len(times_ms) < 4:  # too few to tell the interval from an outage
        step_ms = min(step_ms, 4 * _USUAL_STEP_MS)
    widths = np.diff(times_ms, prepend=start_ms)
    began = times_ms - np.where(widths > _LONGEST_STEP * step_ms, step_ms, widths)
    is_known = ~np.isnan(watts)
    seen_ms = (times_ms.clip(start_ms, end_ms) - began.clip(start_ms, end_ms)).clip(0)[is_known]
    if not seen_ms.any():
        return Draw(0.0, 0.0)
    run_ms = end_ms - start_ms
    mean = float(np.average(watts[is_known], weights=seen_ms))
    return Draw(mean * run_ms / 1000, int(seen_ms.sum()) / run_ms)
