"""Fewer samples for old series: one for every five minutes."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from jobgauge.model.catalogue import NO_METRICS, metric_named
from jobgauge.series.block import Values
from jobgauge.series.codec import usual_decimals
from jobgauge.series.pieces import Label, Piece

STEP_MS = 300_000


def keeps_highest(label: Label) -> bool:
    """Of sizes and totals. So do the charts, where they have too few points."""
    metric = metric_named(label[0])
    return metric.unit == "B" or metric.cumulative or label[0] in NO_METRICS


def thinned(
    pieces: Sequence[Piece],
    is_highest: Callable[[Label], bool] = keeps_highest,
    decimals_of: Callable[[Piece], int] = usual_decimals,
) -> list[Piece]:
    """Of one node. A step has the time of its last sample of any series, so that its series still add up."""
    times = np.unique(np.concatenate([piece.times_ms for piece in pieces]))
    ends = times[np.diff(times // STEP_MS, append=-1) != 0]
    found = []
    for piece in pieces:
        steps, starts = np.unique(ends.searchsorted(piece.times_ms), return_index=True)
        is_known = np.isfinite(piece.values)
        if is_highest(piece.label):
            values = np.fmax.reduceat(np.where(is_known, piece.values, np.float32("nan")), starts, axis=1)
        else:
            known = np.where(is_known, piece.values, np.float32(0))
            with np.errstate(invalid="ignore"):  # a step without a known value stays unknown
                means = np.add.reduceat(known, starts, 1, np.float64) / np.add.reduceat(
                    is_known, starts, 1, int
                )
            decimals = decimals_of(piece)
            # A mean is no more precise than its samples, and more digits would cost disk.
            values = _rounded(means, decimals) if (_rounded(known, decimals) == known).all() else means
        found.append(Piece(piece.label, piece.ids, ends[steps], values.astype(np.float32)))
    return found


def _rounded(values: NDArray[np.floating], decimals: int) -> Values:
    factor = 10.0**decimals
    rounded: Values = (np.rint(values.astype(np.float64) * factor) / factor + 0.0).astype(np.float32)
    return rounded
