"""Writes PostgreSQL's tables anew that are mostly empty. Autovacuum only makes their room usable again."""

import logging

from psycopg.errors import LockNotAvailable
from sqlalchemy import Table

from jobgauge.store.database import Database
from jobgauge.store.samples.time_partitions import Server, default_of, partitions_of
from jobgauge.store.schema import metadata
from jobgauge.store.schema.sample_tables import SAMPLE_TABLES
from jobgauge.store.shards.catalogue import coordinator_of
from jobgauge.store.shards.each_server import on_each_server

log = logging.getLogger(__name__)

_SPARSE, _LEAST_BYTES = 0.5, 256 << 10
_SAMPLED_PAGES, _ROW_HEADER_BYTES = 2000, 32
_SIZES = "SELECT pg_table_size(%(name)s), pg_relation_size(%(name)s) / current_setting('block_size')::int"
# Longer than deadlock_timeout, after which autovacuum yields. Meanwhile all who need the table queue up.
_LOCK_TIMEOUT = "3s"
_SET_LOCK_TIMEOUT = "SELECT set_config('lock_timeout', %s, false)"


def rewrite_sparse_tables(database: Database) -> None:
    """Each is locked while its remaining rows are copied, so a server does not do this by itself."""
    with coordinator_of(database) as server:
        for table in metadata.sorted_tables:
            if table not in SAMPLE_TABLES:
                _rewrite_if_sparse(server, table, table.name)
    for failure in on_each_server(database, _rewrite_partitions):
        log.error("%s", failure)


def _rewrite_partitions(server: Server) -> None:
    for table in SAMPLE_TABLES:
        for name in (default_of(table), *(one.name for one in partitions_of(server, table))):
            _rewrite_if_sparse(server, table, name)


def _rewrite_if_sparse(server: Server, table: Table, name: str) -> None:
    [(stored, pages)] = server.execute(_SIZES, {"name": name})
    if stored < _LEAST_BYTES:
        return
    share = min(1, _SAMPLED_PAGES / max(pages, 1))
    row = " + ".join(f'coalesce(pg_column_size("{column.name}"), 0)::bigint' for column in table.columns)
    sample = f"{name} TABLESAMPLE SYSTEM ({100 * share})"
    [(live,)] = server.execute(f"SELECT coalesce(sum({row} + {_ROW_HEADER_BYTES}), 0)::float FROM {sample}")
    if live / share >= _SPARSE * stored:
        return
    [(usual,)] = server.execute("SHOW lock_timeout")
    server.execute(_SET_LOCK_TIMEOUT, [_LOCK_TIMEOUT])
    try:
        server.execute(f"VACUUM FULL {name}")
    except LockNotAvailable:
        log.warning("%s keeps its room, since it stayed in use", name)
    finally:
        server.execute(_SET_LOCK_TIMEOUT, [usual])
