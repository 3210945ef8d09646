"""Many lines of the form `HEAD value=NUMBER TIME`, read as columns. No Python code runs per line."""

import re
import struct
from functools import cache
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

FIELD = b" value="
WIDEST_CELL = 192
# These stand for the host's name and for an escaped space. UTF-8 has neither.
BLANK, ESCAPED_SPACE = b"\xff", b"\xfe"
_FIRST_HOST = re.compile(rb"[^\n ]*?(,host(?:name)?=)([\w.-]{1,255})([, ])")
_VALUES, _TIMES = msgspec.json.Decoder(list[float]), msgspec.json.Decoder(list[int])
_PADDING = bytes(WIDEST_CELL)
_IS_SUFFIX = np.isin(np.arange(256), list(b"iu"))

Places: TypeAlias = NDArray[np.int64]
Cells: TypeAlias = NDArray[np.uint64]  # [line, eight bytes]


class Heads(NamedTuple):
    """Each with the name of its field. Without their host, those of all nodes are the same few."""

    text: bytes
    starts: Places
    ends: Places

    def cells(self) -> Cells:
        """Filled up with zeros, or cut off."""
        lengths = self.ends - self.starts
        return _cells(self.text, self.starts, lengths, min(int(lengths.max()), WIDEST_CELL))

    def at(self, lines: Places) -> list[bytes]:
        spans = map(slice, self.starts[lines].tolist(), self.ends[lines].tolist())
        return list(map(self.text.__getitem__, spans))


class Columns(NamedTuple):
    host: str  # that which is blank in the heads
    heads: Heads
    values: NDArray[np.float64]
    times: NDArray[np.int64]


def read_columns(text: bytes) -> Columns | None:
    """None if any line has another form. The heads are not checked."""
    if BLANK in text or ESCAPED_SPACE in text:
        return None
    if b"\\" in text:
        text = text.replace(b"\\ ", b"\\" + ESCAPED_SPACE)
    if first := _FIRST_HOST.match(text):
        text = text.replace(b"".join(first.groups()), first[1] + BLANK * len(first[2]) + first[3])
    size, text = len(text), text + _PADDING
    letters = np.frombuffer(text, np.uint8, size)
    (gaps,) = (letters <= ord(" ")).nonzero()
    if letters.take(gaps).tobytes() != b"  \n" * max(1, len(gaps) // 3):
        return None
    value_starts, value_ends, line_ends = gaps[0::3] + len(FIELD), gaps[1::3], gaps[2::3]
    try:
        values = _values(text, value_starts, value_ends - _IS_SUFFIX.take(letters.take(value_ends - 1)))
        times = _times(text, value_ends + 1, line_ends)
    except (ValueError, msgspec.DecodeError):
        return None
    heads = Heads(text, np.concatenate([[0], line_ends[:-1] + 1]), value_starts)
    return Columns(first[2].decode() if first else "", heads, values, times)


def differing_rows(these: NDArray[np.unsignedinteger], those: NDArray[np.unsignedinteger]) -> Places:
    """Quick where they are few. NumPy is slow along short rows."""
    cells: Places = (these.ravel() != those.ravel()).nonzero()[0]
    if not cells.size:
        return cells
    rows = cells // these.shape[1]
    return np.concatenate([rows[:1], rows[1:][rows[1:] != rows[:-1]]])


def _times(text: bytes, starts: Places, ends: Places) -> NDArray[np.int64]:
    """Most lines have that of the one before, so only the others are decoded."""
    if (longest := int((ends - starts).max())) >= WIDEST_CELL:
        raise ValueError("not a timestamp")
    stamps = _windows(text, starts, longest + 1).view(np.uint8).reshape(len(starts), -1)
    bounds = [0, *(differing_rows(stamps[1:], stamps[:-1]) + 1).tolist(), len(starts)]
    times = _TIMES.decode(b"[%b]" % b",".join([text[starts[line] : ends[line]] for line in bounds[:-1]]))
    if len(times) != len(bounds) - 1 or not 0 < min(times) <= max(times) < 2**63:
        raise ValueError("not a timestamp")
    return np.array(times, np.int64).repeat([high - low for low, high in pairwise(bounds)])


def _values(text: bytes, starts: Places, ends: Places) -> NDArray[np.float64]:
    """Those that JSON also allows, as nearly all are."""
    lengths = ends - starts
    if lengths.min() < 1 or (longest := int(lengths.max())) >= WIDEST_CELL:
        raise ValueError("not a number")
    cells = _cells(text, starts, lengths, longest + 1)
    cells |= _by_length(b"\0", b",", b" ", cells.shape[1]).take(lengths, axis=0)
    numbers = _VALUES.decode(b"".join([b"[", cells.data, b"0]"]))
    if len(numbers) != len(starts) + 1:
        raise ValueError("several fields")
    # Three times as quick as NumPy's own way with a list.
    return np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers))[:-1]


def _cells(text: bytes, starts: Places, lengths: Places, width: int) -> Cells:
    words = (width + 7) // 8
    cells = _windows(text, starts, 8 * words).view(np.uint64).reshape(-1, words)
    cells &= _by_length(b"\xff", b"\0", b"\0", words).take(lengths, axis=0, mode="clip")
    return cells


def _windows(text: bytes, starts: Places, width: int) -> NDArray[np.bytes_]:
    return np.ndarray(len(text) - width + 1, f"S{width}", text, strides=(1,))[starts]


@cache
def _by_length(inside: bytes, first_after: bytes, after: bytes, words: int) -> Cells:
    """A mask for each length that a cell's content can have."""
    width = 8 * words
    masks = ((inside * length + first_after).ljust(width, after)[:width] for length in range(width + 1))
    return np.frombuffer(b"".join(masks), np.uint64).reshape(-1, words)
