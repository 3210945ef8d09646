"""Disk traffic, from accounting or from a command's recording."""

from typing import NamedTuple

from jobgauge.analysis.usage.coverage import lacks_main_steps
from jobgauge.analysis.usage.steps import known_tasks
from jobgauge.model.job import Job, Step


class Disk(NamedTuple):
    read: int | None  # unknown if the tasks of a step cannot be counted
    written: int | None
    read_per_task: int | None  # in the step that read most
    written_per_task: int | None


def disk_of(step: Step) -> tuple[int | None, int | None]:
    """Bytes read and written by all of its tasks."""
    read, written = step.disk_read_bytes, step.disk_written_bytes
    if read is None and step.disk_read_bytes_per_task is not None and (tasks := known_tasks(step)):
        read = step.disk_read_bytes_per_task * tasks
    if written is None and step.disk_written_bytes_per_task is not None and (tasks := known_tasks(step)):
        written = step.disk_written_bytes_per_task * tasks
    return read, written


def disk_totals(job: Job) -> Disk:
    if job.recording:
        return Disk(job.recording.read_bytes, job.recording.written_bytes, None, None)
    reads, writes, mean_reads, mean_writes = [], [], [], []
    is_uncounted, is_stray = False, True
    for step in job.steps:
        read, written = disk_of(step)
        if step.disk_read_bytes_per_task is not None:
            mean_reads.append(step.disk_read_bytes_per_task)
            is_uncounted |= read is None
        if step.disk_written_bytes_per_task is not None:
            mean_writes.append(step.disk_written_bytes_per_task)
            is_uncounted |= written is None
        if read is not None:
            reads.append(read)
        if written is not None:
            writes.append(written)
        # The extern step holds only stray processes, so alone it says nothing about the job.
        is_stray &= step.step_id == "extern" or (read is None and written is None)
    is_telling = not lacks_main_steps(job)
    has_totals = is_telling and not (is_uncounted or is_stray)
    return Disk(
        sum(reads) if reads and has_totals else None,
        sum(writes) if writes and has_totals else None,
        max(mean_reads) if mean_reads and is_telling else None,
        max(mean_writes) if mean_writes and is_telling else None,
    )
