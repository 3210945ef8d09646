"""Whether each shard answers this process and the coordinator, and its size."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING

from jobgauge.store.database import Database
from jobgauge.store.errors import ShardError
from jobgauge.store.shards.placement import failure_of_shard

if TYPE_CHECKING:  # psycopg is optional
    from jobgauge.store.shards.catalogue import Shard

_ASKED_AT_ONCE = 4


@dataclass(frozen=True)
class ShardState:
    number: int
    address: str
    database_bytes: int | None
    problem: str | None


def shard_states(database: Database) -> list[ShardState]:
    if not database.is_postgresql:
        return []
    from jobgauge.store.shards.catalogue import shards_in

    with ThreadPoolExecutor(_ASKED_AT_ONCE) as pool:
        return list(pool.map(lambda shard: _state_of(database, shard), shards_in(database)))


def _state_of(database: Database, shard: "Shard") -> ShardState:
    import psycopg

    from jobgauge.store.shards.catalogue import coordinator_of
    from jobgauge.store.shards.foreign_tables import read_installation, state_table_of

    try:  # first on a new connection, which has a time limit: the coordinator's waits for a frozen server
        with shard.connect():
            pass
    except ShardError as error:
        return ShardState(shard.number, shard.place, None, error.cause)
    with coordinator_of(database) as coordinator:
        try:
            [(installation, number, size)] = coordinator.execute(f"SELECT * FROM {state_table_of(shard)}")
        except psycopg.Error as error:
            if (cause := failure_of_shard(error)) is None:
                raise
            return ShardState(shard.number, shard.place, None, cause)
        if (installation, number) != (read_installation(coordinator), shard.number):
            return ShardState(shard.number, shard.place, None, "another shard answers at its address")
    return ShardState(shard.number, shard.place, size, None)
