"""The partitions by time of the samples on one PostgreSQL server, be it the store's own or a shard.

Each table has a default partition for the times that have none, such as those of a wrong clock. So no
sample waits for a partition or makes one.
"""

import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeAlias

import psycopg
from psycopg.errors import LockNotAvailable
from sqlalchemy import Table

from jobgauge.store.schema.sample_tables import SAMPLE_TABLES, collected_frames, frames

Server: TypeAlias = psycopg.Connection[Any]  # in autocommit mode, unless a function says otherwise

SCHEMA = "jobgauge_partitions"
RAW_TABLES = (frames, collected_frames)
_HOUR_MS = 3_600_000
_AHEAD_MS = 6 * _HOUR_MS
_MOST_PAST_PERIODS = 1000
_ROWS_PER_DELETE = 5000
# Ingest queues up behind a request for a lock. Waiting less than deadlock_timeout also makes us the one
# that yields, and the next round tries again.
_LOCK_TIMEOUT = "SET LOCAL lock_timeout = '100ms'"
_TRIES, _PAUSE_S = 3, 0.1
_THINNED, _WORTH_REWRITING_BYTES, _SAMPLED_PAGES, _ROW_BYTES = 0.4, 1 << 20, 200, 64
_SIZES = "SELECT pg_table_size(%(name)s), pg_relation_size(%(name)s) / current_setting('block_size')::int"
_BOUNDS = re.compile(r"FOR VALUES FROM \('?(\d+)'?\) TO \('?(\d+)'?\)")
_PARTITIONS = """
SELECT oid::regclass::text, pg_get_expr(relpartbound, oid) FROM pg_inherits JOIN pg_class ON oid = inhrelid
WHERE inhparent = %s::regclass
"""


class Partition(NamedTuple):
    start_ms: int
    end_ms: int
    name: str


def period_ms(table: Table) -> int:
    return _HOUR_MS if table in RAW_TABLES else 24 * _HOUR_MS


def default_of(table: Table) -> str:
    return f"{SCHEMA}.{table.name}_other"


def partitions_of(server: Server, table: Table) -> list[Partition]:
    """Oldest first, without the default."""
    rows = server.execute(_PARTITIONS, [table.name])
    found = ((name, _BOUNDS.fullmatch(bounds or "")) for name, bounds in rows)
    return sorted(Partition(int(bounds[1]), int(bounds[2]), name) for name, bounds in found if bounds)


def make_ahead(server: Server, table: Table, now_ms: int) -> None:
    make_for(server, table, range(now_ms, now_ms + _AHEAD_MS + 1, _HOUR_MS), now_ms)


def make_past(server: Server, table: Table, times_ms: Iterable[int], now_ms: int) -> None:
    earliest_ms = now_ms - _MOST_PAST_PERIODS * period_ms(table)
    make_for(server, table, (at for at in times_ms if earliest_ms <= at <= now_ms), now_ms)


def make_for(server: Server, table: Table, times_ms: Iterable[int], now_ms: int) -> None:
    period = period_ms(table)
    wanted = {at - at % period for at in times_ms} - {one.start_ms for one in partitions_of(server, table)}
    for start_ms in sorted(wanted):
        name = f"{SCHEMA}.{table.name}_{datetime.fromtimestamp(start_ms // 1000, UTC):%Y%m%d_%H}"
        partition = Partition(start_ms, start_ms + period, name)
        # Rows that are already due stay where they are: they may be many, and a reader whose snapshot is
        # older than the move would find them in neither place. Rows from a clock that is ahead are few.
        has_begun = start_ms <= now_ms
        if has_begun and _has_rows_outside(server, table, partition):
            continue
        if not _without_waiting(server, _attach_if_unused if has_begun else _attach, table, partition):
            return


def drop_before(server: Server, table: Table, time_ms: int) -> None:
    for partition in partitions_of(server, table):
        if partition.end_ms > time_ms or not _without_waiting(server, _drop, table, partition):
            break
    default = default_of(table)
    some = f"SELECT ctid FROM {default} WHERE time_ms < {time_ms:d} LIMIT {_ROWS_PER_DELETE}"
    deleted = 0
    while count := server.execute(f"DELETE FROM {default} WHERE ctid = ANY(ARRAY({some}))").rowcount:
        deleted += count
    if deleted:
        server.execute(f"VACUUM (SKIP_LOCKED) {default}")


def drop_emptied(server: Server, table: Table, now_ms: int) -> None:
    """Drops the past partitions whose rows have all been compacted."""
    for partition in partitions_of(server, table):
        if partition.end_ms <= now_ms and not _has_rows(server, partition.name):
            server.execute(f"VACUUM (SKIP_LOCKED, INDEX_CLEANUP ON, PROCESS_TOAST OFF) {partition.name}")
            if _has_no_pages(server, partition) and not _without_waiting(
                server, _drop_if_empty, table, partition
            ):
                return


def rewrite_thinned(server: Server) -> None:
    """A past day of chunks gets no new rows that would fill the room of deleted ones."""
    tables = [table for table in SAMPLE_TABLES if table not in RAW_TABLES]
    for partition in (one for table in tables for one in partitions_of(server, table)):
        if partition.end_ms <= time.time() * 1000 and _is_thinned(server, partition):
            # Only those who read that very day wait for it, and it keeps what older snapshots see.
            server.execute(f"VACUUM (FULL, SKIP_LOCKED) {partition.name}")


def _is_thinned(server: Server, partition: Partition) -> bool:
    """By a sample of its pages, since this is asked of every day that is kept."""
    [(stored, pages)] = server.execute(_SIZES, {"name": partition.name})
    if stored < _WORTH_REWRITING_BYTES:
        return False
    share = min(1, _SAMPLED_PAGES / max(pages, 1))
    sample = f"{partition.name} TABLESAMPLE SYSTEM ({100 * share})"
    [(live,)] = server.execute(f"SELECT coalesce(sum(octet_length(data) + {_ROW_BYTES}), 0) FROM {sample}")
    return bool(live / share < _THINNED * stored)


def _without_waiting(
    server: Server, change: Callable[[Server, Table, Partition], None], table: Table, partition: Partition
) -> bool:
    """False if the table stayed in use, as it does during a backup."""
    for _ in range(_TRIES):
        with suppress(LockNotAvailable), server.transaction():
            server.execute(_LOCK_TIMEOUT)
            # First the table and then its partitions, as ingest and readers take them.
            server.execute(f"LOCK TABLE ONLY {table.name}")
            change(server, table, partition)
            return True
        time.sleep(_PAUSE_S)
    return False


def _attach(server: Server, table: Table, partition: Partition) -> None:
    if partition in partitions_of(server, table):
        return
    bounds = f"FOR VALUES FROM ({partition.start_ms}) TO ({partition.end_ms})"
    server.execute(f"""
        CREATE TABLE {partition.name} (LIKE {table.name} INCLUDING STORAGE);
        WITH early AS (DELETE FROM {default_of(table)} WHERE {_within(partition)} RETURNING *)
        INSERT INTO {partition.name} SELECT * FROM early;
        ALTER TABLE {table.name} ATTACH PARTITION {partition.name} {bounds}
    """)


def _attach_if_unused(server: Server, table: Table, partition: Partition) -> None:
    if not _has_rows_outside(server, table, partition):  # one may have come before we had the lock
        _attach(server, table, partition)


def _drop(server: Server, _table: Table, partition: Partition) -> None:
    server.execute(f"DROP TABLE IF EXISTS {partition.name}")


def _drop_if_empty(server: Server, table: Table, partition: Partition) -> None:
    if _has_no_pages(server, partition):  # a late frame may have come before we had the lock
        _drop(server, table, partition)


def _has_no_pages(server: Server, partition: Partition) -> bool:
    """VACUUM leaves none once no snapshot sees a row. An older one would not see their chunks either."""
    return server.execute("SELECT pg_relation_size(to_regclass(%s))", [partition.name]).fetchone() == (0,)


def _has_rows(server: Server, name: str, condition: str = "true") -> bool:
    return server.execute(f"SELECT FROM {name} WHERE {condition} LIMIT 1").rowcount > 0


def _has_rows_outside(server: Server, table: Table, partition: Partition) -> bool:
    return _has_rows(server, default_of(table), _within(partition))


def _within(partition: Partition) -> str:
    return f"time_ms >= {partition.start_ms} AND time_ms < {partition.end_ms}"
