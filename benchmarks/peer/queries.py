"""The peer's routes for reading a metric. Each gives an array for each series."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from benchmarks.load.cluster import INTERVAL_S
from benchmarks.peer.native import Exported, parse_name, read_export

# By node and thread.
Arrays = dict[tuple[str, str], NDArray[np.float32]]


class QueryRoute(NamedTuple):
    path: str
    selector: str  # the name of that parameter
    read: Callable[[bytes], Arrays]
    parameters: tuple[tuple[str, object], ...] = ()


class _Line(msgspec.Struct):
    metric: dict[str, str]
    values: list[float]


class _Series(msgspec.Struct):
    metric: dict[str, str]
    values: list[tuple[float, float]]


class _Data(msgspec.Struct):
    result: list[_Series]


class _Answer(msgspec.Struct):
    data: _Data


def _place(labels: dict[str, str]) -> tuple[str, str]:
    return labels["hostname"], labels["type_id"]


def _native(body: bytes) -> Arrays:
    blocks = defaultdict(list)
    for block in read_export(body):
        blocks[block.name].append(block)
    return {_place(parse_name(name)[1]): values_in_order(own) for name, own in blocks.items()}


def values_in_order(blocks: list[Exported]) -> NDArray[np.float32]:
    """A series may come in several blocks, whose times may interleave."""
    values = np.concatenate([block.values for block in blocks], dtype=np.float32)
    if len(blocks) == 1:
        return values
    return values[np.concatenate([block.times_ms for block in blocks]).argsort(kind="stable")]


def _json_lines(body: bytes) -> Arrays:
    lines = msgspec.json.Decoder(_Line).decode_lines(body)
    return {_place(line.metric): np.array(line.values, np.float32) for line in lines}


def _range(body: bytes) -> Arrays:
    return {
        _place(series.metric): np.array([value for _, value in series.values], np.float32)
        for series in msgspec.json.decode(body, type=_Answer, strict=False).data.result
    }


QUERIES = {
    "native export": QueryRoute("/api/v1/export/native", "match[]", _native),
    "JSON export": QueryRoute("/api/v1/export", "match[]", _json_lines),
    "range query": QueryRoute("/api/v1/query_range", "query", _range, (("step", INTERVAL_S), ("nocache", 1))),
}
