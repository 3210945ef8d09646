"""The completed tasks that are far from the others, by the median and its absolute deviation.

A mean and a standard deviation would be pulled along by the very tasks that are looked for.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter, itemgetter
from typing import Literal

from jobgauge.analysis.arrays.distributions import median_of
from jobgauge.analysis.arrays.indices import index_list
from jobgauge.analysis.arrays.shared_node import Placements, SharedNode
from jobgauge.analysis.repeats.outcome import Outcome
from jobgauge.analysis.suggestions.rounding import MIB

Side = Literal["high", "low"]

_LEAST_TASKS = 5
_DEVIATIONS = 3.5 * 1.4826  # the second factor makes them standard deviations, for a normal spread
_LEAST_FACTOR = 1.5
_MOST_EXAMPLES = 5
# A figure, the side on which it tells of a fault, and the least difference that matters.
_LOOKED_FOR: tuple[tuple[str, Side, float], ...] = (
    ("elapsed_s", "high", 10),
    ("elapsed_s", "low", 10),  # it may have given up and still exited with 0
    ("memory_peak_bytes", "high", 100 * MIB),
    ("cpu_efficiency", "low", 0.15),
    ("gpu_efficiency", "low", 0.15),
)


@dataclass(frozen=True)
class Example:
    job_id: str
    value: float


@dataclass(frozen=True)
class Outliers:
    figure: str
    side: Side
    median: float
    count: int
    indices: str
    examples: list[Example]  # the farthest first
    shared_node: SharedNode | None


def outliers_of(completed: Sequence[Outcome]) -> Iterator[Outliers]:
    for figure, side, least_difference in _LOOKED_FOR:
        value_of = attrgetter(figure)
        known = [(value, task) for task in completed if (value := value_of(task)) is not None]
        if len(known) < _LEAST_TASKS:
            continue
        known.sort(key=itemgetter(0), reverse=side == "high")
        median = median_of([value for value, _ in known])
        # As factors, since times and sizes spread far more upward than down. The offset allows for zeros.
        offset = least_difference / 100
        distances = [math.log((value + offset) / (median + offset)) for value, _ in known]
        fence = max(_DEVIATIONS * median_of(sorted(map(abs, distances))), math.log(_LEAST_FACTOR))
        far = [
            (value, task)
            for (value, task), distance in zip(known, distances, strict=True)
            if (distance if side == "high" else -distance) > fence and abs(value - median) >= least_difference
        ]
        if far:
            tasks = [task for _, task in far]
            yield Outliers(
                figure,
                side,
                median,
                len(far),
                index_list(task.job_id for task in tasks),
                [Example(task.job_id, value) for value, task in far[:_MOST_EXAMPLES]],
                Placements([task for _, task in known]).shared_by(tasks),
            )
