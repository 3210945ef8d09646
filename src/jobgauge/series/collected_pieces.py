"""A collector's ticks as pieces. A label is our metric and the name that was sent. Ids are of series."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from jobgauge.series.block import Times, Values
from jobgauge.series.collected import Ids, SentSeries, Tick
from jobgauge.series.pieces import Label, Piece

_MOST_CELLS = 1 << 22
_MOST_CELLS_PER_VALUE = 8
_FEW_CELLS = 4096
_DECIMALS = np.arange(-9, 10)
_FACTORS = np.array([float(f"1e{decimals}") for decimals in _DECIMALS])
_MOST_UNITS = 10**7  # float32 has no more digits
_VALUES_TO_TRY = 32


def pieces_from_ticks(ticks: Sequence[Tick], ids: Ids, series: Mapping[int, SentSeries]) -> list[Piece]:
    """Ticks come in order of time and arrival, and a later value replaces the earlier.

    `ids` are those of all ticks, in order. However the ticks were cut, a name usually has one piece.
    """
    by_label: dict[Label, list[int]] = defaultdict(list)
    for column, number in enumerate(ids.tolist()):
        if number in series:
            by_label[series[number].metric, series[number].name].append(column)
    places = {label: np.array(columns) for label, columns in by_label.items()}
    return [
        piece
        for times, table in _tables(ticks, ids)
        for label, columns in places.items()
        for piece in _without_gaps(label, ids[columns], times, table.T[columns])
    ]


def without_replaced(oldest_first: Sequence[list[Piece]]) -> list[list[Piece]]:
    """A value becomes unknown where a later list has another, under whatever set of ids."""
    lists = [list(pieces) for pieces in oldest_first]
    older: dict[Label, list[tuple[list[Piece], int]]] = defaultdict(list)
    last_ms: dict[Label, int] = defaultdict(int)
    for pieces in lists:
        for new in pieces:
            if new.times_ms[0] <= last_ms[new.label]:
                for holder, place in older[new.label]:
                    holder[place] = _without(holder[place], new)
        for place, new in enumerate(pieces):
            older[new.label].append((pieces, place))
            last_ms[new.label] = max(last_ms[new.label], new.times_ms[-1])
    return lists


def decimals_in(piece: Piece) -> int:
    """The fewest that its values have, or 0 if they are not rounded. Each site rounds as it likes."""
    values = piece.values.ravel()
    tried = values[:: max(1, len(values) // _VALUES_TO_TRY) | 1]
    for _ in range(2):
        fitting = np.flatnonzero(_fit(tried[:, None], _FACTORS).all(axis=0))
        if not fitting.size:
            return 0
        # The rare values that are not 0 may have been passed over.
        if not (unfit := values[~_fit(values, _FACTORS[fitting[:1]])]).size:
            break
        tried = np.concatenate([tried, unfit[:: max(1, len(unfit) // _VALUES_TO_TRY)]])
    return int(_DECIMALS[fitting[0]])


def _fit(values: Values, factors: NDArray[np.float64]) -> NDArray[np.bool_]:
    units = values * factors
    np.rint(units, out=units).clip(-_MOST_UNITS, _MOST_UNITS, out=units)
    units /= factors
    fits: NDArray[np.bool_] = (units.astype(np.float32) == values) | np.isnan(values)
    return fits


def _tables(ticks: Sequence[Tick], ids: Ids) -> Iterator[tuple[Times, Values]]:
    """By time and series, and of a bounded size."""
    by_time = [list(same) for _, same in groupby(ticks, attrgetter("time_ms"))]
    height = max(1, _MOST_CELLS // len(ids))
    for start in range(0, len(by_time), height):
        some = by_time[start : start + height]
        table = np.full((len(some), len(ids)), np.nan, np.float32)
        for row, same in zip(table, some, strict=True):
            for tick in same:
                row[slice(None) if len(tick.ids) == len(ids) else ids.searchsorted(tick.ids)] = tick.values
        yield np.array([same[0].time_ms for same in some], np.int64), table


def _without_gaps(label: Label, ids: Ids, times: Times, values: Values) -> Iterator[Piece]:
    """Series that come and go are cut apart in time, so that memory follows the number of values."""
    is_known = ~np.isnan(values)
    if not (count := int(np.count_nonzero(is_known))):
        return
    if count < values.size:
        rows, columns = is_known.any(axis=1), is_known.any(axis=0)
        ids, times, values = ids[rows], times[columns], values[rows][:, columns]
    if values.size <= max(_FEW_CELLS, count * _MOST_CELLS_PER_VALUE):
        yield Piece(label, tuple(ids.tolist()), times, values)
        return
    for half in (slice(len(times) // 2), slice(len(times) // 2, None)):
        yield from _without_gaps(label, ids, times[half], values[:, half])


def _without(old: Piece, new: Piece) -> Piece:
    if old.times_ms[-1] < new.times_ms[0] or new.times_ms[-1] < old.times_ms[0]:
        return old
    _, old_rows, new_rows = np.intersect1d(old.ids, new.ids, return_indices=True)
    _, old_columns, new_columns = np.intersect1d(old.times_ms, new.times_ms, return_indices=True)
    values, cells = old.values.copy(), np.ix_(old_rows, old_columns)
    values[cells] = np.where(np.isnan(new.values[np.ix_(new_rows, new_columns)]), values[cells], np.nan)
    return old._replace(values=values)
