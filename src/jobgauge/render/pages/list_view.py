"""The words and shapes of a page's list of jobs."""

from collections.abc import Sequence

from jobgauge.analysis.wording import NOT_MEASURED, number, quantity
from jobgauge.model.catalogue import metric_named
from jobgauge.model.job_refinements import statistic_in, unit_of

SPARKLINE_SIZE = 80, 20
_STATISTICS = {"avg": "mean", "min": "lowest", "max": "highest"}
COLUMN_TITLES = {
    "submit_time": "Submitted",
    "start_time": "Started",
    "end_time": "Ended",
    "elapsed_s": "Run time",
    "time_limit_s": "Time limit",
    "cpu_efficiency": "CPU use",
    "memory_efficiency": "Memory use",
    "gpu_efficiency": "GPU use",
    "time_efficiency": "Use of the time limit",
    "wasted_cpu_hours": "Wasted CPU-hours",
    "wasted_gpu_hours": "Wasted GPU-hours",
    "wasted_memory_gib_hours": "Wasted GiB-hours",
    "nodes": "Nodes given",
    "cpus": "CPUs given",
    "gpus": "GPUs given",
    "memory_bytes": "Memory given",
    "memory_peak_bytes": "Memory peak",
    "cpu_seconds": "CPU time",
    "exit_code": "Exit code",
}
SORT_TITLES = {
    **COLUMN_TITLES,
    "job_id": "Job id",
    "name": "Name",
    "user": "User",
    "account": "Account",
    "partition": "Partition",
    "cluster": "Cluster",
    "state": "State",
    "findings": "Number of findings",
    "app": "Application",
    "tag": "Tag",
    "node": "Node",
}


def title_of(column: str) -> str:
    if statistic := statistic_in(column):
        return f"{metric_named(statistic[0]).title}, {_STATISTICS[statistic[1]]}"
    return SORT_TITLES.get(column, column)


def figure_in_words(column: str, value: float | None) -> str:
    if value is None:
        return NOT_MEASURED
    return quantity(value, unit_of(column)) if statistic_in(column) else number(value)


def sparkline_path(shares: Sequence[float | None]) -> str:
    """The top is all that the job was given. A gap breaks the line, and a point between gaps is a dot."""
    (width, height), parts = SPARKLINE_SIZE, []
    for place, share in enumerate(shares):
        if share is not None:
            x = 1 + place * (width - 2) / max(1, len(shares) - 1)
            point = f"{x:.1f} {height - 1 - min(1, max(0, share)) * (height - 2):.1f}"
            parts.append(f"L{point}" if place and shares[place - 1] is not None else f"M{point}h0")
    return "".join(parts)
