"""A node's figures at one moment, from a single frame and a small outline of its layout."""

from array import array
from collections import defaultdict
from functools import lru_cache
from itertools import chain

import msgspec
import numpy as np

from jobgauge.model.catalogue import ABSENT, NO_METRICS, NOT_MEASURED, REMEDY, SCOPES, metric_named
from jobgauge.series.frame_pieces import GroupedLayout


class Fault(msgspec.Struct, frozen=True):
    cause: str
    remedy: str | None
    metrics: tuple[str, ...]  # which it costs, wholly or in part


class Latest(msgspec.Struct):
    values: dict[str, float] = {}  # of the whole node, by metric
    faults: list[Fault] = []


class Outline(msgspec.Struct, frozen=True):
    """What ingest and the grid need of a layout, since parsing 10,000 layouts would take seconds."""

    jobs: tuple[int, ...]
    is_of_node: bool  # a frame that holds only a job's figures, such as its last words, is not
    metrics: tuple[str, ...]
    figures: bytes  # a uint32 for each column: the metric, from 1, into whose figure it goes, or 0
    reasons: tuple[tuple[int, str, str], ...]  # a column, the metric that is missing, and why
    remedies: dict[str, str]

    @property
    def frame_bytes(self) -> int:
        return len(self.figures)


def outline_of(layout: GroupedLayout) -> Outline:
    """As in `view_at`, a figure is made of the columns of the coarsest scope on each device."""
    parts: dict[str, dict[tuple[str, str], dict[str, int]]] = {scope: {} for scope in SCOPES}
    columns, jobs = iter(layout.columns.tolist()), set[int]()
    for (metric, scope, device, job), ids in layout.groups:
        own = dict(zip(ids, columns, strict=False))
        jobs.add(job)
        if not job:
            parts[scope][metric, device] = parts[scope].get((metric, device), {}) | own
        elif scope == "hwthread":  # its value is sent once, as its job's
            parts[scope][metric, device] = own | parts[scope].get((metric, device), {})
    figures, numbers, seen = array("I", bytes(4 * len(layout.columns))), dict[str, int](), set()
    reasons, remedies = [], dict[str, str]()
    for (metric, device), own in chain.from_iterable(of_scope.items() for of_scope in parts.values()):
        if metric == NOT_MEASURED:
            reasons += [(column, missing, device) for missing, column in own.items()]
        elif metric == REMEDY:
            remedies |= dict.fromkeys(own, device)
        elif metric not in NO_METRICS and (metric, device) not in seen:
            seen.add((metric, device))
            number = numbers.setdefault(metric, len(numbers) + 1)
            for column in own.values():
                figures[column] = number
    as_bytes = np.asarray(figures, "<u4").tobytes()
    return Outline(
        tuple(sorted(jobs - {0})), 0 in jobs, tuple(numbers), as_bytes, tuple(sorted(reasons)), remedies
    )


def latest_in(values: bytes, outline: Outline) -> Latest:
    row = np.frombuffer(values, "<f4")
    lost: dict[str, list[str]] = defaultdict(list)
    for column, metric, cause in outline.reasons:
        if row[column] > ABSENT:
            lost[cause].append(metric)
    faults = [Fault(cause, outline.remedies.get(cause), tuple(names)) for cause, names in lost.items()]
    is_known, size = np.isfinite(row), len(outline.metrics) + 1
    figures = np.frombuffer(outline.figures, "<u4")[is_known]
    totals, counts = (np.bincount(figures, by, size)[1:].tolist() for by in (row[is_known], None))
    found = zip(_kinds_of(outline.metrics), totals, counts, strict=True)
    return Latest(
        {
            name: total / count if is_mean else total
            for (name, is_mean), total, count in found
            if count and name
        },
        faults,
    )


@lru_cache(maxsize=256)
def _kinds_of(metrics: tuple[str, ...]) -> list[tuple[str, bool]]:
    """Each one's name, or none for a counter, and whether its parts are averaged."""
    known = map(metric_named, metrics)
    return [("" if metric.cumulative else metric.name, metric.aggregation == "avg") for metric in known]
