"""Upkeep of the partitions, wherever the samples are."""

from collections.abc import Callable

from jobgauge.store.database import Database
from jobgauge.store.errors import ShardError
from jobgauge.store.samples.time_partitions import Server
from jobgauge.store.shards.catalogue import coordinator_of, list_shards


def on_each_server(database: Database, work: Callable[[Server], None]) -> list[ShardError]:
    """On each shard, or without shards on the store's own server. Returns the failures of shards."""
    with coordinator_of(database) as coordinator:
        if not (shards := list_shards(coordinator)):
            work(coordinator)
    failures = []
    for shard in shards:
        try:
            with shard.connect() as server:
                work(server)
        except ShardError as error:
            failures.append(error)
    return failures
