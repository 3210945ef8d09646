"""Frees the disk of old samples on SQLite, in steps so short that ingest hardly waits."""

import time

from sqlalchemy import Connection, Table, delete, select, text

from jobgauge.store.database import Database

_ROWS_PER_COMMIT = 250
_WAIT_FOR_READERS_MS = 100  # writers wait meanwhile
# SQLite's waiting writers poll for the lock, and would not find it free otherwise.
_PAUSE_S = 0.02
# Steps from node to node in the key, where DISTINCT would read all of it.
_NODES_WITH_OLDER_ROWS = """
WITH RECURSIVE sender(id) AS (
    SELECT min(node_id) FROM {table}
    UNION ALL SELECT (SELECT min(node_id) FROM {table} WHERE node_id > id) FROM sender WHERE id IS NOT NULL
)
SELECT id FROM sender WHERE EXISTS (SELECT 1 FROM {table} WHERE node_id = id AND time_ms < :time_ms)
"""


def delete_before(database: Database, table: Table, time_ms: int) -> None:
    with database.read() as connection:
        query = text(_NODES_WITH_OLDER_ROWS.format(table=table.name))
        node_ids = list(connection.scalars(query, {"time_ms": time_ms}))
    while node_ids:
        with database.write_samples() as connection:
            room = _ROWS_PER_COMMIT
            while node_ids and room > 0:
                room -= _delete_oldest(connection, table, node_ids[-1], time_ms, room)
                if room > 0:
                    node_ids.pop()
        time.sleep(_PAUSE_S if node_ids else 0)


def shrink_file(database: Database) -> None:
    """Each commit has cut its free pages, but only in the journal."""
    with database.outside_transaction() as connection:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").close()  # the bulk, beside writers
        usual_ms = connection.exec_driver_sql("PRAGMA busy_timeout").scalar_one()
        connection.exec_driver_sql(f"PRAGMA busy_timeout={_WAIT_FOR_READERS_MS}").close()
        try:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout={usual_ms}").close()


def _delete_oldest(connection: Connection, table: Table, node_id: int, time_ms: int, most: int) -> int:
    older = (table.c.node_id == node_id, table.c.time_ms < time_ms)
    times = select(table.c.time_ms).where(*older).order_by(table.c.time_ms)
    last_ms = connection.scalar(times.offset(most - 1).limit(1))
    until_ms = time_ms if last_ms is None else last_ms + 1
    return connection.execute(delete(table).where(older[0], table.c.time_ms < until_ms)).rowcount
