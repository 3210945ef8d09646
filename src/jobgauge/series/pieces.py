"""Samples as they are stored: dense tables of series that share a label and their times."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from jobgauge.series.block import Span, Times, Values

Label: TypeAlias = tuple[Any, ...]  # a metric's name, then any texts, whole numbers and truth values


class Piece(NamedTuple):
    label: Label
    ids: tuple[Any, ...]  # texts or whole numbers, one per row
    times_ms: Times  # ascending, without repeats, and never empty
    values: Values  # [id, time]; what is not finite is unknown


def merged(pieces: Iterable[Piece]) -> list[Piece]:
    """One for each label with the same ids. Where they overlap, the first known value stands."""
    alike: dict[tuple[Label, tuple[Any, ...]], list[Piece]] = defaultdict(list)
    for piece in pieces:
        alike[piece[:2]].append(piece)
    # Most pieces of a node share their times, so that the order is worked out once for them all.
    orders: dict[tuple[int, ...], tuple[Times, list[int] | None]] = {}
    found = []
    for same in alike.values():
        if len(same) == 1:
            found += same
            continue
        if (shared := tuple([id(piece.times_ms) for piece in same])) not in orders:
            orders[shared] = _in_order([piece.times_ms for piece in same])
        times, order = orders[shared]
        if order is None:
            values = _overlaid(same, times)
        else:
            values = np.concatenate([same[place].values for place in order], axis=1)
        found.append(Piece(same[0].label, same[0].ids, times, values))
    return found


def during(pieces: Iterable[Piece], span_ms: Span) -> list[Piece]:
    found = []
    for piece in pieces:
        times = piece.times_ms
        if span_ms[0] <= times[0] and times[-1] <= span_ms[1]:
            found.append(piece)
        elif (start := times.searchsorted(span_ms[0])) < (end := times.searchsorted(span_ms[1], "right")):
            found.append(Piece(piece.label, piece.ids, times[start:end], piece.values[:, start:end]))
    return found


def _in_order(times: Sequence[Times]) -> tuple[Times, list[int] | None]:
    """All the times, and the order in which the pieces follow each other, unless they overlap."""
    order = sorted(range(len(times)), key=lambda place: times[place][0])
    joined = np.concatenate([times[place] for place in order])
    return (joined, order) if (joined[1:] > joined[:-1]).all() else (np.unique(joined), None)


def _overlaid(pieces: Sequence[Piece], times: Times) -> Values:
    values = np.full((len(pieces[0].ids), len(times)), np.nan, np.float32)
    for piece in reversed(pieces):
        columns = times.searchsorted(piece.times_ms)
        values[:, columns] = np.where(np.isfinite(piece.values), piece.values, values[:, columns])
    return values
