"""A job's use of its GPUs, from the agent's series."""

from typing import NamedTuple

from jobgauge.analysis.usage import caveats
from jobgauge.analysis.usage.coverage import UNSEEN_SHARE, on_every_node
from jobgauge.analysis.usage.gpu_kinds import count_shards, has_only_mig
from jobgauge.analysis.usage.gpu_use import GpuFigure, GpuUse
from jobgauge.analysis.usage.origin import source_of
from jobgauge.model.job import Job
from jobgauge.series.block import Block, JobSeries, typical_step_ms

# A job's first sample also covers the time before it, and the one after its end is never taken.
_SAMPLES_AT_THE_ENDS = 2
# With fewer, an outage cannot be told from the interval.
_LEAST_SAMPLES = 4


class _Row(NamedTuple):
    mean: float
    samples: int
    seen: float  # the share of the run


def sampled_gpu_use(job: Job, series: JobSeries) -> GpuUse | None:
    # A job without GPUs is lent those that Slurm leaves open to all, such as a display's.
    if job.gpus == 0 and not (job.recording or count_shards(job.allocated_tres)):
        return None
    share, memory = _share(job, series), _memory(job, series)
    use = GpuUse(
        share and share._replace(source=source_of(job, series, "acc_utilization", "acc_busy")),
        memory and memory._replace(source=source_of(job, series, "acc_mem_used")),
    )
    return use if any(use) else None


def _share(job: Job, series: JobSeries) -> GpuFigure | None:
    if has_only_mig(job.allocated_tres) or (not job.gpus and count_shards(job.allocated_tres)):
        return None
    by_gpu, in_all = _of_each_gpu(job, series), _of_all_gpus(job, series)
    if by_gpu is None or in_all is None or by_gpu.is_whole:
        return by_gpu or in_all
    return in_all


def _of_each_gpu(job: Job, series: JobSeries) -> GpuFigure | None:
    rows = [row for block in _by_gpu(series, "acc_utilization") for row in _rows(job, block)]
    if not rows:
        return None
    count = job.gpus or len(rows)
    # Where it could use more GPUs than it was given, the others' idleness is not its fault.
    rows = sorted(rows, key=lambda row: row.mean * row.samples, reverse=True)[:count]
    mean = sum(row.mean * row.samples for row in rows) / sum(row.samples for row in rows)
    return _figure(job, min(1.0, mean), caveats.GPU_SAMPLED, rows, count)


def _of_all_gpus(job: Job, series: JobSeries) -> GpuFigure | None:
    """The job's total also covers the GPUs that it left idle, which an agent may be unable to name."""
    blocks = series.of("acc_busy")
    if not job.gpus or not on_every_node(job, blocks):
        return None
    # It is unknown just when a GPU is busy with work of unknown origin, so a mean with gaps would be too low.
    taken = {block.key.node: len(block.times_ms) for block in series.of("cpu_busy")}
    if any(not _is_most(len(block.times_ms), taken.get(block.key.node, 0)) for block in blocks):
        return None
    rows = [row for block in blocks for row in _rows(job, block)]
    mean = min(1.0, sum(row.mean for row in rows) / job.gpus)
    return _figure(job, mean, caveats.GPU_SAMPLED, rows, len(rows))


def _memory(job: Job, series: JobSeries) -> GpuFigure | None:
    blocks = _by_gpu(series, "acc_mem_used")
    if not blocks:
        return None
    from jobgauge.series.statistics import highest

    peak = sum(map(highest, blocks))
    rows = [row for block in blocks for row in _rows(job, block)]
    figure = _figure(job, peak, caveats.GPU_MEMORY, rows, max(job.gpus or 0, len(rows)))
    # Where the total is whole, what was not seen of its GPUs held none of its processes.
    if not figure.is_whole and (in_all := _of_all_gpus(job, series)) and in_all.seen > figure.seen:
        rest = in_all.caveat.replace(caveats.GPU_SAMPLED, caveats.GPU_MEMORY)
        return in_all._replace(value=peak, caveat=rest)
    return figure


def _figure(job: Job, value: float, caveat: str, rows: list[_Row], count: int) -> GpuFigure:
    doubts = [f"Of only {len(rows):,} of its {count:,} GPUs."] if len(rows) < count else []
    if min(row.seen for row in rows) < 1 - UNSEEN_SHARE:
        doubts.append(caveats.GPU_PART_OF_RUN)
    elif job.is_active:
        doubts.append(caveats.SO_FAR)
    seen = sum(row.seen for row in rows) / count
    return GpuFigure(value, "agent", " ".join([*doubts, caveat]), not doubts, seen)


def _by_gpu(series: JobSeries, metric: str) -> list[Block]:
    return [block for block in series.at_any_scope(metric) if block.key.scope == "accelerator"]


def _rows(job: Job, block: Block) -> list[_Row]:
    import numpy as np

    step_s, rows = typical_step_ms(block.times_ms) / 1000, []
    for values in block.values:
        if (known := values[~np.isnan(values)]).size:
            seen_s = (known.size + _SAMPLES_AT_THE_ENDS) * step_s if known.size >= _LEAST_SAMPLES else 0
            seen = min(1.0, seen_s / job.elapsed_s) if job.elapsed_s else 0.0
            rows.append(_Row(float(known.mean(dtype=np.float64)), known.size, seen))
    return rows


def _is_most(samples: int, taken: int) -> bool:
    return samples >= max((1 - UNSEEN_SHARE) * taken - _SAMPLES_AT_THE_ENDS, taken / 2)
