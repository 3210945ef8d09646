"""The point at which a job's work stopped: all of it, or that of its GPUs."""

import numpy as np

from jobgauge.analysis.limits import Limits
from jobgauge.analysis.usage.origin import AGENT
from jobgauge.analysis.work.course import Course
from jobgauge.analysis.work.gpu_course import GpuCourse
from jobgauge.analysis.work.last_phase import Flags, had_begun, level_of, quiet_from
from jobgauge.analysis.work.summary import IDLE_CPUS, IDLE_GPU, WORKING_CPUS, WORKING_GPUS, Stall

# Of its working level. Ranks that poll add up to a little.
_POLLING_SHARE = 0.1
# Bytes a second. A node's own figures count its daemons too.
_MOVING_BYTES, _NODE_MOVING_BYTES = 2.5e5, 1e7
# Blocked threads that get this much done in a second are slow, and not stuck.
_BLOCKED_THREADS, _TRICKLING_BYTES, _TRICKLING_OPENS = 0.3, 1e3, 10
_UNSEEN_THREADS = 0.8
# A deadlock: the traffic that there was, and the shares of traffic, arithmetic and CPU use that remain.
_TALKING_BYTES, _LEFT_TRAFFIC, _LEFT_FLOPS, _LEFT_CPU = 1e6, 0.02, 0.01, 0.7


def stall_of(course: Course, gpus: GpuCourse, limits: Limits) -> tuple[int, Stall] | None:
    if not course.has_every_node or not gpus.has_every_gpu:
        return None
    cpu, gpu = course.busy.max(axis=0), gpus.busy.sum(axis=0)
    is_moving = np.nansum(course.own_bytes(), axis=0) >= _MOVING_BYTES
    # Only the agent sees a job's own I/O. Without it, a shared node's traffic may be this job's.
    of_nodes = course.if_alone if course.source == AGENT else course.total
    shared = of_nodes("fs_read_bw", "fs_write_bw", "net_bw")
    works = is_moving | (np.nansum(shared, axis=0) >= _NODE_MOVING_BYTES)
    works |= (course.busiest_samples >= WORKING_CPUS) | (gpu >= WORKING_GPUS)
    if course.metric == "cpu_user":  # it may have gone on in the kernel
        unseen = course.if_alone("cpu_load") - course.busy
        works |= np.nanmax(unseen, axis=0) >= _UNSEEN_THREADS
    polling = np.clip(_POLLING_SHARE * level_of(cpu), IDLE_CPUS, WORKING_CPUS)
    is_active = works | (cpu >= polling) | (gpu >= 2 * IDLE_GPU)
    point = quiet_from(course, is_active, ~np.isnan(cpu + gpu), limits)
    if point is not None and had_begun(course, works[:point]):
        is_blocked = np.nanmean(course.table("threads_blocked")[:, point:].sum(axis=0)) >= _BLOCKED_THREADS
        stall = Stall(course.phase(slice(point, None)), float(np.nanmedian(cpu[point:])), bool(is_blocked))
        return None if is_blocked and _trickles(course, point) else (point, stall)
    if not gpus.names and (point := _deadlock(course, is_moving, limits)) is not None:
        return point, Stall(
            course.phase(slice(point, None)), float(np.nanmedian(cpu[point:])), is_spinning=True
        )
    return None


def gpus_left_at(course: Course, gpus: GpuCourse, limits: Limits) -> int | None:
    if not gpus.names or not gpus.has_every_gpu:
        return None
    busy = gpus.busy.sum(axis=0)
    point = quiet_from(course, busy >= 2 * IDLE_GPU, ~np.isnan(busy), limits)
    return point if point is not None and had_begun(course, busy[:point] >= WORKING_GPUS) else None


def _trickles(course: Course, point: int) -> bool:
    traffic = np.fmax(course.own_bytes() / _TRICKLING_BYTES, course.total("fs_accesses") / _TRICKLING_OPENS)
    return bool(np.nanmedian(np.nansum(traffic[:, point:], axis=0)) >= 1)


def _deadlock(course: Course, is_moving: Flags, limits: Limits) -> int | None:
    """MPI ranks spin while they wait, so only the end of both arithmetic and messages shows it."""
    if len(course.nodes) < 2:
        return None
    traffic = course.total("net_bw").sum(axis=0)
    talks = traffic > _LEFT_TRAFFIC * level_of(traffic)
    if level_of(traffic) < _TALKING_BYTES or talks.all():
        return None
    flops = course.table("flops_any").sum(axis=0)
    is_active = talks | is_moving | (flops >= _LEFT_FLOPS * level_of(flops))
    point = quiet_from(course, is_active, ~np.isnan(traffic + flops), limits)
    if point is None or not had_begun(course, is_active[:point]):
        return None
    # With one rank at work, it may be gathering the results.
    all_spin = np.nanmean(course.busy[:, point:]) >= _LEFT_CPU * np.nanmean(course.busy[:, :point])
    return point if all_spin else None
