"""Each node's floating-point rate against its operations per byte of memory traffic."""

from dataclasses import dataclass
from typing import Any

from jobgauge.model.ceilings import Ceilings
from jobgauge.model.job import Job
from jobgauge.series.block import JobSeries

MAX_POINTS = 600
_METRICS = ("flops_any", "mem_bw")
_LEAST_TIMES, _MOST_TIMES = 12, 200


@dataclass(frozen=True)
class RooflinePoint:
    node: str
    time: float
    flops_per_byte: float
    flops_per_second: float


@dataclass(frozen=True)
class Roofline:
    points: list[RooflinePoint]
    shared: bool  # other jobs' traffic may be in the bytes
    ceilings: Ceilings | None = None


def roofline_of(job: Job, series: JobSeries) -> Roofline | None:
    """Times without operations or without traffic have no place on logarithmic axes."""
    doubts = {one.doubt for one in job.cockpit.metrics if one.metric in _METRICS} if job.cockpit else set()
    if not all(series.at_any_scope(name) for name in _METRICS) or doubts & {"unit", "holes"}:
        return None
    import numpy as np

    from jobgauge.series.grid import Grid
    from jobgauge.series.views import view_at

    flops, traffic = ({one.key.node: one for one in view_at(series, name, "node")} for name in _METRICS)
    nodes = [node for node in flops if node in traffic]
    if not nodes:
        return None
    times = min(_MOST_TIMES, max(_LEAST_TIMES, MAX_POINTS // len(nodes)))
    grid = Grid.spanning([*flops.values(), *traffic.values()], times)
    rates, moved = (grid.rows([blocks[node] for node in nodes]) for blocks in (flops, traffic))
    cells: Any = np.argwhere((rates > 0) & (moved > 0))
    if len(cells) > MAX_POINTS:  # a stride could meet the same few times on every node
        cells = cells[np.sort(np.random.default_rng(0).choice(len(cells), MAX_POINTS, replace=False))]
    points = [
        RooflinePoint(
            nodes[row],
            int(grid.times_ms[column]) / 1000,
            float(f"{float(rates[row, column]) / float(moved[row, column]):.4g}"),
            float(f"{rates[row, column]:.4g}"),
        )
        for row, column in cells.tolist()
    ]
    return Roofline(points, shared=not job.whole_nodes) if points else None
