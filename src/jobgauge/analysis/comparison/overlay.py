"""One metric of several runs, on the time since each one's start."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from jobgauge.analysis.comparison.figures import title_of
from jobgauge.analysis.drawing.charts import MAX_POINTS
from jobgauge.model.catalogue import metric_named
from jobgauge.series.block import Block, JobSeries
from jobgauge.series.grid import Grid, Points
from jobgauge.series.views import over_devices, view_at


@dataclass(frozen=True)
class RunLine:
    run: int  # its place among the compared runs, from 0
    values: Points  # the mean over its nodes
    sparse: bool  # its samples are further apart than the times, so a null is no outage


@dataclass(frozen=True)
class Overlay:
    metric: str
    title: str
    unit: str
    times: list[float]  # seconds since the start
    lines: list[RunLine]  # of the runs that have the metric


def overlay_of(metric: str, runs: Iterable[tuple[int | None, JobSeries]]) -> Overlay:
    """Each run comes with its start time. Only its nodes' totals are kept while the next is read."""
    by_run = {place: _since(start, series, metric) for place, (start, series) in enumerate(runs)}
    by_run = {place: blocks for place, blocks in by_run.items() if blocks}
    times, lines = [], []
    if by_run:
        grid = Grid.spanning([block for blocks in by_run.values() for block in blocks], MAX_POINTS)
        times = (grid.times_ms / 1000).tolist()
        lines = [RunLine(place, grid.mean(own), grid.is_finer_than(own)) for place, own in by_run.items()]
    return Overlay(metric, title_of(metric), metric_named(metric).unit, times, lines)


def _since(start: int | None, series: JobSeries, metric: str) -> list[Block]:
    blocks = over_devices(view_at(series, metric, "node"))
    if not blocks:
        return []
    start_ms = start * 1000 if start else min(int(block.times_ms[0]) for block in blocks)
    # The grid takes the interval of the slowest node, and one node may have had another in each run.
    return [
        replace(
            one, key=one.key._replace(node=f"{start_ms} {one.key.node}"), times_ms=one.times_ms - start_ms
        )
        for one in blocks
    ]
