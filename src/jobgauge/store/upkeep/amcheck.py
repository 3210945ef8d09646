"""PostgreSQL's own check of pages and indexes, on each server where its extension amcheck may be used."""

from collections.abc import Iterator

import psycopg

from jobgauge.store.database import Database
from jobgauge.store.samples.time_partitions import Server
from jobgauge.store.shards.catalogue import coordinator_of, shards_in
from jobgauge.store.upkeep.progress import Show

_MAY_CHECK = """
SELECT has_function_privilege(to_regproc('verify_heapam'), 'EXECUTE')
    AND has_function_privilege(to_regprocedure('bt_index_check(regclass, boolean)'), 'EXECUTE')
"""
_RELATIONS = """
SELECT pg_class.oid, relname, amname FROM pg_class JOIN pg_am ON pg_am.oid = relam
WHERE relnamespace = current_schema()::regnamespace AND relkind IN ('r', 'i') AND amname IN ('heap', 'btree')
"""
# Both take only the lock of a reader.
_CHECKS = {
    "heap": "SELECT 'page ' || blkno || ': ' || msg FROM verify_heapam(%s::oid, on_error_stop => true)",
    "btree": "SELECT bt_index_check(%s::oid, heapallindexed => true)",
}


def check_servers(database: Database, show: Show) -> tuple[list[str], list[str]]:
    """The faults, and what was left out."""
    faults, left_out = [], []
    shards = [(f"shard {shard.number}", shard.connect()) for shard in shards_in(database)]
    for place, connecting in [(database.place, coordinator_of(database)), *shards]:
        with connecting as server:
            if server.execute(_MAY_CHECK).fetchall() == [(True,)]:
                faults += [f"PostgreSQL, in {place}: {fault}" for fault in _faults_on(server, show)]
            else:
                left_out.append(f"the pages and indexes of {place}, for lack of amcheck or the right to it")
    return faults, left_out


def _faults_on(server: Server, show: Show) -> Iterator[str]:
    relations = server.execute(_RELATIONS).fetchall()
    for done, (number, name, kind) in enumerate(relations):
        show("Checking pages and indexes", done, len(relations))
        try:
            found = [text for (text,) in server.execute(_CHECKS[kind], [number]) if text]
        except (psycopg.InternalError, psycopg.ProgrammingError, psycopg.OperationalError) as error:
            if server.closed:
                raise
            # An emptied partition may have been dropped meanwhile.
            is_there = server.execute("SELECT 1 FROM pg_class WHERE oid = %s", [number]).fetchall()
            found = [str(error).splitlines()[0]] if is_there else []
        yield from (f"{name}: {text}" for text in found[:1])
