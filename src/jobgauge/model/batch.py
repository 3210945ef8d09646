"""The body that an agent posts: frames of one node. docs/formats.md describes it."""

from __future__ import annotations

import json
import struct
from collections.abc import Callable
from itertools import chain
from typing import Any, NamedTuple

from jobgauge.model.errors import BadInputError
from jobgauge.model.frames import VALUE_SIZE, Frame, Layout, is_name
from jobgauge.model.id_list import MAX_ID
from jobgauge.model.topology import HardwareThread, Topology

SAMPLES_PATH = "/api/v1/samples"
MAX_BATCH_BYTES = 16 << 20
MAX_FRAMES_PER_BATCH = 10_000
MAX_GAPS_PER_BATCH = 16
_LATEST_TIME_MS = 2**43  # the year 2248

_MAGIC = b"JGB1"
_START = struct.Struct("<4sI")
_FRAME = struct.Struct("<q16sI")


class NewerBatchError(BadInputError):
    """Its sender must keep it, as a newer server will take it."""


class Gap(NamedTuple):
    """Frames that the agent dropped."""

    from_ms: int
    until_ms: int
    frames: int
    cause: str


class Batch(NamedTuple):
    node: str
    frames: tuple[Frame, ...]
    cluster: str | None = None
    layouts: tuple[Layout, ...] = ()  # only those that the server may lack
    topology: Topology | None = None
    gaps: tuple[Gap, ...] = ()
    sent_ms: int | None = None  # by the node's clock
    # The rest is never sent: the server sets it.
    is_bound: bool = False  # its token is bound to hosts
    received_ms: int | None = None
    unchecked_layouts: tuple[bytes, ...] = ()  # as JSON, in place of `layouts`


def encode_batch(batch: Batch) -> bytes:
    topology = batch.topology and batch.topology.threads
    node, cluster, threads = (json.dumps(value) for value in (batch.node, batch.cluster, topology))
    layouts = [part for layout in batch.layouts for part in (b",", layout.as_json())][1:]
    optional = (("gaps", batch.gaps), ("sent_ms", batch.sent_ms))
    more = "".join(f',"{name}":{json.dumps(value)}' for name, value in optional if value)
    before, after = f'{{"node":{node},"cluster":{cluster},"layouts":[', f'],"topology":{threads}{more}}}'
    header = [before.encode(), *layouts, after.encode()]
    parts = [_START.pack(_MAGIC, sum(map(len, header))), *header]
    for time_ms, layout_id, values in batch.frames:
        parts += (_FRAME.pack(time_ms, bytes.fromhex(layout_id), len(values) // VALUE_SIZE), values)
    return b"".join(parts)


def decode_batch(body: bytes, read_header: Callable[[bytes], Any] | None = None) -> Batch:
    """A `read_header` leaves the layouts as text, which is then not checked."""
    try:
        magic, header_size = _START.unpack_from(body)
        if magic > _MAGIC and magic[:3] == _MAGIC[:3] and magic[3:].isdigit():
            raise NewerBatchError(f"the batch has the format {magic.decode()}, which needs a newer server")
        if magic != _MAGIC:
            raise ValueError(f"it does not start with {_MAGIC.decode()}")
        header_end = _START.size + header_size
        if header_end > len(body):
            raise ValueError("its header is cut off")
        header = (read_header or json.loads)(body[_START.size : header_end])
        node, cluster = header["node"], header["cluster"]
        if not (node and is_name(node)) or not (cluster is None or is_name(cluster)):
            raise ValueError("the node or cluster name is not a short, printable string")
        layouts, gaps, sent_ms = header["layouts"], header.get("gaps"), header.get("sent_ms")
        if not (sent_ms is None or _is_time(sent_ms)):
            raise ValueError("sent_ms is not a time in milliseconds since 1970")
        return Batch(
            node,
            _frames(body, header_end),
            cluster,
            () if read_header else tuple(map(Layout.from_json, layouts)),
            _topology(header["topology"]),
            () if gaps is None else gaps_from(gaps),
            sent_ms,
            unchecked_layouts=tuple(map(bytes, layouts)) if read_header else (),
        )
    except KeyError as error:
        raise BadInputError(f"not a batch of frames: its header lacks {error}") from error
    except (ValueError, TypeError, RecursionError, struct.error) as error:
        raise BadInputError(f"not a batch of frames: {error}") from error


def _frames(body: bytes, offset: int) -> tuple[Frame, ...]:
    frames: list[Frame] = []
    while offset < len(body):
        if len(frames) == MAX_FRAMES_PER_BATCH:
            raise ValueError(f"it holds more than {MAX_FRAMES_PER_BATCH} frames")
        time_ms, layout_id, count = _FRAME.unpack_from(body, offset)
        start = offset + _FRAME.size
        offset = start + count * VALUE_SIZE
        if offset > len(body):
            raise ValueError("its last frame is cut off")
        if not 0 < time_ms < _LATEST_TIME_MS:
            raise ValueError(f"{time_ms} is not a time in milliseconds since 1970")
        frames.append(Frame(time_ms, layout_id.hex(), body[start:offset]))
    return tuple(frames)


def _topology(rows: Any) -> Topology | None:
    if rows is None:
        return None
    threads = tuple(map(HardwareThread._make, rows))
    numbers = [0, *chain.from_iterable(threads)]
    if len(threads) > MAX_ID or set(map(type, numbers)) != {int} or min(numbers) < 0 or max(numbers) > MAX_ID:
        raise ValueError(f"a topology holds whole numbers up to {MAX_ID}")
    return Topology(threads)


def gaps_from(rows: Any) -> tuple[Gap, ...]:
    gaps = tuple(map(Gap._make, rows))
    if len(gaps) > MAX_GAPS_PER_BATCH or not all(map(_is_gap, gaps)):
        raise ValueError(f"gaps holds up to {MAX_GAPS_PER_BATCH} of [first time, last time, frames, cause]")
    return gaps


def _is_gap(gap: Gap) -> bool:
    return all(map(_is_time, gap[:3])) and gap.from_ms <= gap.until_ms and is_name(gap.cause)


def _is_time(value: Any) -> bool:
    return type(value) is int and 0 <= value < _LATEST_TIME_MS
