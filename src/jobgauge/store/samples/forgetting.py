"""Takes the series of forgotten jobs out of the nodes' samples. Their hardware threads become the node's."""

import logging
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial

from sqlalchemy import Connection, Table, select

from jobgauge.model.catalogue import CATALOGUE
from jobgauge.model.frames import SeriesKey
from jobgauge.series.codec import DamagedError, decode, encode, sizes_of
from jobgauge.series.pieces import Piece, merged
from jobgauge.store.database import Database
from jobgauge.store.engines.in_parts import in_parts
from jobgauge.store.errors import ShardError
from jobgauge.store.jobs.forgotten_jobs import ForgottenJob, due_jobs, ids_in_use, mark_as_done
from jobgauge.store.samples.arrivals import drain_arrivals
from jobgauge.store.samples.chunks import PERIOD_MS, period_of
from jobgauge.store.samples.compaction import compacting_periods
from jobgauge.store.samples.layouts import UNUSED_AFTER_S, read_layouts, rename_series
from jobgauge.store.samples.nodes import nodes_named
from jobgauge.store.samples.outlines import each_outline
from jobgauge.store.samples.partitions import by_shard
from jobgauge.store.samples.reading import AGENTS
from jobgauge.store.samples.rewriting import Period, Progress, Rewrite, rewrite
from jobgauge.store.schema.sample_tables import chunks, frames
from jobgauge.store.shards.placement import reaching

log = logging.getLogger(__name__)

_WHAT = "Removing forgotten jobs from the nodes' samples"
_JOBS_PER_ROUND = 2000
_LAYOUTS_PER_COMMIT = 50
_NAMELESS = "forgotten"

_JobsByNode = Mapping[int, Sequence[ForgottenJob]]


def forgetting_samples(database: Database) -> Iterator[Progress]:
    """Counts jobs. Those that fail stay due, for the next round. Hold the lock of the samples."""
    drain_arrivals(database)
    with database.read() as connection:
        due, done = due_jobs(connection), 0
        layouts_of_job = _layouts_of_jobs(connection) if due else {}
    for jobs in in_parts(due, _JOBS_PER_ROUND):
        is_whole: dict[str, bool] = {}
        try:
            _remove_names(database, {job.raw_id for job in jobs}, layouts_of_job)
            for step in _rewriting(database, jobs):
                is_whole[step.what] = step.done == step.total
                yield Progress(_WHAT, done, len(due))
        except (ShardError, DamagedError) as error:
            log.error("cannot remove the samples of forgotten jobs: %s", error)
        else:
            if all(is_whole.values()):
                with database.write() as connection:
                    mark_as_done(connection, jobs)
                done += len(jobs)
        yield Progress(_WHAT, done, len(due))


def _rewriting(database: Database, jobs: Sequence[ForgottenJob]) -> Iterator[Progress]:
    """Raw frames are compacted first, so that only chunks need changing."""
    with database.read() as connection:
        by_node = _jobs_by_node(connection, jobs)
    yield from compacting_periods(database, AGENTS, _periods_with_rows(database, frames, by_node))
    due = _periods_with_rows(database, chunks, by_node)
    yield from rewrite(database, AGENTS, due, partial(_plan, by_node), "Changing")


def _jobs_by_node(connection: Connection, jobs: Sequence[ForgottenJob]) -> _JobsByNode:
    named = defaultdict(list)
    for node in nodes_named(connection, {name for job in jobs for name in job.node_names}):
        named[node.name].append(node)
    found = defaultdict(list)
    for job in jobs:
        for node in (node for name in job.node_names for node in named[name]):
            if not (job.cluster and node.cluster) or job.cluster == node.cluster:
                found[node.id].append(job)
    return found


def _ids_in(period: Period, by_node: _JobsByNode) -> set[int]:
    first, last = period.span_ms
    return {job.raw_id for job in by_node[period.node_id] if job.from_ms <= last and first <= job.until_ms}


def _periods_with_rows(database: Database, table: Table, by_node: _JobsByNode) -> list[list[Period]]:
    """Those in which the jobs ran, in a list for each shard."""

    def of_node(node_id: int) -> list[Period]:
        first = period_of(min(job.from_ms for job in by_node[node_id]))
        last = max(job.until_ms for job in by_node[node_id]) + PERIOD_MS
        times = select(table.c.time_ms).filter_by(node_id=node_id).where(table.c.time_ms.between(first, last))
        with database.read() as connection, reaching(connection, [node_id]):
            held = {Period(period_of(time_ms), node_id) for time_ms in connection.scalars(times.distinct())}
        return sorted(period for period in held if _ids_in(period, by_node))

    return [[one for node_id in group for one in of_node(node_id)] for group in by_shard(database, by_node)]


def _plan(by_node: _JobsByNode, connection: Connection, period: Period) -> Rewrite:
    jobs = _ids_in(period, by_node)
    own = chunks.c.node_id == period.node_id, chunks.c.time_ms.between(*period.span_ms)
    old = {(row.time_ms, row.part): row.data for row in connection.execute(select(chunks).where(*own))}
    new = dict(old)
    for key, data in old.items():
        if any(label[3] in jobs for label, _ in sizes_of(data)):
            del new[key]
            if pieces := merged(_without(jobs, decode(data))):
                new[key] = encode(pieces)
    return Rewrite(period, {}, {}) if new == old else Rewrite(period, old, new)


def _without(jobs: Collection[int], pieces: Iterable[Piece]) -> Iterator[Piece]:
    """A hardware thread's value is sent once, as its job's, and the node's own history would lack it."""
    for piece in pieces:
        metric, scope, device, job, is_bound = piece.label
        if job not in jobs:
            yield piece
        elif scope == "hwthread" and metric in CATALOGUE:
            yield piece._replace(label=(metric, scope, device, 0, is_bound))


def _layouts_of_jobs(connection: Connection) -> dict[int, list[str]]:
    found = defaultdict(list)
    for layout_id, outline in each_outline(connection):
        for job in outline.jobs:
            found[job].append(layout_id)
    return found


def _remove_names(database: Database, jobs: set[int], layouts_of_job: Mapping[int, list[str]]) -> None:
    """Of programs and the jobs' own metrics. The layouts stay, since servers trust that they exist."""
    with database.read() as connection:
        # A layout names no cluster, so it may be that of another job with the same id.
        jobs = jobs & layouts_of_job.keys()
        jobs -= ids_in_use(connection, jobs, int(time.time()) - 2 * UNUSED_AFTER_S)
    for some in in_parts({name for job in jobs for name in layouts_of_job[job]}, _LAYOUTS_PER_COMMIT):
        with database.write() as connection:
            for name, layout in read_layouts(connection, some).items():
                keys = tuple(
                    SeriesKey(_NAMELESS, "node", str(column), "", key.job)
                    if key.job in jobs and key.metric not in CATALOGUE
                    else key
                    for column, key in enumerate(layout.keys)
                )
                if keys != layout.keys:
                    rename_series(connection, name, keys)
