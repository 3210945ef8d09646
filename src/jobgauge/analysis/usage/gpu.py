"""How much a job used its GPUs."""

from jobgauge.analysis.usage import caveats
from jobgauge.analysis.usage.coverage import jobstats_spans_the_run, lacks_main_steps, lists_every_step
from jobgauge.analysis.usage.gpu_kinds import count_shards, has_only_mig
from jobgauge.analysis.usage.gpu_samples import sampled_gpu_use
from jobgauge.analysis.usage.gpu_use import GpuFigure, GpuUse
from jobgauge.analysis.usage.steps import known_tasks, likely_sum, seconds_of
from jobgauge.model.job import Job, Step
from jobgauge.series.block import JobSeries

_MOST = 0.5


def measure_gpu(job: Job, series: JobSeries) -> GpuUse | None:
    sampled, other = sampled_gpu_use(job, series), _without_agent(job)
    if sampled is None or other is None:
        return sampled or other
    return GpuUse(*map(_better, sampled, other))


def _better(sampled: GpuFigure | None, other: GpuFigure | None) -> GpuFigure | None:
    """A mean over most of the run says more than accounting's bound, but one over a little of it does not."""
    if sampled is None or other is None or sampled.is_whole:
        return sampled or other
    return other if other.is_whole or sampled.seen < _MOST else sampled


def _without_agent(job: Job) -> GpuUse | None:
    if not job.jobstats and not any(map(has_gpu_figures, job.steps)):
        return None
    share, memory = _from_jobstats(job)
    accounted_memory = _accounted_memory(job)
    if has_only_mig(job.allocated_tres):
        share = None  # an instance has no such figure, and reads 0
    elif not (share and share.is_whole):
        share = _accounted_share(job, holds_memory=accounted_memory is not None) or share
    return GpuUse(share, memory if memory and memory.is_whole else accounted_memory or memory)


def gpus_to_feed(job: Job) -> int:
    """Shards count as one GPU, and so does GPU use by a job whose GPUs are not given."""
    if job.gpus:
        return job.gpus
    uses_one = any(gpu_memory_peak(step) or busy_gpus_at_most(job, step) for step in job.steps)
    return 1 if uses_one or count_shards(job.allocated_tres) else 0


def has_gpu_figures(step: Step) -> bool:
    return not (
        step.largest_task_gpu_busy is None
        and step.all_tasks_gpu_busy is None
        and step.largest_task_gpu_memory_bytes is None
        and step.all_tasks_gpu_memory_bytes is None
    )


def busy_gpus_at_most(job: Job, step: Step) -> float | None:
    busy = _of_all_tasks(step, step.largest_task_gpu_busy, step.all_tasks_gpu_busy, job.gpus or 1)
    # Tasks that share a GPU may each have had it to themselves at some time.
    return min(busy, job.gpus) if busy and job.gpus else busy


def gpu_memory_peak(step: Step) -> int | None:
    peak = _of_all_tasks(step, step.largest_task_gpu_memory_bytes, step.all_tasks_gpu_memory_bytes, 1)
    return round(peak) if peak else None


def _of_all_tasks(step: Step, largest: float | None, total: float | None, likely_tasks: int) -> float | None:
    # While a step runs, Slurm's sum is of the latest samples. Only at its end is it of the highest.
    if largest is None or (total is not None and total >= largest and step.measured_at is None):
        return total
    return max(largest * (known_tasks(step) or likely_tasks), total or 0)


def _accounted_share(job: Job, holds_memory: bool) -> GpuFigure | None:
    known = [(step, busy) for step in job.steps if (busy := busy_gpus_at_most(job, step)) is not None]
    if not job.gpus or all(step.step_id == "extern" for step, _ in known) or lacks_main_steps(job):
        return None
    if not any(busy for _, busy in known):
        # Slurm also prints 0 where it gathers nothing. Memory shows that it does.
        return GpuFigure(0, "accounting", caveats.GPU_ZERO) if holds_memory else None
    mean = sum(busy * _share_of_run(job, step) for step, busy in known)
    caveat = caveats.GPU_ACCOUNTED
    if any(step.largest_task_gpu_busy is None and step.measured_at is not None for step, _ in known):
        caveat = caveats.GPU_LATEST_SAMPLE
    elif not lists_every_step(job) or any(_hides_gpu_use(job, step) for step in job.steps):
        caveat += f" {caveats.STEPS_MISSING}"
    return GpuFigure(min(1.0, mean / job.gpus), "accounting", caveat)


def _hides_gpu_use(job: Job, step: Step) -> bool:
    return step.step_id != "extern" and not has_gpu_figures(step) and _share_of_run(job, step) > 0.05


def _share_of_run(job: Job, step: Step) -> float:
    seconds = seconds_of(step)
    return min(1.0, seconds / job.elapsed_s) if seconds is not None and job.elapsed_s else 1.0


def _accounted_memory(job: Job) -> GpuFigure | None:
    peaks = [(step, peak) for step in job.steps if (peak := gpu_memory_peak(step))]
    return GpuFigure(likely_sum(peaks), "accounting", caveats.GPU_MEMORY) if peaks else None


def _from_jobstats(job: Job) -> GpuUse:
    gpus = [gpu for node in job.jobstats.nodes for gpu in node.gpus] if job.jobstats else []
    shares = [min(1.0, gpu.busy) for gpu in gpus if gpu.busy is not None]
    peaks = [gpu.memory_peak_bytes for gpu in gpus if gpu.memory_peak_bytes is not None]

    def figure(value: float, known: int, caveat: str) -> GpuFigure:
        count = max(job.gpus or 0, len(gpus))
        if known < count:
            return GpuFigure(value, "jobstats", f"Of only {known:,} of its {count:,} GPUs. {caveat}")
        is_whole = jobstats_spans_the_run(job)
        return GpuFigure(value, "jobstats", caveat if is_whole else caveats.JOBSTATS_SPAN, is_whole)

    return GpuUse(
        figure(sum(shares) / len(shares), len(shares), caveats.GPU_SAMPLED) if shares else None,
        figure(sum(peaks), len(peaks), caveats.GPU_MEMORY) if peaks else None,
    )
