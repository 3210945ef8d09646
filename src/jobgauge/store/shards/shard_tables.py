"""The tables on a shard, and its claim: whose shard it is, and which."""

from typing import NamedTuple

from sqlalchemy import Table
from sqlalchemy.dialects.postgresql.psycopg import dialect
from sqlalchemy.schema import CreateTable

from jobgauge.store.migrating import FORMATS
from jobgauge.store.samples.time_partitions import SCHEMA, Server, default_of
from jobgauge.store.schema.sample_tables import SAMPLE_TABLES

STATE_VIEW = "shard_state"
_CLAIM = f"""
CREATE SCHEMA {SCHEMA};
CREATE TABLE jobgauge_shard (
    installation text NOT NULL, number int NOT NULL, is_in_use bool NOT NULL, format text NOT NULL
);
CREATE VIEW {SCHEMA}.{STATE_VIEW} AS
SELECT installation, number, pg_database_size(current_database()) AS bytes FROM jobgauge_shard
"""


class Claim(NamedTuple):
    installation: str
    number: int
    is_in_use: bool  # until then it holds only copies


def read_claim(server: Server) -> Claim | None:
    if server.execute("SELECT to_regclass('jobgauge_shard')").fetchone() == (None,):
        return None
    [row] = server.execute("SELECT installation, number, is_in_use FROM jobgauge_shard")
    return Claim(*row)


def start_afresh(server: Server, installation: str, number: int) -> None:
    """On an empty database, or on a shard that an interrupted command had begun."""
    with server.transaction():
        if read_claim(server):
            names = ", ".join(table.name for table in SAMPLE_TABLES)
            server.execute(f"DROP SCHEMA {SCHEMA} CASCADE; DROP TABLE jobgauge_shard, {names}")
        server.execute(_CLAIM)
        claim = [installation, number, FORMATS[-1]]
        server.execute("INSERT INTO jobgauge_shard VALUES (%s, %s, false, %s)", claim)
        spelling = dialect()  # type: ignore[no-untyped-call]
        for table in SAMPLE_TABLES:
            # Where postgres_fdw cannot send a DELETE whole, it deletes by ctid, which repeats from
            # partition to partition and would hit other rows. A view has none, so that it fails instead.
            server.execute(f"""
                {CreateTable(table).compile(dialect=spelling)} PARTITION BY RANGE (time_ms);
                ALTER TABLE {table.name} ALTER data SET STORAGE EXTERNAL;
                CREATE TABLE {default_of(table)} PARTITION OF {table.name} DEFAULT;
                CREATE VIEW {SCHEMA}.{view_of(table)} AS SELECT * FROM {table.name}
            """)


def mark_in_use(server: Server) -> None:
    server.execute("UPDATE jobgauge_shard SET is_in_use = true")


def view_of(table: Table) -> str:
    return f"all_{table.name}"
