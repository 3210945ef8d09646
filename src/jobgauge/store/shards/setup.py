"""Spreads a store's samples over shards, or tells the coordinator where its shards are now."""

import time
from collections.abc import Sequence

from jobgauge.model.errors import BadInputError
from jobgauge.store.database import Database
from jobgauge.store.samples.partitions import prepare
from jobgauge.store.shards.catalogue import coordinator_of, list_shards
from jobgauge.store.shards.checks import checked_shards
from jobgauge.store.shards.copying import Progress, copy_samples
from jobgauge.store.shards.foreign_tables import (
    define_server,
    name_installation,
    read_installation,
    switch_to,
)
from jobgauge.store.shards.shard_tables import mark_in_use, read_claim, start_afresh


def set_up_shards(
    database: Database,
    urls: Sequence[str],
    replaced: int | None = None,
    progress: Progress = lambda items, _what, _total: items,
) -> None:
    """One commit on the coordinator switches over. Until then the shards hold only copies."""
    with database.exclusively("shard") as is_held, coordinator_of(database) as coordinator:
        if not is_held():
            raise BadInputError("another `jobgauge shard` is at work on this database")
        shards = checked_shards(coordinator, urls, replaced)
        is_sharded = bool(list_shards(coordinator))
        installation = read_installation(coordinator) or name_installation(coordinator)
        for shard in shards:
            with shard.connect() as server:
                if not is_sharded or read_claim(server) is None:
                    start_afresh(server, installation, shard.number)
        with coordinator.transaction():
            if is_sharded:
                for shard in shards:
                    define_server(coordinator, shard.server_name, shard)
            else:
                copy_samples(coordinator, shards, progress)
                switch_to(coordinator, shards)
        for shard in shards:
            with shard.connect() as server:
                mark_in_use(server)
    prepare(database, time.time())
