"""A job's series on one time axis of bounded length, with a row for each node that reported."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.usage.origin import AGENT, CPU_SHARES, source_of
from jobgauge.analysis.work.allocation import cpus_behind, cpus_on, is_alone_on
from jobgauge.analysis.work.summary import Phase
from jobgauge.analysis.work.vacancies import fill_vacancies
from jobgauge.series.block import Block
from jobgauge.series.grid import Grid
from jobgauge.series.views import over_devices, view_at

Table = NDArray[np.float64]

LEAST_POINTS = 4
# The share of a run, or of a phase, that the samples must cover to speak for it.
SEEN = 0.8
_MOST_POINTS = 480
_CPU_METRICS = ("cpu_busy", *CPU_SHARES)  # the best first
_FILTERS = threading.Lock()  # those of warnings are the whole process's


@contextmanager
def gaps_expected() -> Iterator[None]:
    """The mean of nothing is NaN, which is just what it should be."""
    with _FILTERS, warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", RuntimeWarning)
        yield


def known(value: float | np.floating) -> float | None:
    return float(value) if np.isfinite(value) else None


def row_medians(table: Table) -> Table:
    """As `nanmedian`, whose masked arrays cost a fifth of a short job's analysis."""
    ordered, counts = np.sort(table, axis=1), (~np.isnan(table)).sum(axis=1)  # NaN sorts last
    rows = np.arange(len(table))
    return np.asarray((ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2)


def smoothed(values: Table) -> Table:
    """The median of each point and its neighbours, so that one odd sample ends no phase."""
    before = np.concatenate([values[..., 1:2], values[..., :-1]], axis=-1)
    after = np.concatenate([values[..., 1:], values[..., -2:-1]], axis=-1)
    before, after = (np.where(np.isnan(one), values, one) for one in (before, after))
    return np.asarray(np.clip(values, np.minimum(before, after), np.maximum(before, after)))


def cpu_metric_of(measured: MeasuredJob) -> str | None:
    """Old archives have only the load. It is no less than the busy CPUs, so it can show idleness."""
    job, series = measured.job, measured.series
    loads = series.at_any_scope("cpu_load")
    if loads and job.whole_nodes and source_of(job, series, "cpu_load") != AGENT:
        return next(filter(series.at_any_scope, _CPU_METRICS), "cpu_load")
    return next(filter(series.at_any_scope, _CPU_METRICS), None)


class Course:
    def __init__(self, measured: MeasuredJob, metric: str) -> None:
        self.measured, self.series, self.metric = measured, measured.series, metric
        self.source = source_of(measured.job, self.series, metric)
        blocks = view_at(self.series, metric, "node")
        self.grid = Grid.spanning(blocks, _MOST_POINTS)
        self.size = self.grid.size
        rows = dict(zip((block.key.node for block in blocks), self.grid.rows(blocks), strict=True))
        self.vacant = fill_vacancies(measured, self.grid, rows) if metric == "cpu_busy" else set()
        self.nodes = [node for node, row in rows.items() if np.mean(~np.isnan(row)) + 1 / self.size >= SEEN]
        self.cpus = np.array([cpus_on(measured, node) or np.nan for node in self.nodes])
        self.is_alone = np.array([is_alone_on(measured, node) for node in self.nodes], bool)
        self.has_every_node = len(self.nodes) == measured.job.nodes
        self.busy = np.array([rows[node] for node in self.nodes], np.float64).reshape(-1, self.size)
        if metric in CPU_SHARES:
            self.busy *= np.array([cpus_behind(measured, metric, node) or np.nan for node in self.nodes])[
                :, None
            ]
        elif metric == "cpu_load":
            self.busy = np.fmin(self.busy, np.where(np.isnan(self.busy), np.nan, self.cpus[:, None]))
        elif metric != "cpu_busy":
            self.busy[:] = np.nan
        self._tables: dict[str, Table] = {}

    @classmethod
    def of(cls, measured: MeasuredJob, metric: str) -> "Course | None":
        """None unless the samples cover most of the run, with no suspension that would look like a pause."""
        job = measured.job
        run_s = job.elapsed_s or 0
        if job.state == "SUSPENDED" or (job.suspended_s or 0) > 0.05 * run_s:
            return None
        course = cls(measured, metric)
        seen_s = (course.size + 2) * course.grid.step_ms / 1000
        is_telling = course.size >= LEAST_POINTS and seen_s >= SEEN * run_s > 0
        return course if is_telling and course.nodes else None

    def table(self, metric: str) -> Table:
        """[node, time], with all file systems of a node together."""
        if metric not in self._tables:
            table = self._tables[metric] = np.full((len(self.nodes), self.size), np.nan)
            rows = {node: row for row, node in enumerate(self.nodes)}
            for block in over_devices(view_at(self.series, metric, "node")):
                if block.key.node in rows:
                    table[rows[block.key.node]] = self.grid.rows([block])[0]
        return self._tables[metric]

    def total(self, *metrics: str) -> Table:
        """The sum of those that are known."""
        tables = np.stack([self.table(metric) for metric in metrics])
        return np.where(np.isnan(tables).all(axis=0), np.nan, np.nansum(tables, axis=0))

    def if_alone(self, *metrics: str) -> Table:
        """What only the node can measure is the job's only if no other job was there."""
        return np.where(self.is_alone[:, None], self.total(*metrics), np.nan)

    def own_bytes(self) -> Table:
        storage = self.total("io_storage_read_bw", "io_storage_write_bw")
        return np.asarray(np.fmax(storage, self.total("io_read_bw", "io_write_bw")))

    @cached_property
    def busiest_samples(self) -> Table:
        """CPUs, on any node. In a long run, the mean over a point hides a burst."""
        highest = np.fmax.reduce(self.busy, axis=0)
        for block in self.series.of("cpu_busy"):
            points = np.searchsorted(self.grid.times_ms, block.times_ms).clip(0, self.size - 1)
            np.fmax.at(highest, points, block.values[0])
        return np.asarray(highest)

    def phase(self, span: slice) -> Phase:
        """A point stands for the time since the one before it, and the outer ones for the run's ends too."""
        job, (first, end, _) = self.measured.job, span.indices(self.size)
        start_time, end_time = (self._time_ms(point - 1) // 1000 for point in (first, end))
        slack_s = 2 * self.grid.step_ms // 1000 + 2
        if first == 0 and job.start_time is not None and start_time - job.start_time <= slack_s:
            start_time = job.start_time
        if job.end_time and job.end_time - end_time <= (slack_s if end == self.size else 0):
            end_time = job.end_time
        return Phase(start_time, end_time, max(0, min(end_time - start_time, job.elapsed_s or 0)))

    def over(self, block: Block, span: slice, summary: Callable[..., NDArray[np.floating]]) -> Table:
        """A figure for each row, from the samples themselves: putting every thread on the axis is slow."""
        first, end, _ = span.indices(self.size)
        low, high = np.searchsorted(
            block.times_ms, [self._time_ms(first - 1), self._time_ms(end - 1)], "right"
        )
        if high - low < 2:
            return np.full(len(block.ids), np.nan)
        figures = np.asarray(summary(block.values[:, low:high], axis=1), np.float64)
        return np.where(np.isfinite(figures), figures, np.nan)

    def _time_ms(self, point: int) -> int:
        return self.grid.start_ms + self.grid.step_ms * point


def mean_of_known(values: NDArray[np.floating], axis: int) -> NDArray[np.floating]:
    """`nanmean` copies its input, which only a table with gaps needs."""
    means = np.asarray(values.mean(axis=axis))
    return np.asarray(np.nanmean(values, axis=axis)) if np.isnan(means).any() else means
