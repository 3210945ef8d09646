"""Checks a layout as it was sent, and keeps its outline. Each start and end of a job brings one."""

import zlib
from collections.abc import Collection, Mapping

import msgspec
from sqlalchemy import Connection, select

from jobgauge.model.catalogue import SCOPES
from jobgauge.model.errors import BadInputError
from jobgauge.model.frames import KEY_RULE, MAX_SERIES_PER_LAYOUT, is_name, is_raw_job_id
from jobgauge.series.latest import Key, Outline, outline_of
from jobgauge.store.dialects import upsert
from jobgauge.store.in_parts import in_parts
from jobgauge.store.schema import layout_outlines

_KEYS = msgspec.json.Decoder(list[Key])
_OUTLINE = msgspec.msgpack.Decoder(Outline)


def checked_outline(layout_json: bytes) -> Outline:
    """Raises BadInputError for what `Layout.from_json` refuses, in a fraction of its time."""
    try:
        keys = _KEYS.decode(layout_json)
    except ValueError as error:
        raise BadInputError(f"{KEY_RULE}: {error}") from error
    if len(keys) > MAX_SERIES_PER_LAYOUT:
        raise BadInputError(f"a layout is a list of at most {MAX_SERIES_PER_LAYOUT} series keys")
    if len(set(keys)) < len(keys):
        raise BadInputError("a layout names each series once")
    metrics, scopes, ids, devices, jobs = map(set, zip(*keys, strict=True)) if keys else [set()] * 5
    are_names = all(map(is_name, metrics | ids | devices)) and "" not in metrics
    if not (are_names and scopes.issubset(SCOPES) and all(map(is_raw_job_id, jobs - {None}))):
        raise BadInputError(KEY_RULE)
    return outline_of(keys)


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


def decode_outline(data: bytes) -> Outline:
    return _OUTLINE.decode(zlib.decompress(data))
