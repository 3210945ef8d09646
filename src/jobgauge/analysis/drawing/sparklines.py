"""The course of a run's use, small enough for a row of a list."""

from dataclasses import replace

from jobgauge.analysis.usage.metrics import summarise_metrics
from jobgauge.model.job_row import JobRow, Sparklines
from jobgauge.series.block import JobSeries


def sparklines_of(row: JobRow, series: JobSeries) -> Sparklines:
    nodes = row.nodes or 1
    # For each, the first metric that it has, and how much of that a node of the job was given.
    sources: dict[str, dict[str, float]] = {
        "cpu": {"cpu_busy": (row.cpus or 0) / nodes, "cpu_used": 1, "cpu_user": 1},
        "memory": {"mem_used": (row.memory_bytes or 0) / nodes},
        "gpu": {"acc_busy": (row.gpus or 0) / nodes, "acc_utilization": 1},
    }
    names = {name for given in sources.values() for name in given}
    blocks = tuple(block for block in series.blocks if block.key.metric in names)
    metrics = summarise_metrics(replace(series, blocks=blocks))
    lines: Sparklines = {}
    for resource, given in sources.items():
        name = next((name for name in given if given[name] and name in metrics), None)
        if name and len(points := metrics[name].sparkline) > 1:
            lines[resource] = [None if one is None else round(one / given[name], 2) for one in points]
    return lines
