"""The peer's native format, as version 1.79 exports it: for each block of a series, its name and its rows."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import zstandard
from numpy.typing import NDArray

from benchmarks.peer.labels import Labels

Integers = NDArray[np.int64]
# How a block holds its times or its values. Others hold their differences, of the first or the second order.
_CONSTANT_STEP, CONSTANT = 2, 3
_ZSTD, _SECOND_ORDER = (1, 4), (1, 5)
_SEPARATOR = b"\x01"
_TIME_RANGE_BYTES = 16


class Exported(NamedTuple):
    name: bytes
    times_ms: Integers
    values: NDArray[np.float64]


class _Column(NamedTuple):
    kind: int
    first: int
    rows: int
    data: bytes


def zigzag(number: int) -> int:
    return 2 * number if number >= 0 else -2 * number - 1


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def padded_varints(numbers: Integers, width: int) -> NDArray[np.uint8]:
    digits = (numbers[:, None] >> 7 * np.arange(width) & 127).astype(np.uint8)
    digits[:, :-1] |= 128
    return digits


def name_bytes(metric: str, labels: Labels) -> bytes:
    return b"".join(part.encode() + _SEPARATOR for part in (metric, *(p for pair in labels for p in pair)))


def parse_name(name: bytes) -> tuple[str, dict[str, str]]:
    metric, *parts = name.decode().split(_SEPARATOR.decode())[:-1]
    return metric, dict(zip(parts[::2], parts[1::2], strict=True))


def read_export(body: bytes) -> list[Exported]:
    """All values are decoded together, since a call of NumPy for each block would take longer."""
    names, times, values, scales = [], [], [], []
    for name, block in _records(body):
        (first_ms, first, rows, scale), at = _header(block)
        size, start = _varint_at(block, at + 2)
        names.append(name)
        times.append(_Column(block[at], _signed(first_ms), rows, block[start : start + size]))
        values.append(
            _Column(block[at + 1], _signed(first), rows, block[_varint_at(block, start + size)[1] :])
        )
        scales.append(_signed(scale))
    distinct = list(set(times))
    times_of = dict(zip(distinct, _decoded(distinct), strict=True))
    return [
        Exported(name, times_of[column], _scaled(whole, scale))
        for name, column, whole, scale in zip(names, times, _decoded(values), scales, strict=True)
    ]


def _records(body: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = _TIME_RANGE_BYTES
    while at < len(body):
        middle = at + 4 + struct.unpack_from(">I", body, at)[0]
        end = middle + 4 + struct.unpack_from(">I", body, middle)[0]
        yield body[at + 4 : middle], body[middle + 4 : end]
        at = end


def _header(block: bytes) -> tuple[list[int], int]:
    numbers, at = [], 0
    for _ in range(4):
        number, at = _varint_at(block, at)
        numbers.append(number)
    return numbers, at


def _varint_at(data: bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while data[at] > 127:
        number, shift, at = number | (data[at] & 127) << shift, shift + 7, at + 1
    return number | data[at] << shift, at + 1


def _signed(number: int) -> int:
    return number >> 1 ^ -(number & 1)


def _decoded(columns: list[_Column]) -> Iterator[Integers]:
    unpack = zstandard.ZstdDecompressor().decompress
    # A zero before each block's differences makes room for its first value.
    steps = _varints(b"".join(b"\0" + (unpack(c.data) if c.kind in _ZSTD else c.data) for c in columns))
    at = 0
    for kind, first, rows, _ in columns:
        size = 1 if kind == CONSTANT else 2 if kind == _CONSTANT_STEP else rows
        own, at = steps[at : at + size], at + size
        if kind in (CONSTANT, _CONSTANT_STEP):
            yield first + own[-1] * np.arange(rows)
        else:
            own = own.cumsum() if kind in _SECOND_ORDER else own
            own[0] = first
            yield own.cumsum()


def _varints(data: bytes) -> Integers:
    digits = np.frombuffer(data, np.uint8)
    (ends,) = (digits < 128).nonzero()
    numbers, longer = digits[ends].astype(np.int64), np.diff(ends, prepend=-1)
    places, back = (longer > 1).nonzero()[0], 1
    while len(places):
        numbers[places] = numbers[places] << 7 | digits[ends[places] - back] & 127
        back += 1
        places = places[longer[places] > back]
    signed: Integers = numbers >> 1 ^ -(numbers & 1)
    return signed


def _scaled(whole: NDArray[np.int64], scale: int) -> NDArray[np.float64]:
    values = whole.astype(np.float64)
    return values * 10.0**scale if scale >= 0 else values / 10.0**-scale
