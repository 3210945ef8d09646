"""Replaces a node's rows of one period in one commit, and only if they are still those that were read."""

import logging
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, select

from jobgauge.series.block import Span
from jobgauge.series.codec import DamagedError
from jobgauge.store.database import Database
from jobgauge.store.engines.in_parts import in_parts
from jobgauge.store.errors import ShardError
from jobgauge.store.samples.bulk import insert_new
from jobgauge.store.samples.chunks import PERIOD_MS, Source, naming_damage
from jobgauge.store.samples.partitions import by_shard
from jobgauge.store.samples.period_statements import within
from jobgauge.store.shards.placement import reaching

log = logging.getLogger(__name__)

# Ingest waits for a commit.
_PERIODS_PER_COMMIT, _BYTES_PER_COMMIT = 8, 2 << 20
_TRIES = 3


class Progress(NamedTuple):
    what: str
    done: int
    total: int | None


class Period(NamedTuple):
    start_ms: int
    node_id: int

    @property
    def span_ms(self) -> Span:
        return self.start_ms, self.start_ms + PERIOD_MS - 1


class Rewrite(NamedTuple):
    period: Period
    old: dict[tuple[int, int], bytes]  # chunks, by time and part
    new: dict[tuple[int, int], bytes]
    frames: tuple[int, int] | None = None  # that go: all of the period up to this time, and their number
    is_all: bool = True  # else the period needs another


_Plan = Callable[[Connection, Period], Rewrite]


class _ChangedError(Exception):
    def __init__(self, period: Period) -> None:
        self.period = period


def periods_in(
    database: Database, nodes: Table, table: Table, conditions: Sequence[ColumnElement[bool]]
) -> list[list[Period]]:
    """Those with rows that meet any condition, the oldest first, in a list for each shard that answers."""
    with database.read() as connection:
        node_ids = list(connection.scalars(select(nodes.c.id).order_by(nodes.c.id)))
    periods = select(table.c.time_ms - table.c.time_ms % PERIOD_MS, table.c.node_id).distinct()
    found = []
    for group in by_shard(database, node_ids):
        due: set[Period] = set()
        try:
            for some in in_parts(group):
                with database.read() as connection, reaching(connection, some):
                    for condition in conditions:
                        rows = connection.execute(periods.where(table.c.node_id.in_(some), condition))
                        due.update(Period(*row) for row in rows)
        except ShardError as error:
            log.error("%s", error)
        found.append(sorted(due))
    return found


def rewrite(
    database: Database, source: Source, due: Sequence[Sequence[Period]], plan: _Plan, what: str
) -> Iterator[Progress]:
    """Counts periods, after each commit. Those that fail stay as they are."""
    what, done, total = f"{what} hours of {source.senders}' samples", 0, sum(map(len, due))
    yield Progress(what, done, total)
    for of_one_shard in due:
        try:
            for finished in _rewrite_on_shard(database, source, deque(of_one_shard), plan):
                done += finished
                yield Progress(what, done, total)
        except ShardError as error:
            log.error("%s", error)


def _rewrite_on_shard(
    database: Database, source: Source, waiting: deque[Period], plan: _Plan
) -> Iterator[int]:
    tries: Counter[Period] = Counter()
    while waiting:
        planned = _plan_some(database, source, waiting, plan)
        try:
            if planned:
                _commit(database, source, planned)
        except _ChangedError as error:  # by a frame that came meanwhile
            tries[error.period] += 1
            waiting.extend(one.period for one in planned if tries[one.period] < _TRIES)
            continue
        waiting.extend(one.period for one in planned if not one.is_all)
        yield sum(one.is_all for one in planned)


def _plan_some(database: Database, source: Source, waiting: deque[Period], plan: _Plan) -> list[Rewrite]:
    planned: list[Rewrite] = []
    size = 0
    with database.read() as connection:
        while waiting and len(planned) < _PERIODS_PER_COMMIT and size < _BYTES_PER_COMMIT:
            period = waiting.popleft()
            try:
                with (
                    reaching(connection, [period.node_id]),
                    naming_damage(connection, source, period.node_id),
                ):
                    one = plan(connection, period)
            except DamagedError as error:
                log.error("the hour from %s stays as it is: %s", _as_text(period), error)
                continue
            planned.append(one)
            size += sum(map(len, (*one.old.values(), *one.new.values())))
    return planned


def _as_text(period: Period) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(period.start_ms // 1000))


def _commit(database: Database, source: Source, planned: Sequence[Rewrite]) -> None:
    rows = [
        {"node_id": one.period.node_id, "time_ms": time_ms, "part": part, "data": data}
        for one in planned
        for (time_ms, part), data in one.new.items()
    ]
    with (
        database.write_samples() as connection,
        reaching(connection, {one.period.node_id for one in planned}),
    ):
        for one in planned:
            if not (_delete_frames(connection, source, one) and _delete_chunks(connection, source, one)):
                raise _ChangedError(one.period)
        insert_new(connection, source.chunks, rows)


def _delete_frames(connection: Connection, source: Source, one: Rewrite) -> bool:
    """As many as were read are the same ones, as only this deletes recent frames."""
    if not one.frames:
        return True
    last_ms, count = one.frames
    read = within(one.period.node_id, one.period.start_ms, last_ms)
    return connection.execute(source.statements.delete_frames, read).rowcount == count


def _delete_chunks(connection: Connection, source: Source, one: Rewrite) -> bool:
    """All parts of each chunk that it replaces or adds, so that one which came meanwhile shows."""
    statements, deleted = source.statements, {}
    for time_ms, is_thinned in {(time_ms, part < 0) for time_ms, part in (*one.old, *one.new)}:
        gone = statements.delete_thinned_chunks if is_thinned else statements.delete_whole_chunks
        for part, data in connection.execute(gone, within(one.period.node_id, time_ms, time_ms)):
            deleted[time_ms, part] = data
    return deleted == one.old
