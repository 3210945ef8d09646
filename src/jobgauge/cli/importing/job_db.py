"""The part of `jobgauge import` that loads a job.db: its jobs, their ids, tags and metadata."""

from itertools import islice
from pathlib import Path

from jobgauge.analysis.wording import counted
from jobgauge.cli.sources.archives import Archives
from jobgauge.clustercockpit.job_db import opened
from jobgauge.clustercockpit.job_meta import CockpitJob, Tag
from jobgauge.store.database import Database
from jobgauge.store.jobs import labels
from jobgauge.store.jobs.archive_imports import put_indexed_job
from jobgauge.store.jobs.forgotten import Forgotten

_JOBS_PER_COMMIT = 200  # a running server's samples wait for each


def import_job_db(path: Path, archives: Archives, database: Database) -> str:
    """Gives the line that says what was done."""
    stored = 0
    with opened(path) as index:
        with database.write() as connection:
            forgotten = Forgotten(connection)
            named = {
                number: _row(tag) for number, tag in index.tags().items() if not forgotten.has_tag(tag.scope)
            }
            labels.put_foreign_tags(connection, named)
        jobs = index.jobs()
        while some := list(islice(jobs, _JOBS_PER_COMMIT)):
            with database.write() as connection:
                for number, given in some:
                    if not isinstance(given, CockpitJob):
                        archives.skip(str(given))
                    elif not forgotten.has_job(given.job):
                        tags = [_row(tag) for tag in given.tags if not forgotten.has_tag(tag.scope)]
                        put_indexed_job(connection, number, given.job, tags, given.metadata)
                        stored += 1
            archives.advance(len(some))
    return f"Imported the ids, tags and metadata of {counted(stored, 'job')} from {path}"


def _row(tag: Tag) -> labels.Tag:
    return tag.type, tag.name, tag.scope or "global"
