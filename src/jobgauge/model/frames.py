"""A frame is one node's values at one time. Its layout says which series each value belongs to."""

from __future__ import annotations

import hashlib
import json
import sys
from array import array
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from jobgauge.model.catalogue import SCOPES, metric_named

MAX_SERIES_PER_LAYOUT = 100_000
MAX_NAME_LENGTH = 255
VALUE_SIZE = 4  # little-endian float32; NaN is unknown
KEY_RULE = "a series key is [metric, scope, scope id, device, raw job id or null]"
_NO_FRACTION = 1.5 * 2**52  # a float of this size has no room for one


class SeriesKey(NamedTuple):
    metric: str
    scope: str = "node"
    scope_id: str = ""
    device: str = ""  # or mount
    job: int | None = None  # raw job id; None for the node as a whole


class Layout(NamedTuple):
    keys: tuple[SeriesKey, ...]
    id: str  # a hash of the keys, so nodes and restarts agree on it without asking

    @classmethod
    def of(cls, keys: Iterable[SeriesKey]) -> Layout:
        ordered = tuple(keys)
        return cls(ordered, layout_id_of(_as_json(ordered)))

    @classmethod
    def from_json(cls, rows: Any) -> Layout:
        """Raises ValueError unless `rows` is a list of valid keys."""
        if not isinstance(rows, list) or len(rows) > MAX_SERIES_PER_LAYOUT:
            raise ValueError(f"a layout is a list of at most {MAX_SERIES_PER_LAYOUT} series keys")
        layout = cls.of(map(_checked_key, rows))
        if len(set(layout.keys)) < len(rows):
            raise ValueError("a layout names each series once")
        return layout

    def as_json(self) -> bytearray:
        return _as_json(self.keys)

    @property
    def jobs(self) -> frozenset[int]:
        return frozenset(key.job for key in self.keys if key.job is not None)


class Frame(NamedTuple):
    time_ms: int
    layout_id: str
    values: bytes


class Sample(NamedTuple):
    """What the agent measured at one time, before it is packed."""

    time_ms: int
    values: Mapping[SeriesKey, float]

    def pack(self) -> tuple[Layout, Frame]:
        layout, scales = _layout_and_scales(tuple(self.values))
        # Several times faster than round(). The last term turns what is not finite into NaN.
        big = _NO_FRACTION
        pairs = zip(self.values.values(), scales)
        rounded = array("f", [(value * by + big - big) / by + (value - value) for value, by in pairs])
        if sys.byteorder == "big":
            rounded.byteswap()
        return layout, Frame(self.time_ms, layout.id, rounded.tobytes())


@lru_cache(maxsize=1)  # it changes only when a job starts or ends
def _layout_and_scales(keys: tuple[SeriesKey, ...]) -> tuple[Layout, list[float]]:
    scales = {name: 10.0 ** metric_named(name).decimals for name in {key.metric for key in keys}}
    return Layout.of(keys), [scales[key.metric] for key in keys]


def _as_json(keys: tuple[SeriesKey, ...]) -> bytearray:
    """What json.dumps gives. In one call, that would take ten times the memory of its result."""
    text = bytearray(b"[")
    for start in range(0, len(keys), 100):
        text += (b", " if start else b"") + json.dumps(keys[start : start + 100])[1:-1].encode()
    text += b"]"
    return text


def layout_id_of(text: bytes | bytearray) -> str:
    return hashlib.sha256(text).hexdigest()[:32]


def is_name(value: Any) -> bool:
    return isinstance(value, str) and len(value) <= MAX_NAME_LENGTH and value.isprintable()


def is_raw_job_id(value: Any) -> bool:
    return type(value) is int and 0 < value < 2**32


def _checked_key(row: Any) -> SeriesKey:
    if isinstance(row, list) and len(row) == len(SeriesKey._fields):
        *names, job = row
        is_job = job is None or is_raw_job_id(job)
        if is_job and all(map(is_name, names)) and names[0] and names[1] in SCOPES:
            return SeriesKey(*row)
    raise ValueError(KEY_RULE)
