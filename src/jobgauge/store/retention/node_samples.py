"""Thins and deletes the nodes' chunks, except those that a job still needs."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from sqlalchemy import ColumnElement, Connection, func, select

from jobgauge.series.block import Span
from jobgauge.series.codec import decode, encode_parts
from jobgauge.series.pieces import merged
from jobgauge.series.thinning import thinned
from jobgauge.store.database import Database
from jobgauge.store.jobs.marks import read_mark, write_mark
from jobgauge.store.jobs.run_rows import job_of, latest_end
from jobgauge.store.samples.arrivals import drain_arrivals
from jobgauge.store.samples.chunks import Source, period_of
from jobgauge.store.samples.partitions import drop_before
from jobgauge.store.samples.rewriting import Period, Progress, Rewrite, periods_in, rewrite
from jobgauge.store.samples.sources import SOURCES
from jobgauge.store.schema.run_tables import IS_STALE, runs

log = logging.getLogger(__name__)

_WHOLE_SINCE = "samples whole since"
# More wait only while all summaries are made anew, and the next round comes after that.
_MOST_WAITING_RUNS = 50_000

_Needed = dict[str, list[Span]]  # by the short name of a node


def has_whole_samples(connection: Connection, since: int) -> bool:
    """Whether nothing since then can have been thinned or deleted."""
    return since >= (read_mark(connection, _WHOLE_SINCE) or 0)


def age_samples(database: Database, thin_before: int, delete_before: int) -> Iterator[Progress]:
    thin_ms, delete_ms = period_of(thin_before * 1000), period_of(delete_before * 1000)
    if not (whole_since := max(thin_ms, delete_ms) // 1000):
        return
    drain_arrivals(database)
    with database.read() as connection:
        if (needed := _needed(connection, whole_since, delete_before)) is None:
            log.error("old samples stay for now, as too many runs wait for their summaries")
            return
    with database.write() as connection:
        write_mark(connection, _WHOLE_SINCE, max(whole_since, read_mark(connection, _WHOLE_SINCE) or 0))
    unneeded_ms = min([delete_ms, *(period_of(span[0]) for spans in needed.values() for span in spans)])
    for source in SOURCES:
        at = source.chunks.c.time_ms
        yield Progress("Deleting old samples", 0, None)
        drop_before(database, source.chunks, unneeded_ms)
        if unneeded_ms < delete_ms:
            due = _unneeded(database, source, needed, (at >= unneeded_ms) & (at < delete_ms))
            yield from rewrite(database, source, due, partial(_deleted, source), "Deleting")
        is_due = (at >= delete_ms) & (at < thin_ms) & (source.chunks.c.part >= 0)
        due = _unneeded(database, source, needed, is_due)
        yield from rewrite(database, source, due, partial(_thinned, source), "Downsampling")


def _needed(connection: Connection, before: int, delete_before: int) -> _Needed | None:
    """By the runs that are not archived as they are, and began before then. None if they are too many."""
    needed: _Needed = defaultdict(list)
    for waits in (runs.c.is_active, IS_STALE):
        # The sum keeps the database from walking the index of all starts.
        which = waits, runs.c.start_time + 0 < before
        if connection.execute(select(func.count()).where(*which)).scalar_one() > _MOST_WAITING_RUNS:
            return None
        query = select(runs.c.facts, runs.c.start_time, runs.c.end_time).where(*which)
        for facts, start, end in connection.execute(query):
            job = job_of(facts)
            if job.is_active and (end := latest_end(job)) < delete_before:
                continue  # its end will never be told
            for name in job.node_names:
                needed[name.partition(".")[0]].append((start * 1000, (end or before) * 1000 + 999))
    return needed


def _unneeded(
    database: Database, source: Source, needed: _Needed, is_due: ColumnElement[bool]
) -> list[list[Period]]:
    due = periods_in(database, source.nodes, source.chunks, [is_due])
    with database.read() as connection:
        named = connection.execute(select(source.nodes.c.id, source.nodes.c.name))
        spans = {node_id: needed.get(name.partition(".")[0], ()) for node_id, name in named}

    def is_needed(period: Period) -> bool:
        return any(period_of(first) <= period.start_ms <= last for first, last in spans[period.node_id])

    return [[period for period in of_shard if not is_needed(period)] for of_shard in due]


def _deleted(source: Source, connection: Connection, period: Period) -> Rewrite:
    return Rewrite(
        period, _chunks(connection, source, period, source.chunks.c.time_ms.between(*period.span_ms)), {}
    )


def _thinned(source: Source, connection: Connection, period: Period) -> Rewrite:
    """One chunk at a time. What was thinned before stands."""
    at, part = source.chunks.c.time_ms, source.chunks.c.part
    whole = select(at).where(
        source.chunks.c.node_id == period.node_id, at.between(*period.span_ms), part >= 0
    )
    if not (times := sorted(set(connection.scalars(whole)))):
        return Rewrite(period, {}, {})
    old = _chunks(connection, source, period, (at == times[0]) | ((at == period.start_ms) & (part < 0)))
    earlier = [piece for key, data in old.items() if key[1] < 0 for piece in decode(data)]
    pieces = [piece for key, data in old.items() if key[1] >= 0 for piece in decode(data)]
    new = encode_parts(
        merged([*earlier, *thinned(pieces, source.keeps_highest, source.decimals_of)]),
        False,
        source.decimals_of,
    )
    return Rewrite(period, old, {(period.start_ms, ~one): new[one] for one in new}, is_all=len(times) == 1)


def _chunks(
    connection: Connection, source: Source, period: Period, which: ColumnElement[bool]
) -> dict[tuple[int, int], bytes]:
    query = select(source.chunks).filter_by(node_id=period.node_id).where(which)
    return {(row.time_ms, row.part): row.data for row in connection.execute(query)}
