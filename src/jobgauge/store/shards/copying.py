"""Copies the coordinator's samples to the shards, partition by partition."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeAlias

from psycopg.errors import DeadlockDetected, LockNotAvailable

from jobgauge.store.errors import StoreError
from jobgauge.store.samples.time_partitions import Server, default_of, make_for, partitions_of
from jobgauge.store.schema.sample_tables import SAMPLE_TABLES
from jobgauge.store.shards.catalogue import Shard

Progress: TypeAlias = Callable[[Iterable[str], str, int], Iterable[str]]

_TABLES = ", ".join(table.name for table in SAMPLE_TABLES)
_TRIES_TO_LOCK, _PAUSE_S = 300, 0.3


class _Content(NamedTuple):
    """Changes with every insert and delete, and is found without reading the samples."""

    rows: int
    sum_of_transactions: int


def copy_samples(coordinator: Server, shards: Sequence[Shard], progress: Progress) -> None:
    """Within a transaction, for whose rest the samples stay locked.

    All is copied while ingest goes on. Only what changed meanwhile is copied again under the lock.
    """
    coordinator.execute(f"LOCK {_TABLES} IN ACCESS SHARE MODE")  # no partition comes or goes
    coordinator.execute(
        "CREATE TEMP TABLE hashed (node_id bigint) PARTITION BY HASH (node_id) ON COMMIT DROP"
    )
    names = _mirror_partitions(coordinator, shards)
    copied = {name: _copy(coordinator, shards, name) for name in progress(names, "Copying", len(names))}
    _lock_samples(coordinator)
    for name in progress(names, "Catching up", len(names)):
        if copied[name] != _content_of(coordinator, name) and not _copy(coordinator, shards, name):
            raise StoreError(f"the shards did not take all rows of {name}, so nothing was changed")


def _mirror_partitions(coordinator: Server, shards: Sequence[Shard]) -> list[str]:
    names = []
    for table in SAMPLE_TABLES:
        partitions = partitions_of(coordinator, table)
        names += [default_of(table), *(one.name for one in partitions)]
        for shard in shards:
            with shard.connect() as server:
                make_for(server, table, [one.start_ms for one in partitions], now_ms=0)
    return names


def _copy(coordinator: Server, shards: Sequence[Shard], name: str) -> _Content | None:
    """What the shards now hold, or None if their rows are not as many as there were before."""
    content, taken = _content_of(coordinator, name), 0
    for shard in shards:
        is_its = f"satisfies_hash_partition('hashed'::regclass, {len(shards)}, {shard.number - 1}, node_id)"
        with shard.connect() as server, server.transaction(), server.cursor() as cursor:
            cursor.execute(f"TRUNCATE {name}")
            with (
                coordinator.cursor().copy(
                    f"COPY (SELECT * FROM {name} WHERE {is_its}) TO STDOUT BINARY"
                ) as rows,
                cursor.copy(f"COPY {name} FROM STDIN BINARY") as target,
            ):
                for row in rows:
                    target.write(row)
            taken += cursor.rowcount
    return content if taken == content.rows else None


def _content_of(coordinator: Server, name: str) -> _Content:
    [row] = coordinator.execute(f"SELECT count(*), coalesce(sum(xmin::text::bigint), 0) FROM {name}")
    return _Content(*row)


def _lock_samples(coordinator: Server) -> None:
    """In short tries, so that a reader who holds one table and wants the next is not killed as a deadlock."""
    for _ in range(_TRIES_TO_LOCK):
        with suppress(LockNotAvailable, DeadlockDetected), coordinator.transaction():
            coordinator.execute(
                f"SET LOCAL lock_timeout = '200ms'; LOCK {_TABLES}; SET LOCAL lock_timeout = '30s'"
            )
            return
        time.sleep(_PAUSE_S)
    raise StoreError("the samples stay in use, perhaps by a backup: nothing was changed, try again later")
