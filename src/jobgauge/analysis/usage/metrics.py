"""A summary of each metric of a job, and of each file system."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from jobgauge.model.catalogue import CATALOGUE, metric_named
from jobgauge.model.job import Job
from jobgauge.series.block import Block, JobSeries

if TYPE_CHECKING:
    from jobgauge.series.grid import Grid

FILESYSTEM_PREFIX = "fs_"
_SPARKLINE_POINTS = 32
_UNITS = {metric.unit for metric in CATALOGUE.values()} - {"share"}


@dataclass(frozen=True)
class Part:
    node: str
    id: str | None  # None for the whole node
    avg: float
    min: float
    max: float


@dataclass(frozen=True)
class MetricSummary:
    unit: str
    avg: float
    min: float
    max: float
    scopes: list[str]
    shared: bool
    sparkline: list[float | None]  # the mean over the nodes, from the job's first sample to its last
    parts: list[Part] = field(default_factory=list)  # at the scope that was asked for


@dataclass(frozen=True)
class Filesystem:
    name: str
    type: str
    read_bw: MetricSummary | None = None
    write_bw: MetricSummary | None = None
    read_req: MetricSummary | None = None
    write_req: MetricSummary | None = None
    open: MetricSummary | None = None
    close: MetricSummary | None = None
    create: MetricSummary | None = None
    seek: MetricSummary | None = None
    fsync: MetricSummary | None = None
    accesses: MetricSummary | None = None
    inodes: MetricSummary | None = None


def in_catalogue_order(names: Sequence[str]) -> list[str]:
    return [name for name in CATALOGUE if name in names] + sorted(set(names) - CATALOGUE.keys())


def type_and_mount(device: str) -> tuple[str, str]:
    kind, colon, mount = device.partition(":")
    return (kind, mount) if colon else ("", device)


def summarise_metrics(series: JobSeries, scope: str | None = None) -> dict[str, MetricSummary]:
    if not series.measured:
        return {}
    from jobgauge.series.grid import Grid

    grid = Grid.spanning(series.measured, _SPARKLINE_POINTS)
    return {name: _summary(series, name, grid, scope) for name in in_catalogue_order(series.metrics)}


def summarise_job_metrics(job: Job, series: JobSeries, scope: str | None = None) -> dict[str, MetricSummary]:
    """With what an archive adds: statistics without series, a site's units, and what includes other jobs."""
    found = summarise_metrics(series, scope)
    for one in job.cockpit.metrics if job.cockpit else ():
        metric = metric_named(one.metric)
        if one.metric not in found and one.statistics and not one.device:
            found[one.metric] = MetricSummary(metric.unit, *one.statistics, ["node"], metric.shared, [])
        if one.metric in found and one.doubt == "others":
            found[one.metric] = replace(found[one.metric], shared=True)
        elif one.metric in found and one.metric not in CATALOGUE and one.base in _UNITS:
            found[one.metric] = replace(found[one.metric], unit=one.base)
    return {name: found[name] for name in in_catalogue_order(list(found))} if job.cockpit else found


def statistics_of(series: JobSeries) -> dict[str, tuple[float, float, float]]:
    """Only each summary's avg, min and max, which take a third of its time."""
    if not series.measured:
        return {}
    from jobgauge.series.statistics import node_statistics
    from jobgauge.series.views import over_devices, view_at

    found = {name: node_statistics(over_devices(view_at(series, name, "node"))) for name in series.metrics}
    return {
        name: (_rounded(name, avg), _rounded(name, low), _rounded(name, high))
        for name, (avg, low, high) in found.items()
    }


def summarise_filesystems(series: JobSeries, scope: str | None = None) -> list[Filesystem]:
    by_device: dict[str, list[Block]] = defaultdict(list)
    for name in series.metrics:
        if name.startswith(FILESYSTEM_PREFIX) and name in CATALOGUE:
            for block in series.at_any_scope(name):
                by_device[block.key.device].append(block)
    if not by_device:
        return []
    from jobgauge.series.grid import Grid

    grid = Grid.spanning(series.measured, _SPARKLINE_POINTS)
    filesystems = []
    for device, blocks in by_device.items():
        own, (kind, mount) = JobSeries(tuple(blocks)), type_and_mount(device)
        figures = {
            name.removeprefix(FILESYSTEM_PREFIX): _summary(own, name, grid, scope) for name in own.metrics
        }
        filesystems.append(Filesystem(mount, kind, **figures))
    return sorted(filesystems, key=lambda filesystem: (filesystem.name, filesystem.type))


def _rounded(name: str, value: float) -> float:
    """A metric of unknown magnitude keeps the digits that float32 holds."""
    return round(value, CATALOGUE[name].decimals + 2) if name in CATALOGUE else float(f"{value:.7g}")


def _summary(series: JobSeries, name: str, grid: "Grid", scope: str | None) -> MetricSummary:
    from jobgauge.series.statistics import node_statistics, row_table
    from jobgauge.series.views import over_devices, scopes_available, view_at

    metric, rounded = metric_named(name), partial(_rounded, name)
    by_node = over_devices(view_at(series, name, "node"))
    avg, low, high = map(rounded, node_statistics(by_node))
    parts = []
    for block in over_devices(view_at(series, name, scope)) if scope else ():
        ids, table = row_table(block)
        if name in CATALOGUE:  # all at once, as a large job has tens of thousands
            rows = table.round(metric.decimals + 2).tolist()
        else:
            rows = [map(rounded, row) for row in table.tolist()]
        parts += [Part(block.key.node, part or None, *row) for part, row in zip(ids, rows, strict=True)]
    scopes = scopes_available(series, name)
    return MetricSummary(metric.unit, avg, low, high, scopes, metric.shared, grid.mean(by_node), parts)
