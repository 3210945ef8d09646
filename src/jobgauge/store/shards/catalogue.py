"""The shards as PostgreSQL's own catalogue records them, and direct connections to them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import cast

import psycopg

from jobgauge.store.database import Database
from jobgauge.store.errors import ShardError
from jobgauge.store.samples.time_partitions import Server
from jobgauge.store.shards.placement import COUNT_SHARDS, SERVER_PREFIX

# The URL may say otherwise. With these, a host that has vanished is given up after 10 s.
CONNECTION_DEFAULTS = {
    "application_name": "jobgauge",
    "connect_timeout": "3",
    "keepalives_idle": "4",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
}
# An agent forgets a sample once the server has answered. The keepalives free a vanished client's locks.
SESSION_OPTIONS = (
    "-c synchronous_commit=on -c lock_timeout=30s -c jit=off"
    " -c tcp_keepalives_idle=15 -c tcp_keepalives_interval=5 -c tcp_keepalives_count=3"
)
FDW_OPTIONS = {"batch_size": "500", "fetch_size": "500"}
_OPTIONS = """
SELECT option_name, option_value
FROM pg_foreign_server LEFT JOIN pg_user_mappings ON srvid = oid AND usename = current_user,
    pg_options_to_table(srvoptions || umoptions)
WHERE pg_foreign_server.srvname = %s
"""


@dataclass(frozen=True)
class Shard:
    number: int  # from 1
    parameters: dict[str, str] = field(repr=False)  # libpq's, with the password

    @property
    def server_name(self) -> str:
        return f"{SERVER_PREFIX}{self.number}"

    @property
    def place(self) -> str:
        host, port, name = (self.parameters.get(key, "") for key in ("host", "port", "dbname"))
        return f"postgresql://{f'[{host}]' if ':' in host else host}:{port}/{name}"

    @contextmanager
    def connect(self) -> Iterator[Server]:
        try:
            with psycopg.connect(
                psycopg.conninfo.make_conninfo(**self.parameters), autocommit=True
            ) as server:
                yield server
        except psycopg.Error as error:
            cause = " ".join(str(error).partition("\n")[0].split())
            raise ShardError([self.number], cause.removeprefix("connection failed: ")) from error

    def is_silent(self) -> bool:
        """It neither greets a newcomer nor refuses one."""
        try:
            with self.connect():
                return False
        except ShardError as error:
            return isinstance(error.__cause__, psycopg.errors.ConnectionTimeout)


@contextmanager
def coordinator_of(database: Database) -> Iterator[Server]:
    """The store's own server."""
    with database.outside_transaction() as connection:
        yield cast(Server, connection.connection.driver_connection)


def list_shards(coordinator: Server) -> list[Shard]:
    """Those in use. Empty while the samples are on the coordinator."""
    [(count,)] = coordinator.execute(COUNT_SHARDS)
    shards = []
    for number in range(1, count + 1):
        options = coordinator.execute(_OPTIONS, [f"{SERVER_PREFIX}{number}"])
        shards.append(Shard(number, {name: value for name, value in options if name not in FDW_OPTIONS}))
    return shards


def shards_in(database: Database) -> list[Shard]:
    with coordinator_of(database) as coordinator:
        return list_shards(coordinator)
