"""Each node's memory over the run: its peak, and whether it keeps growing."""

import numpy as np

from jobgauge.analysis.usage.hardware_use import is_of_whole_nodes
from jobgauge.analysis.work.allocation import memory_limit_on
from jobgauge.analysis.work.course import SEEN, Course, Table
from jobgauge.analysis.work.summary import Growth, Memory

_WARMING_UP = 0.2  # of the run
_PARTS = 5
_LEAST_BYTES = 32 << 20
_LEAST_SHARE = 0.05


def memory_of(course: Course) -> list[Memory]:
    used = course.table("mem_used") + np.nan_to_num(course.table("mem_swap"))
    peaks = np.fmax.reduce(np.fmax(used, course.table("mem_peak")), axis=1)
    measured = course.measured
    has_limit = not is_of_whole_nodes(measured)  # the operating system's memory does not count against it
    return [
        Memory(
            node, float(peak), memory_limit_on(measured, node) if has_limit else None, _growth(course, row)
        )
        for node, row, peak in zip(course.nodes, used, peaks, strict=True)
        if peak > 0
    ]


def _growth(course: Course, used: Table) -> Growth | None:
    """Its lowest use rises to the end. So a ramp to a plateau, a single step and a sawtooth do not count."""
    first = round(_WARMING_UP * course.size)
    end = course.size - (not course.measured.job.is_active)  # a program frees its memory as it ends
    points = first + np.flatnonzero(~np.isnan(used[first:end]))
    if len(points) < max(_PARTS, SEEN * (end - first)):
        return None
    parts = np.array_split(points, _PARTS)
    lows = np.array([used[part].min() for part in parts])
    rises, total = np.diff(lows), lows[-1] - lows[0]
    has_risen = rises >= 0.25 * rises.mean()
    if total < max(_LEAST_BYTES, _LEAST_SHARE * lows[-1]) or rises.max() > 0.7 * total:
        return None
    if not has_risen[-1] or np.sum(~has_risen) > 1 or rises.min() < -0.25 * rises.mean():
        return None
    # The lows tell nothing of what the last part did after its start.
    if used[parts[-1]].max() - used[np.concatenate(parts[:-1])].max() < 0.5 * rises.mean():
        return None
    lately = np.concatenate(parts[-3:])
    bytes_per_s = np.polyfit(lately, used[lately], 1)[0] * 1000 / course.grid.step_ms
    phase = course.phase(slice(int(points[0]) + 1, int(points[-1]) + 1))
    return (
        Growth(phase, float(used[points[0]]), float(used[points[-1]]), bytes_per_s)
        if bytes_per_s > 0
        else None
    )
