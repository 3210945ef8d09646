"""Jobs from ClusterCockpit's archives. Each comes whole, with its series and its summary, in one commit."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from jobgauge.model.catalogue import NOT_MEASURED
from jobgauge.model.job import Job
from jobgauge.model.merge import merge
from jobgauge.model.run import Run
from jobgauge.series.attribution import COLLECTOR
from jobgauge.store.derived.archive import PackedSeries, archived_metrics, write_packed
from jobgauge.store.derived.stale_runs import StaleRun
from jobgauge.store.derived.summaries import Summary, write_summaries
from jobgauge.store.jobs import labels
from jobgauge.store.jobs.run_rows import row_of
from jobgauge.store.jobs.runs import insert_run, matching_run, record_run
from jobgauge.store.retention.job_series import reopen
from jobgauge.store.schema.run_tables import archive_imports, runs


class ImportedJob(NamedTuple):
    digest: str
    job: Job
    series: PackedSeries
    summary: Summary
    tags: Sequence[labels.Tag]
    metadata: Mapping[str, str]


def known_digests(connection: Connection, digests: Collection[str]) -> set[str]:
    digest = archive_imports.c.digest
    return set(connection.scalars(select(digest).where(digest.in_(digests))))


def put_jobs(connection: Connection, imported: Iterable[ImportedJob]) -> None:
    summaries: dict[int, tuple[StaleRun, Summary]] = {}
    digests: dict[int, str] = {}
    for one in imported:
        if known := matching_run(connection, one.job):
            # The merged job may know more than the archive, so its summary is left to be made again.
            run_id = _merge(connection, one, *known)
        else:
            run_id = insert_run(connection, Run.first_seen(one.job))
            write_packed(connection, run_id, one.series, is_new=True)
            summaries[run_id] = StaleRun(one.job, run_id, 1), one.summary
        labels.add_tags(connection, run_id, one.tags)
        labels.put_metadata(connection, run_id, one.metadata)
        digests[run_id] = one.digest
    if summaries:
        write_summaries(connection, list(summaries.values()))
    if digests:
        connection.execute(delete(archive_imports).where(archive_imports.c.run_id.in_(digests)))
        rows = [{"run_id": run_id, "digest": digest} for run_id, digest in digests.items()]
        connection.execute(insert(archive_imports), rows)


def put_indexed_job(
    connection: Connection,
    number: int | None,
    job: Job,
    tags: Iterable[labels.Tag],
    metadata: Mapping[str, str],
) -> None:
    """A row of job.db. Of a job that was archived, it adds only the id and later tags and metadata."""
    known = matching_run(connection, job)
    run_id = known[0] if known and known[1].is_archived else record_run(connection, job)
    labels.add_tags(connection, run_id, tags)
    labels.put_metadata(connection, run_id, metadata)
    if number is not None and 0 < number < labels.OWN_IDS_FROM:
        labels.put_foreign_id(connection, run_id, number)


def _merge(connection: Connection, one: ImportedJob, run_id: int, known: Job) -> int:
    """The agent's and Prometheus' series stay, since they are the job's own and not the node's.

    A collector's give way, as they may begin halfway through the job.
    """
    has_series = any(
        metric != NOT_MEASURED and not (one.series.blocks and source == COLLECTOR)
        for metric, source in archived_metrics(connection, run_id)
    )
    facts = one.job.cockpit
    if not has_series or (known.is_archived and one.series.blocks):
        write_packed(connection, run_id, one.series)
        if one.series.blocks:
            reopen(connection, run_id)
    else:
        facts = known.cockpit or (facts and replace(facts, is_archived=False, metrics=()))
    merged = replace(merge(known, one.job), cockpit=facts)
    connection.execute(update(runs).where(runs.c.id == run_id).values(stale=runs.c.stale + 1), row_of(merged))
    return run_id
