"""`GET /metrics`: running jobs and the server's own health, for Prometheus to scrape."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from fastapi import APIRouter, Response
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from jobgauge import __version__
from jobgauge.model.job_query import JobQuery
from jobgauge.model.job_row import JobRow
from jobgauge.server.administration.health import store_health
from jobgauge.server.auth import Viewer
from jobgauge.server.site import Site
from jobgauge.server.this_site import ThisSite
from jobgauge.store.access import Identity
from jobgauge.store.queries.job_filters import LACKS_SUMMARY
from jobgauge.store.queries.job_order import ordered_ids
from jobgauge.store.queries.job_search import count_rows, read_rows
from jobgauge.store.shards.states import ShardState

router = APIRouter()
METRICS_PATH = "/metrics"
MAX_JOBS = 10_000

_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"
_LARGEST_RUNNING = JobQuery(states=("RUNNING",), sort="cpus", descending=True)
# Not the job's name, which is whatever its user likes. `job` is Prometheus' own label.
_LABELS = ("cluster", "job_id", "user", "account", "partition")
_OF_EACH_JOB: dict[str, tuple[str, Callable[[JobRow], float | None]]] = {
    "cpus": ("CPUs that the job was given.", lambda row: row.cpus),
    "gpus": ("GPUs that the job was given.", lambda row: row.gpus),
    "memory_bytes": ("Memory that the job was given.", lambda row: row.memory_bytes),
    "start_time_seconds": ("When the job started.", lambda row: row.start_time),
    "cpu_seconds": ("CPU time that the job has used so far.", lambda row: row.usage.cpu_seconds),
    "cpu_efficiency_ratio": ("The share of its CPUs in use so far.", lambda row: row.usage.cpu_efficiency),
    "memory_peak_bytes": ("The job's highest memory use so far.", lambda row: row.usage.memory_peak_bytes),
    "gpu_efficiency_ratio": (
        "The share of its GPUs in use so far.",
        lambda row: None if row.usage.gpu_is_upper_bound else row.usage.gpu_efficiency,
    ),
}


@router.get(METRICS_PATH)
def metrics(site: ThisSite, viewer: Viewer) -> Response:
    registry = CollectorRegistry()
    registry.register(_Collector(site, viewer))
    if viewer.sees_everything:
        ProcessCollector(registry=registry)
    return Response(generate_latest(registry), media_type=_TEXT_FORMAT)


@dataclass(eq=False)
class _Collector:
    site: Site
    viewer: Identity

    def collect(self) -> Iterator[Metric]:
        yield from _of_jobs(self.site, self.viewer)
        if self.viewer.sees_everything:
            yield from _health(self.site)


def _of_jobs(site: Site, viewer: Identity) -> Iterator[Metric]:
    with site.store.database.read() as connection:
        running = count_rows(connection, viewer, _LARGEST_RUNNING)
        largest = ordered_ids(connection, viewer, _LARGEST_RUNNING, MAX_JOBS, [~LACKS_SUMMARY])
        found = read_rows(connection, viewer, largest)
        # Prometheus refuses a series that comes twice.
        rows = {
            tuple(getattr(row, name) or "" for name in _LABELS): row
            for row in found
            if isinstance(row, JobRow)
        }
    yield GaugeMetricFamily("jobgauge_running_jobs", "Running jobs that this token may see.", running)
    yield GaugeMetricFamily(
        "jobgauge_jobs_left_out", "Running jobs that have no series.", running - len(rows)
    )
    for name, (meaning, value_of) in _OF_EACH_JOB.items():
        family = GaugeMetricFamily(f"jobgauge_job_{name}", meaning, labels=_LABELS)
        for labels, row in rows.items():
            if (value := value_of(row)) is not None:
                family.add_metric(labels, value)
        yield family
    family = GaugeMetricFamily("jobgauge_job_finding", "1 for each finding.", labels=(*_LABELS, "finding"))
    for labels, row in rows.items():
        for finding in row.findings:
            family.add_metric((*labels, finding.id), 1)
    yield family


def _of_shards(shards: list[ShardState]) -> Iterator[Metric]:
    is_up = GaugeMetricFamily("jobgauge_shard_up", "1 if the shard answers.", labels=["shard"])
    size = GaugeMetricFamily("jobgauge_shard_bytes", "The size of its database.", labels=["shard"])
    for shard in shards:
        is_up.add_metric([str(shard.number)], shard.problem is None)
        if shard.database_bytes is not None:
            size.add_metric([str(shard.number)], shard.database_bytes)
    yield from (is_up, size)


def _health(site: Site) -> Iterator[Metric]:
    store = store_health(site.store)
    build = GaugeMetricFamily("jobgauge_build_info", "The server's version.", labels=["version"])
    build.add_metric([__version__], 1)
    slurm = GaugeMetricFamily("jobgauge_slurm_problems", "Failures at the latest poll.", labels=["cluster"])
    for cluster, poll in site.polls().items():
        slurm.add_metric([cluster], len(poll.problems))
    yield from (build, slurm)
    gauges = {
        "nodes": ("Nodes that have sent samples.", store.nodes),
        "silent_nodes": ("Those silent for 5 minutes.", store.silent_nodes),
        "runs_to_analyse": ("Runs whose analysis is due.", store.runs_to_analyse),
        "database_bytes": ("The size of the database.", store.database_bytes),
    }
    yield from (GaugeMetricFamily(f"jobgauge_{name}", *gauge) for name, gauge in gauges.items())
    if store.shards:
        yield from _of_shards(store.shards)
    if prometheus := site.prometheus_health():
        is_up, failed = not prometheus.problem, prometheus.failed_queries
        yield GaugeMetricFamily("jobgauge_prometheus_up", "1 if Prometheus answered when last asked.", is_up)
        yield CounterMetricFamily("jobgauge_prometheus_failed_queries", "Queries that it refused.", failed)
