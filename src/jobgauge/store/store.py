"""A data folder: the one object that the server and the commands hold."""

import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection, exists, or_, select

from jobgauge.model.batch import Batch
from jobgauge.model.errors import JobgaugeError
from jobgauge.model.job import Job
from jobgauge.model.run import Run
from jobgauge.series.attribution import before, one_source_each
from jobgauge.series.block import JobSeries, Span
from jobgauge.store.daily.changes import delete_runs
from jobgauge.store.database import Database
from jobgauge.store.derived import fetched, summaries
from jobgauge.store.derived.archive import (
    archived_nodes,
    is_bulky,
    packed,
    read_archive,
    write_archive,
    write_in_pieces,
    write_packed,
)
from jobgauge.store.derived.prepared import is_stale
from jobgauge.store.derived.stale_runs import (
    Finder,
    StaleRun,
    active_runs,
    count_stale_runs,
    ended_runs,
    note_rules,
)
from jobgauge.store.derived.summaries import Summary
from jobgauge.store.jobs.forgotten import Forgotten
from jobgauge.store.jobs.marks import read_mark, write_mark
from jobgauge.store.jobs.recordings import put_recording
from jobgauge.store.jobs.runs import Runs, insert_run
from jobgauge.store.people.credentials import Credentials
from jobgauge.store.people.user_sessions import UserSessions
from jobgauge.store.people.users import Users
from jobgauge.store.retention.job_series import final_among, keep_summaries
from jobgauge.store.retention.node_samples import has_whole_samples
from jobgauge.store.samples import collected
from jobgauge.store.samples.arrivals import drain_arrivals
from jobgauge.store.samples.collected_frames import Collected
from jobgauge.store.samples.frames import FrameWriter
from jobgauge.store.samples.nodes import Node, last_samples_ms, list_nodes
from jobgauge.store.samples.reading import read_series
from jobgauge.store.schema.derived_tables import archived_blocks, archived_topologies, fetched_series
from jobgauge.store.schema.run_tables import runs
from jobgauge.store.schema.sample_tables import nodes

_UNSEEN_END_SLACK_S = 600
_NEVER_MS = 2**62
_NO_SERIES = JobSeries()
_ARCHIVES = (archived_blocks, archived_topologies, fetched_series)
_RUNS_PER_QUERY = 500
_EXAMPLES = "examples loaded"


class Store:
    def __init__(self, folder: Path, url: str = "") -> None:
        self.database = Database(folder, url)
        self.runs = Runs(self.database)
        self.credentials = Credentials(self.database)
        self.users = Users(self.database)
        self.user_sessions = UserSessions(self.database, self.users)
        self.collected = Collected(self.database)
        self._frames = FrameWriter(self.database)

    def close(self) -> None:
        self.database.close()

    def add_samples(self, batches: Sequence[Batch]) -> list[JobgaugeError | None]:
        """Commits the batches together, and gives for each the reason why it was not stored, or None."""
        return self._frames.add(batches)

    def series_of(self, run: Run) -> JobSeries:
        with self.database.read() as connection:
            archived = read_archive(connection, run.run_id or 0)
            stale = connection.scalar(select(runs.c.stale).where(runs.c.id == run.run_id))
            if not run.job.is_active and not stale:
                return archived
            return _joined(connection, run.run_id or 0, run.job, archived)

    def part_of_series(
        self, run: Run, metrics: Collection[str], span_ms: Span, node: str | None = None
    ) -> JobSeries:
        """Reads only these metrics of an archive, and only this span of raw frames."""
        with self.database.read() as connection:
            archived = read_archive(connection, run.run_id or 0, metrics, span_ms, node)
            # While the run is stale, its archive may hold only some of its nodes.
            if archived.blocks and not is_stale(connection, run.run_id or 0):
                return archived
            there = replace(run.job, node_names=(node,)) if node else run.job
            raw = _raw_series(connection, there, span_ms, metrics)
            fresh = [*raw, fetched.read_fetched(connection, run.run_id or 0)]
            series = _completed(connection, run.job, archived, fresh).part(metrics, span_ms)
            return series.of_nodes([node]) if node else series

    def series_of_each(self, found: Sequence[Run]) -> Iterator[JobSeries]:
        """As `series_of`, without its queries for the many runs of an array that no agent saw."""
        for start in range(0, len(found), _RUNS_PER_QUERY):
            some = found[start : start + _RUNS_PER_QUERY]
            query = select(runs.c.id).where(
                runs.c.id.in_([run.run_id for run in some]),
                or_(
                    runs.c.is_active,
                    runs.c.stale > 0,
                    *(exists().where(table.c.run_id == runs.c.id) for table in _ARCHIVES),
                ),
            )
            with self.database.read() as connection:
                may_have = set(connection.scalars(query))
            yield from (self.series_of(run) if run.run_id in may_have else _NO_SERIES for run in some)

    def runs_with_series(self, jobs: Mapping[int, Job]) -> set[int]:
        """Those that can have any. Most imported runs have none."""
        if not jobs:
            return set()
        names = {name for job in jobs.values() for name in job.node_names}
        with self.database.read() as connection:
            of_any = (
                select(table.c.run_id).where(table.c.run_id.in_(jobs)).distinct() for table in _ARCHIVES
            )
            archived = {run_id for query in of_any for run_id in connection.scalars(query)}
            last_ms = last_samples_ms(connection, list({*names, *map(_short, names)}))
        latest = {name: max(last_ms.get(name, 0), last_ms.get(_short(name), 0)) for name in names}
        return archived | {
            run_id
            for run_id, job in jobs.items()
            if job.start_time and any(latest[name] >= job.start_time * 1000 for name in job.node_names)
        }

    def series_of_stale(self, jobs: Mapping[int, Job]) -> Callable[[int], JobSeries]:
        """Gives the series by run id, and looks only where there can be any."""
        may_have = self.runs_with_series(jobs)
        return lambda run_id: self.joined_series(run_id, jobs[run_id]) if run_id in may_have else _NO_SERIES

    def joined_series(self, run_id: int, job: Job) -> JobSeries:
        """Its archive, completed by the nodes' samples."""
        with self.database.read() as connection:
            return _joined(connection, run_id, job, read_archive(connection, run_id))

    def series_by_node(self, run_id: int, job: Job) -> Iterator[JobSeries]:
        """As `joined_series`, one node and one transaction at a time."""
        with self.database.read() as connection:
            from_prometheus = fetched.read_fetched(connection, run_id)
            names = [*archived_nodes(connection, run_id), *job.node_names, *from_prometheus.nodes]
        for name in dict.fromkeys(names):
            there = replace(job, node_names=(name,) if name in job.node_names else ())
            with self.database.read() as connection:
                archived = read_archive(connection, run_id, node=name)
                fresh = [*_raw_series(connection, there), from_prometheus.of_nodes([name])]
                series = _completed(connection, job, archived, fresh)
            yield series

    def latest_series(self, job: Job, since: int) -> JobSeries:
        with self.database.read() as connection:
            return one_source_each(*_raw_series(connection, job, (since * 1000, _NEVER_MS)))

    def nodes(self) -> list[Node]:
        with self.database.read() as connection:
            return list_nodes(connection, nodes)

    def all_nodes(self) -> list[Node]:
        """Also those that have a collector and no agent."""
        with self.database.read() as connection:
            found = list_nodes(connection)
        latest = {(node.name, node.cluster): node for node in sorted(found, key=lambda n: n.last_sample_ms)}
        return [latest[name] for name in sorted(latest)]

    def node_series(self, name: str, cluster: str | None, span_ms: Span) -> JobSeries:
        with self.database.read() as connection:
            return one_source_each(
                read_series(connection, cluster, [name], span_ms, job=None),
                collected.node_series(collected.read_sent(connection, cluster, [name], span_ms)),
            )

    def stale_runs(self, limit: int, finders: Sequence[Finder] = (ended_runs, active_runs)) -> list[StaleRun]:
        drain_arrivals(self.database)
        while True:
            with self.database.read() as connection:
                found = [run for find in finders for run in find(connection, limit)][:limit]
                if not (final := final_among(connection, [run.run_id for run in found])):
                    return found
            keep_summaries(self.database, final)

    def count_stale_runs(self) -> int:
        with self.database.read() as connection:
            return count_stale_runs(connection)

    def save_summaries(self, made: Sequence[tuple[StaleRun, Summary, JobSeries]]) -> None:
        """In one commit, after those of bulky archives. The series include what was archived before."""
        archives = {}
        for stale, _, series in made:
            if stale.job.is_active or not (series.blocks or series.topologies):
                continue
            if is_bulky(series):
                write_in_pieces(self.database, stale.run_id, series)
            else:
                archives[stale.run_id] = packed(series)  # first, since samples wait for the lock
        with self.database.write() as connection:
            wanted = select(runs.c.id).where(runs.c.id.in_([stale.run_id for stale, _, _ in made]))
            left = set(connection.scalars(wanted))  # a job may have been deleted meanwhile
            if not (made := [one for one in made if one[0].run_id in left]):
                return
            for run_id in left & archives.keys():
                write_packed(connection, run_id, archives[run_id])
            summaries.write_summaries(connection, [(stale, summary) for stale, summary, _ in made])
            fetched.drop_archived(connection, [stale.run_id for stale, _, _ in made])

    def use_rules(self, rules: str) -> None:
        """Marks the summaries that were made by other rules or thresholds."""
        deque(note_rules(self.database, rules), 0)

    def set_examples(self, examples: Sequence[tuple[Run, JobSeries]]) -> None:
        with self.database.write() as connection:
            delete_runs(connection, runs.c.is_example)
            for run, series in examples:
                write_archive(connection, insert_run(connection, run, is_example=True), series)
            write_mark(connection, _EXAMPLES, int(time.time()) if examples else 0)

    def has_examples(self) -> bool:
        """By a mark, as looking for them would read every run."""
        return bool(self.read_mark(_EXAMPLES))

    def add_recording(self, job: Job, series: JobSeries) -> int | None:
        with self.database.write() as connection:
            return None if Forgotten(connection).has_job(job) else put_recording(connection, job, series)

    def read_mark(self, name: str) -> int | None:
        with self.database.read() as connection:
            return read_mark(connection, name)

    def write_mark(self, name: str, moment: int) -> None:
        with self.database.write() as connection:
            write_mark(connection, name, moment)


def _short(node: str) -> str:
    return node.partition(".")[0]


def _joined(connection: Connection, run_id: int, job: Job, archived: JobSeries) -> JobSeries:
    fresh = [*_raw_series(connection, job), fetched.read_fetched(connection, run_id)]
    return _completed(connection, job, archived, fresh)


def _completed(
    connection: Connection, job: Job, archived: JobSeries, fresh: Sequence[JobSeries]
) -> JobSeries:
    """What is derived from the remains of a job's samples only fills the gaps of its archive."""
    may_replace = archived.sources and has_whole_samples(connection, job.start_time or 0)
    return one_source_each(before(archived, fresh) if may_replace else archived, *fresh)


def _raw_series(
    connection: Connection, job: Job, within_ms: Span = (0, _NEVER_MS), metrics: Collection[str] = ()
) -> list[JobSeries]:
    """A job's samples count only from its own nodes, during its run."""
    if job.start_time is None or job.raw_id is None:
        return []
    end_s = job.end_time or (int(time.time()) if job.is_active else job.observed_at) + _UNSEEN_END_SLACK_S
    # Slurm's times are cut to whole seconds.
    span_ms = (max(job.start_time * 1000, within_ms[0]), min(end_s * 1000 + 999, within_ms[1]))
    own = read_series(connection, job.cluster, job.node_names, span_ms, job.raw_id, metrics=metrics)
    if job.recording or job.is_archived:  # these came with their series
        return [own]
    if metrics and len({block.key[:2] for block in own.blocks}) == len(metrics) * len(job.node_names):
        return [own]  # no other source would be chosen
    if metrics:  # by cpu_user, the threads that a collector's samples are charged from are known
        wider = {*metrics, "cpu_user"}
        own = read_series(connection, job.cluster, job.node_names, span_ms, job.raw_id, metrics=wider)
    # A collector's samples name no job, so those after the last sign of this one may be the next one's.
    last_ms = span_ms[1] if job.end_time or job.is_active else min(job.observed_at * 1000, within_ms[1])
    return [own, collected.read_job_series(connection, job, (span_ms[0] + 1, last_ms), own)]
