"""Pieces as compressed bytes, for nodes' chunks and jobs' archives. docs/storage.md describes them."""

import struct
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import msgspec
import numpy as np

from jobgauge.model.catalogue import metric_named
from jobgauge.model.errors import JobgaugeError
from jobgauge.series.block import Values
from jobgauge.series.pieces import Label, Piece
from jobgauge.series.processor import require_usable_codec
from jobgauge.series.residuals import Factors, Lengths, Residuals, from_residuals, to_residuals

SHARED_PART = 0  # of the metrics that have too few values for a part of their own
_LEAST_VALUES_OF_A_PART = 4000
_VERSION = 1
_START = struct.Struct("<BI")  # the version, and the CRC-32 of the rest, which starts from the version
_MOST_DECIMALS = 9
_LEVEL = 3  # pcodec's default takes far longer, to save a few percent


class DamagedError(JobgaugeError):
    """Stored bytes are not what was written, or are of a newer format."""

    def of(self, what: str) -> "DamagedError":
        return DamagedError(f"cannot read {what}: {self}. `jobgauge check` lists all such faults")


class _Contents(NamedTuple):
    ids: list[tuple[str | int, ...]]
    times: list[bytes]
    pieces: list[tuple[Label, int, int, int]]  # with the places of its ids and its times, and its decimals
    known: bytes  # a bit for each value, or none if all are known
    ways: bytes  # of the residuals, or none if the values are stored as floats


_CONTENTS = msgspec.msgpack.Decoder(_Contents)
_SECTIONS = msgspec.msgpack.Decoder(tuple[bytes, bytes, bytes])


def part_of(metric: str) -> int:
    """Where a metric is, unless it is in the shared part."""
    return zlib.crc32(metric.encode()) >> 2 | 1


def usual_decimals(piece: Piece) -> int:
    return min(metric_named(piece.label[0]).decimals, _MOST_DECIMALS)


def encode_parts(
    pieces: Iterable[Piece], quickly: bool = False, decimals_of: Callable[[Piece], int] = usual_decimals
) -> dict[int, bytes]:
    """In groups of metrics, so that one metric can be read without the others."""
    groups: dict[int, list[Piece]] = defaultdict(list)
    for piece in pieces:
        groups[part_of(piece.label[0])].append(piece)
    for part, group in list(groups.items()):
        if sum(piece.values.size for piece in group) < _LEAST_VALUES_OF_A_PART:
            groups[SHARED_PART] += groups.pop(part)
    return {part: encode(group, quickly, decimals_of) for part, group in groups.items()}


def parts_with(metrics: Collection[str], present: Collection[int]) -> Collection[int]:
    """Those of the parts that can hold these metrics. All, if none is named."""
    own = {part_of(metric) for metric in metrics}
    return {part if part in present else SHARED_PART for part in own} & {*present} if own else present


def encode(
    pieces: Sequence[Piece], quickly: bool = False, decimals_of: Callable[[Piece], int] = usual_decimals
) -> bytes:
    """Known values come back bit for bit. `quickly` seeks no pattern in those with too many decimals."""
    ids: dict[tuple[str | int, ...], int] = {}
    times: dict[bytes, int] = {}
    entries = [
        (
            piece.label,
            ids.setdefault(piece.ids, len(ids)),
            times.setdefault(piece.times_ms.tobytes(), len(times)),
            decimals_of(piece),
        )
        for piece in pieces
    ]
    steps = [_steps(np.frombuffer(one, np.int64)) for one in times]
    values = np.concatenate([piece.values for piece in pieces], axis=None, dtype=np.float32)
    is_known, known = np.isfinite(values), b""
    if not is_known.all():
        values, known = values[is_known], np.packbits(is_known).tobytes()
    contents = _Contents(list(ids), steps, entries, known, b"")
    if residuals := values.size and to_residuals(values, *_rows(contents, is_known)):
        contents = contents._replace(ways=residuals.ways.tobytes())
        streams = _compress(residuals.bases), _compress(residuals.numbers)
    else:
        streams = b"", _compress(values, seeks_patterns=not quickly)
    return sealed(msgspec.msgpack.encode((zlib.compress(msgspec.msgpack.encode(contents), 4), *streams)))


def decode(data: bytes, wanted: Callable[[Label], bool] = bool) -> list[Piece]:
    contents, bases, numbers = _opened(data)
    if not any(chosen := [wanted(entry[0]) for entry in contents.pieces]):
        return []
    values = _values(contents, bases, numbers)
    times = [np.frombuffer(steps, "<i8").cumsum() for steps in contents.times]
    pieces, end = [], 0
    for (label, ids_at, times_at, _), is_chosen in zip(contents.pieces, chosen, strict=True):
        ids, own_times = contents.ids[ids_at], times[times_at]
        start, end = end, end + len(ids) * len(own_times)
        if is_chosen:
            table = values[start:end].reshape(len(ids), len(own_times))
            # A view would keep the other pieces in memory.
            pieces.append(Piece(label, ids, own_times, table if all(chosen) else table.copy()))
    return pieces


def sizes_of(data: bytes) -> list[tuple[Label, int]]:
    """The label of each piece and its number of values, at little cost."""
    ids, times, pieces, *_ = _opened(data)[0]
    return [(label, len(ids[ids_at]) * len(times[times_at]) // 8) for label, ids_at, times_at, _ in pieces]


def sealed(body: bytes) -> bytes:
    """With a checksum, since a flipped bit would decompress to other numbers."""
    return _START.pack(_VERSION, zlib.crc32(body, _VERSION)) + body


def unsealed(data: bytes) -> memoryview:
    body = memoryview(data)[_START.size :]
    if len(data) < _START.size or _START.unpack_from(data)[1] != zlib.crc32(body, data[0]):
        raise DamagedError("the stored bytes are damaged: their checksum is wrong")
    if data[0] != _VERSION:
        raise DamagedError(f"a newer jobgauge stored this in format {data[0]}: upgrade this one")
    return body


def _opened(data: bytes) -> tuple[_Contents, bytes, bytes]:
    contents, bases, numbers = _SECTIONS.decode(unsealed(data))
    return _CONTENTS.decode(zlib.decompress(contents)), bases, numbers


def _steps(times_ms: Any) -> bytes:
    steps = times_ms.astype("<i8")
    steps[1:] -= times_ms[:-1]
    return bytes(steps.tobytes())


def _values(contents: _Contents, bases: bytes, numbers: bytes) -> Values:
    is_known = np.unpackbits(np.frombuffer(contents.known, np.uint8)).view(bool)
    decompress = _pcodec().standalone.simple_decompress
    values: Values = decompress(numbers)
    if contents.ways:
        residuals = Residuals(np.frombuffer(contents.ways, np.uint8), decompress(bases), values)  # type: ignore[arg-type]
        values = from_residuals(residuals, *_rows(contents, is_known))
    if not contents.known:
        return values
    with_gaps = np.full(len(is_known), np.nan, np.float32)
    if is_known.any():
        with_gaps[is_known] = values
    return with_gaps


def _rows(contents: _Contents, is_known: Any) -> tuple[Lengths, Factors]:
    """Of each row that has known values: how many, and what makes them whole."""
    heights = [len(contents.ids[entry[1]]) for entry in contents.pieces]
    lengths = np.array([len(contents.times[entry[2]]) // 8 for entry in contents.pieces]).repeat(heights)
    factors = np.array([_factor(entry[3]) for entry in contents.pieces]).repeat(heights)
    if not contents.known:
        return lengths, factors
    lengths = np.add.reduceat(is_known, lengths.cumsum() - lengths, dtype=np.intp)
    return lengths[lengths > 0], factors[lengths > 0]


@cache
def _factor(decimals: int) -> float:
    return float(f"1e{decimals}")  # a power may differ by a bit between machines


def _compress(numbers: Any, seeks_patterns: bool = False) -> bytes:
    return bytes(_pcodec().standalone.simple_compress(numbers, _config(seeks_patterns)))


@cache
def _config(seeks_patterns: bool) -> Any:
    codec = _pcodec()
    plain = {"mode_spec": codec.ModeSpec.classic(), "delta_spec": codec.DeltaSpec.no_op()}
    return codec.ChunkConfig(**{} if seeks_patterns else {"compression_level": _LEVEL, **plain})


@cache
def _pcodec() -> Any:
    """Loaded late, so that commands which read no series run on any CPU."""
    require_usable_codec()
    import pcodec

    return pcodec
