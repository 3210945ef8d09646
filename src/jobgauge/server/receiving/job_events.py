"""A Slurm adapter's reports, whether they come over HTTP or NATS.

Each function takes the JSON as it came. It raises BadInputError, or NoChangeError for a repeated report.
`only_cluster` is the cluster that the sender is bound to.
"""

import threading
import time
from dataclasses import replace

from sqlalchemy import Connection

from jobgauge.clustercockpit.bodies import NodeReports, Stop, decode, decode_start
from jobgauge.clustercockpit.cluster_json import parse_cluster, sub_clusters_of
from jobgauge.model.errors import JobgaugeError
from jobgauge.model.job import Job
from jobgauge.model.text import quoted
from jobgauge.server.site import Site
from jobgauge.store.jobs.cluster_configs import read_cluster_configs
from jobgauge.store.jobs.labels import add_tags
from jobgauge.store.jobs.node_states import NodeState, put_node_states
from jobgauge.store.jobs.reported_runs import NoChangeError, advance_running, runs_named, start_run, stop_run
from jobgauge.store.jobs.submissions import amend_metadata
from jobgauge.store.store import Store

_MIB = 1 << 20


class OtherClusterError(JobgaugeError):
    """The sender is bound to another cluster."""


def start_job(store: Store, body: bytes | str, only_cluster: str | None = None) -> int:
    """Gives the run's id."""
    job, tags, metadata = decode_start(body)
    _check_cluster(job.cluster, only_cluster)
    with store.database.write() as connection:
        run_id = start_run(connection, _with_sub_cluster(connection, job), int(time.time()))
        add_tags(connection, run_id, [(tag.type, tag.name, tag.scope or "global") for tag in tags])
        amend_metadata(connection, run_id, metadata)
    return run_id


def stop_job(store: Store, body: bytes | str, only_cluster: str | None = None) -> int:
    """Gives the run's id."""
    stop: Stop = decode(body, Stop)
    cluster = stop.cluster or only_cluster
    _check_cluster(cluster, only_cluster)
    with store.database.write() as connection:
        known = runs_named(connection, stop.job_id, cluster, stop.start_time)
        if not known:
            raise NoChangeError(f"there is no job {stop.job_id} to stop")
        return stop_run(connection, known, stop.state, stop.stop_time)


def report_node_states(store: Store, body: bytes | str, only_cluster: str | None = None) -> None:
    reports: NodeReports = decode(body, NodeReports)
    _check_cluster(reports.cluster, only_cluster)
    now = int(time.time())
    states = [
        NodeState(
            reports.cluster,
            node.hostname,
            now,
            node.state,
            node.cpus_allocated,
            None if node.memory_allocated is None else node.memory_allocated * _MIB,
            node.gpus_allocated,
            node.jobs_running,
        )
        for node in reports.nodes or ()
    ]
    with store.database.write() as connection:
        put_node_states(connection, states)


def time_reported_jobs(site: Site, stop: threading.Event, interval_s: float) -> None:
    while not stop.wait(interval_s):
        advance_running(site.store.database, int(time.time()))


def _with_sub_cluster(connection: Connection, job: Job) -> Job:
    """The adapter leaves it blank. It is that of the job's first host, where a cluster.json says so."""
    config = read_cluster_configs(connection).get(job.cluster or "")
    if config and job.cockpit and not job.cockpit.sub_cluster:
        for sub_cluster in sub_clusters_of(parse_cluster(config.encode()), job.node_names[0]):
            return replace(job, cockpit=replace(job.cockpit, sub_cluster=sub_cluster.name))
    return job


def _check_cluster(cluster: str | None, only_cluster: str | None) -> None:
    if only_cluster not in (None, cluster):
        raise OtherClusterError(f"this token cannot write for cluster {quoted(cluster or '')}")
