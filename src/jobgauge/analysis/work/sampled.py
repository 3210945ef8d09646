"""A job's work, from its series."""

import numpy as np

from jobgauge.analysis.limits import Limits
from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.usage.origin import AGENT
from jobgauge.analysis.work.accounted import accounted_work
from jobgauge.analysis.work.course import LEAST_POINTS, Course, cpu_metric_of, gaps_expected
from jobgauge.analysis.work.gpu_course import GpuCourse
from jobgauge.analysis.work.growth import memory_of
from jobgauge.analysis.work.hang import hang_of
from jobgauge.analysis.work.nodes import nodes_of
from jobgauge.analysis.work.stall import gpus_left_at, stall_of
from jobgauge.analysis.work.start import start_of
from jobgauge.analysis.work.summary import Work

_SOURCES_AGREE = 0.8


def sampled_work(measured: MeasuredJob, limits: Limits) -> Work:
    """A phase in which it did not work is set aside, so that it is not blamed on something else too."""
    with gaps_expected():
        metric = cpu_metric_of(measured)
        course = Course.of(measured, metric) if metric else None
        if course is None or np.isnan(course.busy).all() or _misses_work(course):
            return _without_cpu_samples(measured)
        gpus = GpuCourse(course)
        work = Work(measured, course.source, 0, None, memory=memory_of(course), cpu_metric=course.metric)
        first, end, left = 0, course.size, None
        if hang := hang_of(course, gpus, limits):
            end, work.hang = hang
        elif stall := stall_of(course, gpus, limits):
            end, work.stall = stall
        elif left := gpus_left_at(course, gpus, limits):
            work.gpus_left = course.phase(slice(left, None))
        if start := start_of(course, gpus, left or end, limits):
            first, work.start = start
        if end - first >= LEAST_POINTS:
            _add_figures(work, course, slice(first, end), limits)
        if work.nodes:
            _add_gpus(work, gpus, slice(first, left or end))
        return work


def _without_cpu_samples(measured: MeasuredJob) -> Work:
    """On a shared node, an archive or a collector may tell a job's GPUs apart, though not its CPUs."""
    work = accounted_work(measured)
    if not work.gpus and measured.series.at_any_scope("acc_utilization"):
        course = Course.of(measured, "acc_utilization")
        if course and course.source != AGENT and (gpus := GpuCourse(course).work(slice(None))):
            work.gpus, work.gpu_bound, work.source = gpus, None, course.source
    return work


def _misses_work(course: Course) -> bool:
    """Another source may have counted work that the samples lack, such as that of a node's first minutes."""
    cpu = course.measured.cpu
    if cpu is None or cpu.busy is None or cpu.source == course.source or not course.has_every_node:
        return False
    return bool(np.nanmean(course.busy.sum(axis=0)) < _SOURCES_AGREE * cpu.busy - 0.1)


def _add_figures(work: Work, course: Course, span: slice, limits: Limits) -> None:
    phase, cpu = course.phase(span), work.measured.cpu
    is_whole_run = span == slice(0, course.size)
    work.seconds, work.phase = (
        (work.measured.job.elapsed_s or 0, None) if is_whole_run else (phase.seconds, phase)
    )
    if work.seconds < limits.min_runtime and not is_whole_run:
        return
    work.nodes = nodes_of(course, span, limits)
    if course.has_every_node:
        busy = course.busy.sum(axis=0)[span]
        times = (course.grid.times_ms[span] // 1000).tolist()
        work.busy_over_time = [
            (time, cpus) for time, cpus in zip(times, busy.tolist(), strict=True) if cpus == cpus
        ]
        work.busy = float(np.nanmean(busy)) if work.busy_over_time else None
    if is_whole_run and cpu and cpu.is_whole and cpu.busy is not None:
        work.busy = cpu.busy


def _add_gpus(work: Work, gpus: GpuCourse, span: slice) -> None:
    work.gpus, work.unnamed_idle_gpus = gpus.work(span), gpus.unnamed_idle
    if work.hang and not work.hang.stopped_the_job:  # they only look busy
        work.gpus = [gpu for gpu in work.gpus if (gpu.node, gpu.id) not in work.hang.gpus]
    elif work.phase is None and not work.gpus and not work.unnamed_idle_gpus:
        totals = accounted_work(work.measured)
        work.gpus, work.gpu_bound = totals.gpus, totals.gpu_bound
