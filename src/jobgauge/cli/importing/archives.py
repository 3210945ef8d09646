"""Archives into the store. Each commit holds whole jobs, so an import can stop anywhere and resume."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import islice

from jobgauge.analysis.limits import Limits
from jobgauge.analysis.wording import counted
from jobgauge.cli.importing.job_db import import_job_db
from jobgauge.cli.sources.archives import Archives
from jobgauge.clustercockpit.archive_entry import Entry
from jobgauge.clustercockpit.archived_job import read_job
from jobgauge.model.errors import BadInputError
from jobgauge.model.submission import SCRIPT_KEY
from jobgauge.server.background.summarise import summary_of
from jobgauge.store.database import Database
from jobgauge.store.derived.archive import packed
from jobgauge.store.jobs.archive_imports import ImportedJob, known_digests, put_jobs
from jobgauge.store.jobs.cluster_configs import put_cluster_config
from jobgauge.store.jobs.forgotten import Forgotten

# A running server's samples wait for each commit, and an interruption loses what is not yet in one.
JOBS_PER_COMMIT, _BYTES_PER_COMMIT, _SECONDS_PER_COMMIT = 200, 8 << 20, 2
_ENTRIES_PER_QUERY = 100


class ArchiveImport:
    def __init__(self, archives: Archives, database: Database, limits: Limits) -> None:
        self._archives, self._database, self._limits = archives, database, limits
        self._stored = self._unchanged = self._forgotten = 0

    def run(self) -> Iterator[str]:
        """Gives the lines that say what was done."""
        archives = self._archives
        if archives.archives:
            self._store_jobs()
            line = f"Imported {counted(self._stored, 'archived job')} into {self._database.place}"
            known = f", and {self._unchanged:,} {'was' if self._unchanged == 1 else 'were'} there already"
            yield line + known if self._unchanged else line
            if self._forgotten:
                yield f"Left out {counted(self._forgotten, 'job')} of users whose data was removed"
        # Afterwards, so that the jobs which have series are there already.
        for index in archives.indexes:
            yield import_job_db(index, archives, self._database)

    def _store_jobs(self) -> None:
        held: list[ImportedJob] = []
        size, due = 0, time.monotonic() + _SECONDS_PER_COMMIT
        for job in self._archives.each(partial(prepared, self._limits), self._new_entries()):
            held.append(job)
            size += job.series.size
            if len(held) >= JOBS_PER_COMMIT or size >= _BYTES_PER_COMMIT or time.monotonic() >= due:
                self._commit(held)
                held, size, due = [], 0, time.monotonic() + _SECONDS_PER_COMMIT
        self._commit(held)
        with self._database.write() as connection:
            for archive in self._archives.archives:
                for name, text in archive.clusters.items():
                    put_cluster_config(connection, name, text.decode("utf-8-sig", "replace"))

    def _commit(self, jobs: list[ImportedJob]) -> None:
        with self._database.write() as connection:
            forgotten = Forgotten(connection)
            kept = [
                one._replace(tags=[tag for tag in one.tags if not forgotten.has_tag(tag[2])])
                for one in jobs
                if not forgotten.has_job(one.job)
            ]
            put_jobs(connection, kept)
        self._stored += len(kept)
        self._forgotten += len(jobs) - len(kept)

    def _new_entries(self) -> Iterator[Entry]:
        entries = self._archives.entries()
        while some := [(entry, entry.digest) for entry in islice(entries, _ENTRIES_PER_QUERY)]:
            with self._database.read() as connection:
                known = known_digests(connection, [digest for _, digest in some])
            new = [entry for entry, digest in some if digest not in known]
            self._unchanged += len(some) - len(new)
            self._archives.advance(len(some) - len(new))
            yield from new


def prepared(limits: Limits, entry: Entry) -> ImportedJob:
    """All that can be done without the database."""
    if entry.meta is None and not entry.fault:
        raise BadInputError(f"{entry.meta_place}: no meta.json beside it says which job this is")
    job, series, tags, metadata = read_job(entry)
    labels = [(tag.type, tag.name, tag.scope or "") for tag in tags]
    summary = summary_of(job, series, limits, metadata.get(SCRIPT_KEY))
    return ImportedJob(entry.digest, job, packed(series, quickly=True), summary, labels, metadata)
