"""Jobs, as the routes' answers give them."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection

from jobgauge.clustercockpit.job_figures import job_figures, site_cluster
from jobgauge.clustercockpit.job_meta import Tag, job_document
from jobgauge.model.job import Job
from jobgauge.model.submission import SECRET_KEYS
from jobgauge.store.access import Caller
from jobgauge.store.jobs import labels
from jobgauge.store.jobs.cluster_configs import read_cluster_configs
from jobgauge.store.queries.cockpit_search import read_job, read_statistics

_RUNNING, _ARCHIVED = 1, 3  # of `monitoringStatus`


def document(connection: Connection, caller: Caller, run_id: int) -> dict[str, Any]:
    return documents(connection, caller, {run_id: read_job(connection, run_id)}, with_metadata=True)[0]


def documents(
    connection: Connection, caller: Caller, jobs: Mapping[int, Job], with_metadata: bool
) -> list[dict[str, Any]]:
    # A scheduler learns only what it could have reported itself, and no script.
    readable = jobs if caller.identity.may_read else {}
    ids, tags = labels.public_ids(connection, jobs), labels.read_tags(connection, readable)
    metadata = labels.read_metadata(connection, readable) if with_metadata else {}
    statistics, configs = read_statistics(connection, list(readable)), read_cluster_configs(connection)
    found = []
    for run_id, job in jobs.items():
        own_tags = [Tag(*tag) for tag in tags.get(run_id, ()) if caller.reads_tag(tag[2])]
        hidden = () if caller.identity.sees_script_of(job.user) else SECRET_KEYS
        seen = {key: text for key, text in metadata.get(run_id, {}).items() if key not in hidden}
        one = {"id": ids[run_id], **job_document(job, own_tags, seen)}
        one["monitoringStatus"] = _RUNNING if job.is_active else _ARCHIVED
        one["metaData"] = one.get("metaData") if with_metadata and readable else None
        if readable:
            one |= job_figures(job, statistics.get(run_id, {}), site_cluster(configs.get(job.cluster or "")))
        found.append(one)
    return found
