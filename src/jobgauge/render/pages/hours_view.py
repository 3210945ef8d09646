"""The shapes and words with which pages show hours given against hours used."""

from collections.abc import Sequence
from math import floor, log10
from typing import NamedTuple

from jobgauge.analysis.findings.cost import in_cpu_hours
from jobgauge.analysis.wording import NOT_MEASURED, duration, number, percent
from jobgauge.model.hours import CLASS_LIMITS, Hours, Use

UNITS = {"cpu": "CPU", "gpu": "GPU", "memory": "GiB"}
TITLES = {"cpu": "CPUs", "gpu": "GPUs", "memory": "Memory"}
GROUPINGS = {"user": "User", "account": "Account", "partition": "Partition", "app": "Application"}
FIGURE_TITLES = {
    "wait": "Queue wait",
    "elapsed": "Run time",
    "cpus": "CPUs given",
    "cpu_efficiency": "CPUs used",
    "gpu_efficiency": "GPUs used",
    "memory_efficiency": "Peak memory",
}
# From the foot of a bar to its head.
PARTS = {"used": "Used", "wasted": "Wasted", "spare": "Spare", "use_unknown": "Not measured"}


class Piece(NamedTuple):
    """In per cent of the full scale."""

    part: str
    start: float
    size: float


def pieces_of(hours: Hours, scale: float) -> list[Piece]:
    pieces, start = [], 0.0
    for part in PARTS:
        if amount := getattr(hours, part):
            pieces.append(Piece(part, round(start, 2), round(100 * amount / scale, 2)))
            start += 100 * amount / scale
    return pieces


def given_in(use: Use) -> list[str]:
    """The resources worth showing."""
    return [resource for resource in UNITS if getattr(use, resource).given]


def scale_for(amounts: Sequence[float | None]) -> float:
    """A round figure that none exceeds, and whose half is round too."""
    highest = max(filter(None, amounts), default=1)
    unit = 10.0 ** floor(log10(highest))
    return next(factor * unit for factor in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10) if factor * unit >= highest)


def brief(amount: float) -> str:
    """For an axis."""
    size, suffix = next((one for one in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if amount >= one[0]), (1, ""))
    return f"{amount / size:.3g}{suffix}"


def amount_in_words(amount: float | None) -> str:
    return NOT_MEASURED if amount is None else number(amount)


def used_in_words(hours: Hours) -> str:
    """As a share of the hours that were measured."""
    if hours.given is None or hours.used is None:
        return NOT_MEASURED
    return percent(hours.used / (hours.given - hours.use_unknown)) if hours.given > hours.use_unknown else "-"


def wasted_in_words(hours: Hours) -> str:
    """With the sign for "at least" that a ranking has."""
    if hours.wasted is None:
        return "unknown"
    return number(hours.wasted) + ("+" if hours.unmeasured else "")


def costs_of(cpu: float, gpu: float, memory: float, first: str | None) -> list[tuple[str, str]]:
    """Amounts and units of wasted hours: those of the resource `first`, and then the costliest."""
    wasted = {"cpu": cpu, "gpu": gpu, "memory": memory}
    cost = {"cpu": cpu, "gpu": in_cpu_hours(0, gpu, 0), "memory": in_cpu_hours(0, 0, memory)}
    order = sorted(wasted, key=lambda name: (name != first, -cost[name]))
    return [(number(wasted[name]), f"{UNITS[name]}-hours") for name in order if wasted[name]]


def class_labels(figure: str, as_ranges: bool = True) -> list[str]:
    spell = percent if figure.endswith("efficiency") else number if figure == "cpus" else duration
    limits = list(map(spell, CLASS_LIMITS[figure]))
    lows = [number(limit + 1) for limit in CLASS_LIMITS[figure]] if figure == "cpus" else limits
    between = (f"{low if as_ranges else 'up'} to {high}" for low, high in zip(lows, limits[1:], strict=False))
    return [f"up to {limits[0]}", *between, f"over {limits[-1]}"]
