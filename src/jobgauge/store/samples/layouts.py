"""The layouts that raw frames name."""

import json
from collections.abc import Collection
from functools import lru_cache

from sqlalchemy import Connection, select
from sqlalchemy.dialects.sqlite import insert as sqlite_insert

from jobgauge.model.frames import Layout
from jobgauge.store.schema import layouts


def add_layouts(connection: Connection, new: Collection[Layout]) -> None:
    if rows := [{"id": layout.id, "series": json.dumps(layout.keys)} for layout in new]:
        connection.execute(sqlite_insert(layouts).on_conflict_do_nothing(), rows)


def read_layouts(connection: Connection, ids: Collection[str]) -> dict[str, Layout]:
    found = {name: connection.scalar(select(layouts.c.series).where(layouts.c.id == name)) for name in ids}
    return {name: _parse_layout(series) for name, series in found.items() if series is not None}


@lru_cache(maxsize=1024)
def _parse_layout(series: str) -> Layout:
    return Layout.from_json(json.loads(series))
