"""The coordinator's side: foreign servers, and the hash partitions that lie on them."""

import uuid
from collections.abc import Sequence

from psycopg.types.json import Json

from jobgauge.store.samples.time_partitions import SCHEMA, Server
from jobgauge.store.schema.sample_tables import SAMPLE_TABLES
from jobgauge.store.shards.catalogue import FDW_OPTIONS, Shard
from jobgauge.store.shards.shard_tables import STATE_VIEW, view_of

_OF_THE_USER = ("user", "password", "sslpassword")
# PostgreSQL may log any statement and its parameters, but not what COPY brings. So the options come that
# way, and a failure is raised anew, without the statement that holds them.
_DEFINE_SERVER = """
DO $$ DECLARE given record; old text; BEGIN
    SELECT * INTO given FROM given_server;
    EXECUTE format('CREATE SERVER IF NOT EXISTS %I FOREIGN DATA WRAPPER postgres_fdw', given.name);
    FOR old IN SELECT option_name FROM pg_foreign_server, pg_options_to_table(srvoptions)
        WHERE srvname = given.name
    LOOP EXECUTE format('ALTER SERVER %I OPTIONS (DROP %I)', given.name, old); END LOOP;
    EXECUTE format('ALTER SERVER %I OPTIONS (%s)', given.name,
        (SELECT string_agg(format('%I %L', key, value), ', ') FROM json_each_text(given.of_server)));
    EXECUTE format('DROP USER MAPPING IF EXISTS FOR CURRENT_USER SERVER %I', given.name);
    EXECUTE format('CREATE USER MAPPING FOR CURRENT_USER SERVER %I OPTIONS (%s)', given.name,
        (SELECT string_agg(format('%I %L', key, value), ', ') FROM json_each_text(given.of_user)));
    DROP TABLE given_server;
EXCEPTION WHEN OTHERS OR query_canceled THEN RAISE '%', SQLERRM;
END $$
"""


def read_installation(coordinator: Server) -> str | None:
    """Not in a table, so that an installation restored from a backup does not take the shards for its own."""
    [(name,)] = coordinator.execute(f"SELECT obj_description('{SCHEMA}'::regnamespace, 'pg_namespace')")
    return None if name is None else str(name)


def name_installation(coordinator: Server) -> str:
    name = str(uuid.uuid4())
    coordinator.execute(f"COMMENT ON SCHEMA {SCHEMA} IS '{name}'")
    return name


def define_server(coordinator: Server, name: str, shard: Shard) -> None:
    """Makes it, or gives it a new address and password. Within a transaction."""
    of_user = {key: value for key, value in shard.parameters.items() if key in _OF_THE_USER}
    of_server = {key: value for key, value in shard.parameters.items() if key not in _OF_THE_USER}
    coordinator.execute("CREATE EXTENSION IF NOT EXISTS postgres_fdw")
    coordinator.execute("CREATE TEMP TABLE given_server (name text, of_server json, of_user json)")
    with coordinator.cursor().copy("COPY given_server FROM STDIN") as copy:
        copy.write_row((name, Json(of_server | FDW_OPTIONS), Json(of_user)))
    coordinator.execute(_DEFINE_SERVER)


def switch_to(coordinator: Server, shards: Sequence[Shard]) -> None:
    """Drops the coordinator's own samples. Within a transaction."""
    for table in SAMPLE_TABLES:
        coordinator.execute(f"""
            CREATE TABLE sharded (LIKE {table.name} INCLUDING STORAGE) PARTITION BY HASH (node_id);
            DROP TABLE {table.name};
            ALTER TABLE sharded RENAME TO {table.name}
        """)
    for shard in shards:
        define_server(coordinator, shard.server_name, shard)
        remote = f"SERVER {shard.server_name} OPTIONS (schema_name '{SCHEMA}', table_name"
        coordinator.execute(f"""
            CREATE FOREIGN TABLE {state_table_of(shard)} (installation text, number int, bytes bigint)
            {remote} '{STATE_VIEW}')
        """)
        for table in SAMPLE_TABLES:
            coordinator.execute(f"""
                CREATE FOREIGN TABLE {SCHEMA}.{table.name}_on_{shard.number} PARTITION OF {table.name}
                FOR VALUES WITH (MODULUS {len(shards)}, REMAINDER {shard.number - 1})
                {remote} '{view_of(table)}')
            """)


def state_table_of(shard: Shard) -> str:
    return f"{SCHEMA}.state_of_{shard.number}"
