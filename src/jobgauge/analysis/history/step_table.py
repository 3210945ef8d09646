"""The steps of a job, as a report gives them."""

from dataclasses import dataclass

from jobgauge.analysis.usage.disk_traffic import disk_of
from jobgauge.analysis.usage.gpu import busy_gpus_at_most, gpu_memory_peak
from jobgauge.analysis.usage.steps import seconds_of
from jobgauge.model.job import UNNAMED_STEP, Job, Step


@dataclass  # not frozen, which is slower to make: a job may have 100,000 steps
class StepUsage:
    step_id: str
    name: str | None
    state: str | None
    exit_code: str | None
    start_time: int | None
    elapsed_s: int | None
    nodes: int | None
    tasks: int | None
    cpus: int | None
    cpu_seconds: float | None
    largest_task_memory_bytes: int | None
    mean_task_memory_bytes: int | None
    busy_gpus_at_most: float | None
    gpu_memory_peak_bytes: int | None
    disk_read_bytes: int | None
    disk_written_bytes: int | None


def steps_of(job: Job) -> list[StepUsage]:
    return [_usage(job, step) for step in job.steps if step.step_id != UNNAMED_STEP]


def _usage(job: Job, step: Step) -> StepUsage:
    read, written = disk_of(step)
    busy, gpu_memory = busy_gpus_at_most(job, step), gpu_memory_peak(step)
    return StepUsage(
        step_id=step.step_id,
        name=step.name,
        state=step.state,
        exit_code=step.exit_code,
        start_time=step.start_time,
        elapsed_s=seconds_of(step),
        nodes=step.nodes,
        tasks=step.tasks,
        cpus=step.cpus,
        cpu_seconds=None if step.cpu_seconds is None else round(step.cpu_seconds, 3),
        # Slurm prints 0 for a step that it never sampled.
        largest_task_memory_bytes=step.largest_task_memory_bytes or None,
        mean_task_memory_bytes=step.mean_task_memory_bytes or None,
        busy_gpus_at_most=round(busy, 4) if busy is not None and (busy or gpu_memory) else None,
        gpu_memory_peak_bytes=gpu_memory,
        disk_read_bytes=read,
        disk_written_bytes=written,
    )
