"""The layouts that raw frames name. Chunks need none, so a layout is freed a day after its last use."""

import time
import zlib
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

import msgspec
import numpy as np
from sqlalchemy import Connection, bindparam, select, update

from jobgauge.model.frames import Layout, SeriesKey
from jobgauge.series.codec import sealed, unsealed
from jobgauge.series.frame_pieces import GroupedLayout
from jobgauge.series.pieces import Label
from jobgauge.store.engines.dialects import upsert
from jobgauge.store.engines.in_parts import in_parts
from jobgauge.store.schema.sample_tables import layouts

# For so long after the commit that added or kept a layout, frames may name it without asking again.
TRUSTED_S = 3600
UNUSED_AFTER_S = 24 * TRUSTED_S
_IS_NAMED = layouts.c.id.in_(bindparam("ids", expanding=True))
_READ = select(layouts.c.id, layouts.c.data).where(_IS_NAMED)
_KEEP = update(layouts).where(_IS_NAMED).values(used_at=bindparam("now")).returning(layouts.c.id)
_STORED = msgspec.msgpack.Decoder(tuple[list[tuple[str, ...]], list[tuple[Label, int]], bytes])


def add_layouts(connection: Connection, as_packed: Mapping[str, bytes]) -> None:
    now = int(time.time())
    if rows := [{"id": name, "used_at": now, "data": as_packed[name]} for name in sorted(as_packed)]:
        new = upsert(connection, layouts)
        connection.execute(new.on_conflict_do_update(index_elements=["id"], set_={"used_at": now}), rows)


def keep_layouts(connection: Connection, ids: Collection[str]) -> set[str]:
    """Gives those that exist."""
    asked = ({"ids": some, "now": int(time.time())} for some in in_parts(sorted(ids)))
    return {name for one in asked for name in connection.scalars(_KEEP, one)}


def rename_series(connection: Connection, layout_id: str, keys: Iterable[SeriesKey]) -> None:
    """Gives a layout as many other keys, under the id by which frames name it."""
    connection.execute(update(layouts).filter_by(id=layout_id).values(data=packed(GroupedLayout.of(keys))))


def read_grouped(connection: Connection, ids: Collection[str]) -> dict[str, GroupedLayout]:
    found = (connection.execute(_READ, {"ids": some}) for some in in_parts(list(ids)))
    return {name: unpacked(data) for rows in found for name, data in rows}


def read_layouts(connection: Connection, ids: Collection[str]) -> dict[str, Layout]:
    return {name: Layout(_keys_of(one), name) for name, one in read_grouped(connection, ids).items()}


def _keys_of(layout: GroupedLayout) -> tuple[SeriesKey, ...]:
    keys = [
        SeriesKey(metric, scope, scope_id, device, job or None)
        for (metric, scope, device, job), ids in layout.groups
        for scope_id in ids
    ]
    return tuple(keys[place] for place in layout.columns.argsort().tolist())


def packed(layout: GroupedLayout) -> bytes:
    groups, columns = layout
    distinct: dict[tuple[str, ...], int] = {}
    entries = [(label, distinct.setdefault(ids, len(distinct))) for label, ids in groups]
    steps = np.diff(columns, prepend=0).astype("<i4").tobytes()
    return sealed(zlib.compress(msgspec.msgpack.encode((list(distinct), entries, steps)), 4))


@lru_cache(maxsize=256)
def unpacked(data: bytes) -> GroupedLayout:
    distinct, entries, steps = _STORED.decode(zlib.decompress(unsealed(data)))
    columns = np.frombuffer(steps, "<i4").cumsum(dtype=np.intp)
    return GroupedLayout([(label, distinct[place]) for label, place in entries], columns)
