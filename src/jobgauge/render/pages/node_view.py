"""The grid of nodes and a node's jobs, as a page draws them."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from jobgauge.analysis.wording import quantity
from jobgauge.model.catalogue import group_of, metric_named
from jobgauge.model.text import printable
from jobgauge.render.pages.step_marks import MAX_MARKS

LEVELS = 5


class Scale(NamedTuple):
    """Levels of equal width, counted from 1."""

    low: float
    high: float
    unit: str

    @classmethod
    def of(cls, values: Sequence[float], unit: str) -> "Scale":
        low, high = min([0, *values]), 1 if unit == "share" else max([0, *values])
        return cls(low, high if high > low else 1, unit)

    def level_of(self, value: float) -> int:
        return min(LEVELS, 1 + int((value - self.low) * LEVELS / (self.high - self.low) + 1e-6))

    def spell(self, value: float) -> str:
        return quantity(value, self.unit)

    @property
    def labels(self) -> list[str]:
        edges = [self.spell(self.low + (self.high - self.low) * edge / LEVELS) for edge in range(LEVELS + 1)]
        return [f"{edges[level]} to {edges[level + 1]}" for level in range(LEVELS)]


def title_of(metric: str) -> str:
    # The catalogue's title fits its hardware threads, and not their mean.
    return "CPU use" if metric == "cpu_used" else metric_named(metric).title


def choices_of(metrics: Sequence[str]) -> dict[str, dict[str, str]]:
    """By group, each metric's title."""
    groups: dict[str, dict[str, str]] = {}
    for name in metrics:
        groups.setdefault(group_of(name), {})[name] = title_of(name)
    return groups


def bar_of(start: int, end: int | None, since: int, until: int) -> tuple[float, float]:
    """Where a run begins within a span and how long it lasts there, in percent. A brief one still shows."""
    left, right = (
        100 * (min(until, max(since, at)) - since) / (until - since) for at in (start, end or until)
    )
    width = max(0.6, right - left)
    return round(min(left, 100 - width), 2), round(width, 2)


def job_marks(runs: Sequence[tuple[str, int, int]]) -> list[dict[str, Any]]:
    """For steps.js, of jobs with their starts and ends: who had the node in each stretch, or how many."""
    changes: dict[int, set[int]] = defaultdict(set)
    for place, (_, start, end) in enumerate(runs):
        changes[start].add(place)
        changes[max(end, start + 1)].add(place)
    running: set[int] = set()
    stretches = []
    for start, end in pairwise(sorted(changes)):
        running ^= changes[start]
        if running:
            label = f"{len(running):,} jobs" if len(running) > 1 else f"job {runs[min(running)][0][:30]}"
            stretches.append((start, end, printable(label)))
    longest = heapq.nlargest(MAX_MARKS, stretches, lambda stretch: stretch[1] - stretch[0])
    return [{"start": start, "end": end, "label": label} for start, end, label in sorted(longest)]


class Tile(NamedTuple):
    classes: str
    sign: str  # which tells the level without its colour
    brief: str
    words: str


def tile_of(scale: Scale, value: float | None, is_silent: bool, is_failing: bool, state: str | None) -> Tile:
    if is_silent:
        style, sign = "silent", "×"  # noqa: RUF001 - a cross
    elif value is None:
        style, sign = "unknown", "?"
    else:
        sign = str(scale.level_of(value))
        style = f"l{sign}"
    figure = scale.spell(value) if value is not None else not is_silent and "not measured"
    words = (figure, is_silent and "silent", is_failing and "a source fails", state)
    brief = ("silent" if is_silent else "?" if value is None else figure, state)
    told = (", ".join(word for word in some if word) for some in (brief, words))
    return Tile(style + " failing" * is_failing, sign, *told)
