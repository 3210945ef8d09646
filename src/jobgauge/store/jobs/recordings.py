"""Commands that `jobgauge run` measured. Each is a run of its own, which comes whole with its series."""

from sqlalchemy import Connection, select, update

from jobgauge.model.job import Job
from jobgauge.model.run import Run
from jobgauge.series.block import JobSeries
from jobgauge.store.derived.archive import write_archive
from jobgauge.store.jobs.run_rows import job_of, row_of
from jobgauge.store.jobs.runs import insert_run
from jobgauge.store.queries.facts import text_fact
from jobgauge.store.schema.run_tables import runs


def put_recording(connection: Connection, job: Job, series: JobSeries) -> int:
    """It replaces what was imported while it was still being written."""
    same = runs.c.job_id == job.job_id, text_fact("recording", "id") == (job.recording and job.recording.id)
    known = connection.execute(select(runs.c.id, runs.c.facts).where(*same)).first()
    if known is None:
        run_id = insert_run(connection, Run.first_seen(job))
    elif _extent(job) <= _extent(job_of(known.facts)):
        return int(known.id)
    else:
        run_id = known.id
        connection.execute(
            update(runs).where(runs.c.id == run_id).values(stale=runs.c.stale + 1), row_of(job)
        )
    write_archive(connection, run_id, series)
    return run_id


def _extent(job: Job) -> tuple[bool, int, float]:
    return job.has_ended, job.observed_at, (job.recording and job.recording.cpu_seconds) or 0
