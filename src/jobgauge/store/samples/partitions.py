"""Where samples lie: makes room for them, frees the room of old ones, and groups nodes by shard.

A shard that is down is logged and left for the next round, so that the others are still kept up.
"""

import logging
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING

from sqlalchemy import Table

from jobgauge.store.database import Database
from jobgauge.store.samples import sqlite_space
from jobgauge.store.schema.sample_tables import SAMPLE_TABLES
from jobgauge.store.shards.placement import shards_of

if TYPE_CHECKING:  # psycopg is optional
    from jobgauge.store.samples.time_partitions import Server

log = logging.getLogger(__name__)


def prepare(database: Database, now: float) -> None:
    """Makes the partitions of the next hours, and drops those of raw frames that compaction has emptied."""
    if not database.is_postgresql:
        return
    from jobgauge.store.samples import time_partitions

    def keep_up(server: "Server") -> None:
        for table in SAMPLE_TABLES:
            time_partitions.make_ahead(server, table, int(now * 1000))
        for table in time_partitions.RAW_TABLES:
            time_partitions.drop_emptied(server, table, int(now * 1000))

    _everywhere(database, keep_up)


def prepare_past(database: Database, table: Table, times_ms: Collection[int], now: float) -> None:
    """Before old rows are loaded: makes the partitions for their times, other than a wrong clock's."""
    if database.is_postgresql:
        from jobgauge.store.samples.time_partitions import make_past

        _everywhere(database, lambda server: make_past(server, table, times_ms, int(now * 1000)))


def drop_before(database: Database, table: Table, time_ms: int) -> None:
    """On PostgreSQL, the older rows of a partition that reaches past this time stay until all are due."""
    if database.is_postgresql:
        from jobgauge.store.samples import time_partitions

        _everywhere(database, lambda server: time_partitions.drop_before(server, table, time_ms))
    else:
        sqlite_space.delete_before(database, table, time_ms)


def empty_on_postgresql(database: Database) -> None:
    """All tables of samples, or fails. TRUNCATE does not reach a shard through the coordinator."""
    from jobgauge.store.shards.each_server import on_each_server

    def truncate(server: "Server") -> None:
        server.execute(f"TRUNCATE {', '.join(table.name for table in SAMPLE_TABLES)}")

    if failures := on_each_server(database, truncate):
        raise failures[0]


def release_space(database: Database) -> None:
    """Gives the room of deleted rows back to the file system, as after downsampling."""
    if database.is_postgresql:
        from jobgauge.store.samples.time_partitions import rewrite_thinned

        _everywhere(database, rewrite_thinned)
    else:
        sqlite_space.shrink_file(database)


def by_shard(database: Database, node_ids: Iterable[int]) -> list[list[int]]:
    """Give each group a transaction of its own, so that a shard that is down fails only its nodes."""
    distinct = list(dict.fromkeys(node_ids))
    shards: dict[int, int] = {}
    if database.is_postgresql and distinct:
        with database.outside_transaction() as connection:
            shards = shards_of(connection, distinct)
    groups: dict[int, list[int]] = {}
    for node_id in distinct:
        groups.setdefault(shards.get(node_id, 0), []).append(node_id)
    return [groups[shard] for shard in sorted(groups)]


def _everywhere(database: Database, work: Callable[["Server"], None]) -> None:
    from jobgauge.store.shards.each_server import on_each_server

    for failure in on_each_server(database, work):
        log.error("%s", failure)
