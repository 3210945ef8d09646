"""Checks a layout as it was sent, and keeps its outline. Each start and end of a job brings one."""

import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Annotated

import msgspec
from sqlalchemy import Connection, select

from jobgauge.model.catalogue import SCOPES
from jobgauge.model.errors import BadInputError
from jobgauge.model.frames import KEY_RULE, MAX_SERIES_PER_LAYOUT, is_name
from jobgauge.series.frame_pieces import GroupedLayout
from jobgauge.series.latest import Outline
from jobgauge.store.engines.dialects import upsert
from jobgauge.store.engines.in_parts import in_parts
from jobgauge.store.schema.sample_tables import layout_outlines

_Job = Annotated[int, msgspec.Meta(gt=0, lt=2**32)]
_KEYS = msgspec.json.Decoder(list[tuple[str, str, str, str, _Job | None]])
_OUTLINE = msgspec.msgpack.Decoder(Outline)


def checked_layout(layout_json: bytes) -> GroupedLayout:
    """Raises BadInputError for what `Layout.from_json` refuses, in a fraction of its time."""
    try:
        keys = _KEYS.decode(layout_json)
    except ValueError as error:
        raise BadInputError(f"{KEY_RULE}: {error}") from error
    if len(keys) > MAX_SERIES_PER_LAYOUT:
        raise BadInputError(f"a layout is a list of at most {MAX_SERIES_PER_LAYOUT} series keys")
    layout = GroupedLayout.of(keys)
    if len(layout.columns) < len(keys):
        raise BadInputError("a layout names each series once")
    metrics, scopes, devices = ({label[place] for label, _ in layout.groups} for place in range(3))
    names = metrics.union(devices, *{ids for _, ids in layout.groups})
    if "" in metrics or not (scopes.issubset(SCOPES) and all(map(is_name, names))):
        raise BadInputError(KEY_RULE)
    return layout


def add_outlines(connection: Connection, new: Mapping[str, Outline]) -> None:
    rows = [
        {"layout_id": name, "data": zlib.compress(msgspec.msgpack.encode(new[name]), 1)}
        for name in sorted(new)
    ]
    if rows:
        connection.execute(upsert(connection, layout_outlines).on_conflict_do_nothing(), rows)


def read_outlines(connection: Connection, layout_ids: Collection[str]) -> dict[str, Outline]:
    return {
        name: decode_outline(data)
        for some in in_parts(layout_ids)
        for name, data in connection.execute(
            select(layout_outlines).where(layout_outlines.c.layout_id.in_(some))
        )
    }


def each_outline(connection: Connection) -> Iterator[tuple[str, Outline]]:
    """With its layout's id. A damaged one is left out."""
    for name, data in connection.execute(select(layout_outlines).execution_options(yield_per=200)):
        with suppress(zlib.error, ValueError, TypeError):
            yield name, decode_outline(data)


def decode_outline(data: bytes) -> Outline:
    return _OUTLINE.decode(zlib.decompress(data))
