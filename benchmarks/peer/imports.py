"""The peer's import routes. Each turns frames into the body that costs the peer least on that route.

CSV is missing: it fixes the metrics for a whole request and refuses empty cells, so it cannot carry a frame.
"""

import json
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.peer.labels import Labels
from benchmarks.peer.native import CONSTANT, name_bytes, padded_varints, varint, zigzag

Series = Sequence[tuple[str, Labels]]
Row = NDArray[np.float64]
Encoder = Callable[[int, Row], bytes]  # of a time in milliseconds, and a value for each series

_TIME_BYTES = 6  # of a varint, from 1971 to 2039
_VALUE_BYTES = 8
_NATIVE_DECIMALS = 3


class ImportRoute(NamedTuple):
    path: str
    encoder_for: Callable[[Series], Encoder]
    wrap: Callable[[bytes], bytes] = lambda frames: frames
    options: tuple[str, ...] = ()


def _text(lines: Iterable[str], order: list[int] | slice = slice(None)) -> Encoder:
    """In `lines`, a NUL stands for the time."""
    template = "".join(lines).encode()
    return lambda time_ms, row: (template % tuple(row[order].tolist())).replace(b"\0", b"%d" % time_ms)


def _prometheus(series: Series) -> Encoder:
    def head(labels: Labels) -> str:
        return ",".join(f'{name}="{value}"' for name, value in labels)

    return _text(f"{metric}{{{head(labels)}}} %.12g \0\n" for metric, labels in series)


def _json_lines(series: Series) -> Encoder:
    names = (
        json.dumps({"__name__": metric, **dict(labels)}, separators=(",", ":")) for metric, labels in series
    )
    return _text(f'{{"metric":{name},"values":[%.12g],"timestamps":[\0]}}\n' for name in names)


def _by_labels(series: Series) -> dict[Labels, dict[str, int]]:
    places: dict[Labels, dict[str, int]] = defaultdict(dict)
    for place, (metric, labels) in enumerate(series):
        places[labels][metric] = place
    return places


def _influx(series: Series) -> Encoder:
    """One line has all metrics of a thread, so that its tags are read once."""
    groups = _by_labels(series)
    lines = (
        f"m,{','.join(map('='.join, labels))} {','.join(f'{metric}=%.12g' for metric in places)} \0\n"
        for labels, places in groups.items()
    )
    return _text(lines, [place for places in groups.values() for place in places.values()])


def _binary(
    records: list[bytes],
    time_at: int,
    value_at: int,
    fill: Callable[[int, Row], tuple[bytes, NDArray[np.uint8]]],
) -> Encoder:
    """Each record has room for its time and its value, so many bytes before its end."""
    template, ends = np.frombuffer(b"".join(records), np.uint8), np.cumsum([len(one) for one in records])

    def encode(time_ms: int, row: Row) -> bytes:
        body, (time, values) = template.copy(), fill(time_ms, row)
        body[(ends - time_at)[:, None] + np.arange(_TIME_BYTES)] = np.frombuffer(time, np.uint8)
        body[(ends - value_at)[:, None] + np.arange(_VALUE_BYTES)] = values
        return body.tobytes()

    return encode


def _field(number: int, content: bytes) -> bytes:
    return bytes([number << 3 | 2]) + varint(len(content)) + content


def _remote_write(series: Series) -> Encoder:
    def label(name: str, value: str) -> bytes:
        return _field(1, _field(1, name.encode()) + _field(2, value.encode()))

    sample = _field(2, b"\x09" + bytes(_VALUE_BYTES) + b"\x10" + bytes(_TIME_BYTES))
    records = [
        _field(1, b"".join(label(*one) for one in (("__name__", metric), *labels)) + sample)
        for metric, labels in series
    ]
    return _binary(
        records,
        _TIME_BYTES,
        _TIME_BYTES + 1 + _VALUE_BYTES,
        lambda time_ms, row: (varint(time_ms), row.astype("<f8").view(np.uint8).reshape(-1, _VALUE_BYTES)),
    )


def _snappy(content: bytes) -> bytes:
    """As one literal, which is the quickest to unpack."""
    return varint(len(content)) + b"\xfc" + struct.pack("<I", len(content) - 1) + content


def _native(series: Series) -> Encoder:
    tail = bytes([1, zigzag(-_NATIVE_DECIMALS), CONSTANT, CONSTANT, 0, 0])
    block = bytes(_TIME_BYTES + _VALUE_BYTES) + tail
    records = [
        b"".join(struct.pack(">I", len(part)) + part for part in (name_bytes(*one), block)) for one in series
    ]

    def fill(time_ms: int, row: Row) -> tuple[bytes, NDArray[np.uint8]]:
        whole = np.rint(row * 10**_NATIVE_DECIMALS).astype(np.int64)
        return varint(zigzag(time_ms)), padded_varints(2 * whole, _VALUE_BYTES)

    return _binary(records, len(block), len(block) - _TIME_BYTES, fill)


ROUTES = {
    "native": ImportRoute("/api/v1/import/native", _native, lambda all: struct.pack(">qq", 0, 2**62) + all),
    "JSON lines": ImportRoute("/api/v1/import", _json_lines),
    "remote write": ImportRoute("/api/v1/write", _remote_write, _snappy),
    "line protocol": ImportRoute("/write?precision=ms", _influx, options=("-influxSkipMeasurement",)),
    "Prometheus text": ImportRoute("/api/v1/import/prometheus", _prometheus),
}
