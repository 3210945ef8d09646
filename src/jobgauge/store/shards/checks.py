"""What must hold before anything is changed."""

import secrets
from collections.abc import Sequence
from contextlib import ExitStack

import psycopg

from jobgauge.model.errors import BadInputError
from jobgauge.store.engines.postgresql import parameters_of
from jobgauge.store.errors import ShardError
from jobgauge.store.samples.time_partitions import SCHEMA, Server
from jobgauge.store.shards.catalogue import CONNECTION_DEFAULTS, SESSION_OPTIONS, Shard, list_shards
from jobgauge.store.shards.foreign_tables import define_server, read_installation
from jobgauge.store.shards.placement import failure_of_shard
from jobgauge.store.shards.shard_tables import read_claim

MAX_SHARDS = 64
_OF_THIS_HOST = ("passfile", "service")  # what they hold is passed on in their place
_NEEDS_OF_COORDINATOR = {
    "current_setting('server_version_num')::int >= 140000": "shards need PostgreSQL 14 or later",
    "EXISTS (SELECT FROM pg_available_extensions WHERE name = 'postgres_fdw')": (
        "the database's server lacks the extension postgres_fdw: install PostgreSQL's contrib package"
    ),
    """current_setting('is_superuser')::bool OR EXISTS (SELECT FROM pg_foreign_data_wrapper
        WHERE fdwname = 'postgres_fdw' AND has_foreign_data_wrapper_privilege(oid, 'USAGE'))""": (
        "let a superuser run this in the store's database first:"
        " CREATE EXTENSION postgres_fdw; GRANT USAGE ON FOREIGN DATA WRAPPER postgres_fdw TO {user}"
    ),
}
_NEEDS_OF_SHARD = {
    "current_setting('server_version_num')::int >= 140000": "needs PostgreSQL 14 or later",
    "NOT current_setting('transaction_read_only')::bool": "is read-only",
    "current_setting('fsync')::bool": "runs with fsync off, so that a crash could lose samples",
    """has_database_privilege(current_database(), 'CREATE')
        AND has_schema_privilege(current_schema, 'CREATE')""": (
        "does not let {user} create tables: make that role the database's owner"
    ),
}
_HAS_TABLES = f"""
SELECT FROM pg_class WHERE relkind IN ('r', 'p')
AND relnamespace IN (to_regnamespace(quote_ident(current_schema)), to_regnamespace('{SCHEMA}'))
"""


def checked_shards(coordinator: Server, urls: Sequence[str], replaced: int | None) -> list[Shard]:
    """Raises for the first thing that is wrong, and leaves every database as it was."""
    count = len(list_shards(coordinator))
    _check_numbers(len(urls), count, replaced)
    given = [_shard_at(number, url) for number, url in enumerate(urls, 1)]
    if unmet := _first_unmet(coordinator, _NEEDS_OF_COORDINATOR):
        raise BadInputError(unmet)
    # Such a lock counts within one database, under whichever name it is reached.
    key, shards = secrets.randbits(31), []
    with coordinator.transaction(force_rollback=True), ExitStack() as connections:
        coordinator.execute(f"SELECT pg_advisory_xact_lock({key})")
        installation = read_installation(coordinator)
        for shard in given:
            try:
                server = connections.enter_context(shard.connect())
            except ShardError as error:
                raise BadInputError(str(error)) from error
            shards.append(_as_reached(shard, server))
            may_be_new = not count or shard.number == replaced
            problem = (
                _repetition(server, key)
                or _first_unmet(server, _NEEDS_OF_SHARD)
                or _wrong_content(server, shard.number, installation, bool(count), may_be_new)
                or _out_of_reach(coordinator, shards[-1], server, key)
            )
            if problem:
                raise BadInputError(f"shard {shard.number} ({shards[-1].place}) {problem}")
    return shards


def _check_numbers(wanted: int, count: int, replaced: int | None) -> None:
    if wanted > MAX_SHARDS:
        raise BadInputError(f"there can be at most {MAX_SHARDS} shards")
    if count and wanted != count:
        raise BadInputError(
            f"the number of shards is {count}, and cannot change: give each one's URL,"
            " or restore a backup into a new database with other shards"
        )
    if replaced is not None and not 1 <= replaced <= count:
        raise BadInputError(f"there is no shard {replaced} to replace")


def _shard_at(number: int, url: str) -> Shard:
    try:
        given = parameters_of(url)
    except BadInputError as error:
        raise BadInputError(f"shard {number}: {error}") from None
    options = f"{given.get('options', '')} {SESSION_OPTIONS}".strip()
    return Shard(number, CONNECTION_DEFAULTS | given | {"options": options})


def _as_reached(shard: Shard, server: Server) -> Shard:
    """With what libpq took from ~/.pgpass and from variables, which the coordinator does not have."""
    info = server.info
    found = {"host": info.host, "port": str(info.port), "dbname": info.dbname, "user": info.user}
    found["sslmode"] = info.get_parameters().get("sslmode", "")
    merged = found | {"password": info.password} | shard.parameters
    return Shard(
        shard.number, {key: value for key, value in merged.items() if value and key not in _OF_THIS_HOST}
    )


def _first_unmet(server: Server, needs: dict[str, str]) -> str | None:
    unmet = (text for need, text in needs.items() if not server.execute(f"SELECT WHERE {need}").rowcount)
    return next((text.format(user=server.info.user) for text in unmet), None)


def _repetition(server: Server, key: int) -> str | None:
    is_first = server.execute(f"SELECT WHERE pg_try_advisory_lock({key})").rowcount
    return None if is_first else "is the store's own database, or that of an earlier URL"


def _wrong_content(
    server: Server, number: int, installation: str | None, is_sharded: bool, may_be_new: bool
) -> str | None:
    claim = read_claim(server)
    if claim is None:
        if server.execute(_HAS_TABLES).rowcount:
            return "holds other tables: give it an empty database"
        return None if may_be_new else f"is empty: if its samples are lost for good, add --replace {number}"
    if claim.installation != installation:
        return "is a shard of another installation"
    if is_sharded and claim.number != number:
        return f"is shard {claim.number}: give the URLs in their first order"
    if claim.is_in_use and not is_sharded:
        return "holds samples that the store's database, an older copy, does not know of"
    return None


def _out_of_reach(coordinator: Server, shard: Shard, server: Server, key: int) -> str | None:
    try:
        # A server of its own for each, since a transaction keeps the connection that it first made.
        name = f"jobgauge_probe_{shard.number}"
        define_server(coordinator, name, shard)
        coordinator.execute(f"""
            CREATE FOREIGN TABLE {SCHEMA}.{name} (objid oid, pid int)
            SERVER {name} OPTIONS (schema_name 'pg_catalog', table_name 'pg_locks')
        """)
        query = f"SELECT FROM {SCHEMA}.{name} WHERE objid = {key} AND pid = {server.info.backend_pid}"
        is_same = coordinator.execute(query).rowcount
    except psycopg.Error as error:
        cause = failure_of_shard(error) or error.diag.message_primary or "the connection was lost"
        return f"cannot be reached from the store's server: {cause}"
    return None if is_same else "is another server when the store's server connects to that address"
