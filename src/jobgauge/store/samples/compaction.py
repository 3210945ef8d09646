"""Moves raw frames into chunks. It reads and compresses first, so that its commits are short."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from sqlalchemy import Connection, select

from jobgauge.series.codec import DamagedError, decode, encode_parts, sizes_of
from jobgauge.store.database import Database
from jobgauge.store.samples.chunks import PERIOD_MS, RawRow, Source
from jobgauge.store.samples.period_statements import ROWS_PER_QUERY, within
from jobgauge.store.samples.rewriting import Period, Progress, Rewrite, periods_in, rewrite
from jobgauge.store.samples.sources import SOURCES

# Held by whoever compacts, thins or deletes samples.
SAMPLES_LOCK = "samples"
_RETRY_S = 0.5
# These bound the memory for a node that sends far more, or far more often, than an agent does.
_MOST_RAW_BYTES = 16 << 20
_FULL_CHUNK_VALUES = 4_000_000
# No period of a wrong clock is waited for.
_FAR_AHEAD_MS = 2 * PERIOD_MS


@contextmanager
def holding_samples(database: Database, show: Callable[[str, int, None], None]) -> Iterator[None]:
    """Waits for the lock of the samples."""
    while True:
        with database.exclusively(SAMPLES_LOCK) as is_held:
            if is_held():
                yield
                return
        show("Waiting for another process that compacts", 0, None)
        time.sleep(_RETRY_S)


def compact(database: Database, before_ms: int) -> int:
    """All that is due before that time. Returns the number of periods."""
    return sum({what: done for what, done, _ in compacting(database, before_ms)}.values())


def compacting(database: Database, before_ms: int) -> Iterator[Progress]:
    for source in SOURCES:
        due = due_periods(database, source, before_ms)
        yield from rewrite(database, source, due, partial(_plan, source, before_ms), "Compacting")


def compacting_periods(database: Database, source: Source, due: list[list[Period]]) -> Iterator[Progress]:
    """Each of these to its end, even if that is still to come."""
    return rewrite(database, source, due, partial(_plan, source, 0), "Compacting")


def due_periods(database: Database, source: Source, before_ms: int) -> list[list[Period]]:
    """Those with raw frames before that time or far in the future, in a list for each shard."""
    at = source.frames.c.time_ms
    ahead_ms = int(time.time() * 1000) + _FAR_AHEAD_MS
    return periods_in(database, source.nodes, source.frames, [at < before_ms, at >= max(ahead_ms, before_ms)])


def _plan(source: Source, before_ms: int, connection: Connection, period: Period) -> Rewrite:
    end_ms = period.start_ms + PERIOD_MS
    rows, is_all = _raw_rows(
        connection, source, period, before_ms if period.start_ms < before_ms < end_ms else end_ms
    )
    if not rows:
        return Rewrite(period, {}, {})
    pieces = source.pieces_of(connection, rows, ())
    if not source.are_whole(rows, pieces):
        raise DamagedError("a frame names a layout or series that the database lacks")
    time_ms, old = _open_chunk(connection, source, period)
    pieces = source.merged([[piece for data in old.values() for piece in decode(data)], pieces])
    return Rewrite(
        period,
        frames=(rows[-1].time_ms, len(rows)),
        old={(time_ms, part): data for part, data in old.items()},
        new={(time_ms, part): data for part, data in encode_parts(pieces, False, source.decimals_of).items()},
        is_all=is_all,
    )


def _raw_rows(
    connection: Connection, source: Source, period: Period, end_ms: int
) -> tuple[list[RawRow], bool]:
    """All of the period up to some time, and whether those are all."""
    statements, node_id = source.statements, period.node_id
    rows: list[RawRow] = []
    start_ms, size = period.start_ms, 0
    while size < _MOST_RAW_BYTES:
        page = list(connection.execute(statements.first_frames, within(node_id, start_ms, end_ms - 1)).all())
        if len(page) < ROWS_PER_QUERY:
            return rows + page, True
        last_ms = page[-1].time_ms
        page = [row for row in page if row.time_ms < last_ms]
        page += connection.execute(statements.frames, within(node_id, last_ms, last_ms)).all()
        rows += page
        start_ms, size = last_ms + 1, size + sum(len(row.data) for row in page)
    return rows, False


def _open_chunk(connection: Connection, source: Source, period: Period) -> tuple[int, dict[int, bytes]]:
    """The time and the parts of the period's last chunk, or of a new one if that is full."""
    times = connection.scalars(
        source.statements.times_of_whole_chunks, within(period.node_id, *period.span_ms)
    )
    if (last_ms := max(times, default=None)) is None:
        return period.start_ms, {}
    query = (
        select(source.chunks)
        .filter_by(node_id=period.node_id, time_ms=last_ms)
        .where(source.chunks.c.part >= 0)
    )
    parts = {row.part: row.data for row in connection.execute(query)}
    is_full = sum(size for data in parts.values() for _, size in sizes_of(data)) >= _FULL_CHUNK_VALUES
    return (last_ms + 1, {}) if is_full else (last_ms, parts)
