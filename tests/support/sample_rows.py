"""Rows of the tables of samples, for tests of where they lie and not of what they mean."""

import random

from sqlalchemy import select

from jobgauge.store.samples.bulk import insert_new

HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS
WRONG_CLOCKS_MS = [0, 1000, 7_258_118_400_000]  # 1970 and 2200


def put_rows(database, table, node_ids, times_ms, size=16):
    with database.write_samples() as connection:
        insert_new(connection, table, rows_of(table, node_ids, times_ms, size))


def rows_of(table, node_ids, times_ms, size=16):
    others = {"layout_id": "a" * 32, "is_bound": True, "series_ids": b"\0\1"}
    row = {column.name: others.get(column.name, 0) for column in table.columns}
    return [
        row | {"node_id": node, "time_ms": at, "data": random.Random(f"{node} {at}").randbytes(size)}
        for node in node_ids
        for at in times_ms
    ]


def all_rows(database, table):
    with database.read() as connection:
        query = select(table).order_by(*table.primary_key)
        return [dict(row) for row in connection.execute(query).mappings()]


def times_in(database, table):
    return sorted({row["time_ms"] for row in all_rows(database, table)})
