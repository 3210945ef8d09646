"""Hours that jobs were given and what became of them, over whole days of UTC."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from jobgauge.model.waste import RESOURCES

DAY_S = 86400
_EPOCH = date(1970, 1, 1)
# The upper ends of each histogram's classes. One more class holds all above.
CLASS_LIMITS: dict[str, Sequence[float]] = {
    "wait": (60, 600, 3600, 4 * 3600, 12 * 3600, DAY_S, 3 * DAY_S),
    "elapsed": (60, 600, 3600, 4 * 3600, 12 * 3600, DAY_S, 3 * DAY_S),
    "cpus": (1, 4, 16, 64, 256, 1024, 4096),
    "cpu_efficiency": tuple(tenths / 10 for tenths in range(1, 10)),
    "gpu_efficiency": tuple(tenths / 10 for tenths in range(1, 10)),
    "memory_efficiency": tuple(tenths / 10 for tenths in range(1, 10)),
}


class Days(NamedTuple):
    """Counted from 1970, both included."""

    first: int
    last: int

    @classmethod
    def of_span(cls, start: int, end: int) -> Days:
        return cls(start // DAY_S, max(start, end - 1) // DAY_S)


def date_of(day: int) -> date:
    return _EPOCH + timedelta(days=day)


def day_of(when: date) -> int:
    return (when - _EPOCH).days


class Parts(NamedTuple):
    """What can be added up. What `given` holds beyond the next three is spare."""

    given: float = 0
    used: float = 0
    wasted: float = 0
    use_unknown: float = 0
    unmeasured: float = 0  # as in a ranking: the part of `given` whose waste is unknown
    unsized: float = 0  # above 0 where it is unknown what some run was given


def parts_of(given: float | None, efficiency: float | None, wasted: float | None) -> Parts:
    """Of one run. A GPU that spins in a hang looks busy, so what a finding counts is never also used."""
    if not given:
        return Parts(unsized=given is None)
    rest, unmeasured = given - (wasted or 0), given if wasted is None else 0
    if efficiency is None:
        return Parts(given, 0, wasted or 0, rest, unmeasured)
    return Parts(given, min(rest, efficiency * given), wasted or 0, 0, unmeasured)


@dataclass(frozen=True)
class Hours:
    """Of CPUs, GPUs or GiB. Its fields are the keys of the JSON, and None is unknown."""

    given: float | None
    used: float | None
    wasted: float | None
    spare: float | None
    use_unknown: float
    unmeasured: float

    @classmethod
    def from_parts(cls, parts: Parts) -> Hours:
        if parts.unsized and not parts.given:
            return cls(None, None, None, None, 0, 0)
        given, used, wasted, use_unknown, unmeasured, _ = (round(part, 4) for part in parts)
        is_seen = not use_unknown or parts.given - parts.wasted - parts.use_unknown > 1e-9 * given
        spare = max(0.0, round(parts.given - parts.used - parts.wasted - parts.use_unknown, 4))
        return cls(
            given,
            used if is_seen else None,
            None if unmeasured and not wasted and unmeasured >= given else wasted,
            spare if is_seen else None,
            use_unknown,
            unmeasured,
        )


@dataclass(frozen=True)
class Use:
    cpu: Hours
    gpu: Hours
    memory: Hours


def parts_in(figures: Sequence[float], resource: str) -> Parts:
    """`figures` are the Parts of each resource, one after the other. Without any, no hours were given."""
    size = len(Parts._fields)
    start = RESOURCES.index(resource) * size
    return Parts(*figures[start : start + size])


def use_of(figures: Sequence[float]) -> Use:
    return Use(*(Hours.from_parts(parts_in(figures, resource)) for resource in RESOURCES))
