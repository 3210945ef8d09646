"""Rows of known values as small whole numbers, which compress better and faster than floats, and back.

The rows lie end to end in one array, so that many short ones cost no more than a long one.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from jobgauge.series.block import Values

Whole: TypeAlias = NDArray[np.int32]
Lengths: TypeAlias = NDArray[np.intp]
Factors: TypeAlias = NDArray[np.float64]

# A row's way is a sum of these. Without them, it counts units of its last decimal, from its mean.
AS_BITS, AS_STEPS = 1, 2
_MOST_UNITS = 2**25  # beyond this, float32 has fewer digits than the count


class Residuals(NamedTuple):
    ways: NDArray[np.uint8]  # one per row
    bases: Whole  # one per row
    numbers: Whole  # one per value


def to_residuals(values: Values, lengths: Lengths, factors: Factors) -> Residuals | None:
    """None if most values have more decimals than their row's factor, a power of ten, makes whole."""
    starts = lengths.cumsum() - lengths
    factor = _for_each_value(factors, lengths)
    units = np.multiply(values, factor, dtype=np.float64)
    np.clip(np.rint(units, out=units), -_MOST_UNITS, _MOST_UNITS, out=units)
    whole = units.astype(np.int32)
    bits = values.view(np.int32)
    as_bits = np.logical_or.reduceat(_scaled(whole, factor).view(np.int32) != bits, starts)
    if as_bits.any():
        if lengths[as_bits].sum() * 2 > len(values):
            return None
        whole = np.where(as_bits.repeat(lengths), bits, whole)
    # Differences may wrap around. Adding them up wraps back.
    means = (np.add.reduceat(whole, starts, dtype=np.int64) // lengths).astype(np.int32)
    numbers, steps = whole - means.repeat(lengths), np.empty_like(whole)
    np.subtract(whole[1:], whole[:-1], out=steps[1:])
    steps[starts] = 0
    as_steps = _sizes(steps, starts) < _sizes(numbers, starts)
    numbers = _by_row(as_steps, steps, numbers, lengths)
    ways = (as_bits * AS_BITS + as_steps * AS_STEPS).astype(np.uint8)
    return Residuals(ways, np.where(as_steps, whole[starts], means), numbers)


def from_residuals(residuals: Residuals, lengths: Lengths, factors: Factors) -> Values:
    ways, bases, whole = residuals
    if (as_steps := ways & AS_STEPS > 0).any():
        sums = whole.cumsum(dtype=np.int32)
        bases = bases - as_steps * sums[lengths.cumsum() - lengths]
        whole = _by_row(as_steps, sums, whole, lengths)
    whole += bases.repeat(lengths)
    values = _scaled(whole, _for_each_value(factors, lengths))
    if (as_bits := ways & AS_BITS > 0).any():
        np.copyto(values.view(np.int32), whole, where=as_bits.repeat(lengths))
    return values


def _by_row(is_chosen: NDArray[np.bool], chosen: Whole, others: Whole, lengths: Lengths) -> Whole:
    """It may overwrite `others`."""
    if is_chosen.all():
        return chosen
    if is_chosen.any():
        np.copyto(others, chosen, where=is_chosen.repeat(lengths))
    return others


def _scaled(whole: Whole, factor: Any) -> Values:
    values = np.empty(len(whole), np.float32)
    np.divide(whole, factor, out=values, dtype=np.float64, casting="same_kind")
    return values


def _sizes(numbers: Whole, starts: Lengths) -> Values:
    sizes: Values = np.add.reduceat(np.abs(numbers).astype(np.float32), starts)
    return sizes


def _for_each_value(factors: Factors, lengths: Lengths) -> Any:
    return factors[0] if (factors == factors[0]).all() else factors.repeat(lengths)
