"""An array's summary in words, the same in the terminal and on a page."""

from collections.abc import Callable
from typing import NamedTuple

from jobgauge.analysis.arrays.distributions import SHARES, Distribution
from jobgauge.analysis.arrays.failures import Failure
from jobgauge.analysis.arrays.outliers import Outliers
from jobgauge.analysis.arrays.shared_node import SharedNode
from jobgauge.analysis.arrays.summary import ArraySummary
from jobgauge.analysis.history.slurm_terms import exit_in_words
from jobgauge.analysis.wording import counted, duration, percent, size
from jobgauge.render.suggestion_notes import suggestion_notes

_FIGURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "elapsed_s": ("Run time", duration),
    "memory_peak_bytes": ("Memory peak", size),
    "cpu_efficiency": ("CPU use", percent),
    "gpu_efficiency": ("GPU use", percent),
}
_OUTLIERS = {
    ("elapsed_s", "high"): "Slow",
    ("elapsed_s", "low"): "Brief",
    ("memory_peak_bytes", "high"): "Much memory",
    ("cpu_efficiency", "low"): "Low CPU use",
    ("gpu_efficiency", "low"): "Low GPU use",
}
_MOST_FAILURES = 8
_MOST_FINDINGS = 8
_MOST_NODES = 4
_LONGEST_LIST = 60


class Histogram(NamedTuple):
    label: str
    tasks: str
    figures: dict[str, str]
    bins: list[int]
    edges: list[str]  # one more than there are bins


class Entry(NamedTuple):
    label: str
    tasks: str
    lines: list[str]


class ArrayView(NamedTuple):
    title: str
    states: str
    histograms: list[Histogram]
    lists: dict[str, list[Entry]]  # by heading
    notes: list[str]  # on the request


def view_of(array: ArraySummary) -> ArrayView:
    failures = list(map(_failure, array.failures[:_MOST_FAILURES]))
    if rest := array.failures[_MOST_FAILURES:]:
        failures.append(Entry("In other ways", counted(sum(one.count for one in rest), "task"), []))
    findings = [Entry(one.id, counted(one.count, "task"), [one.title]) for one in array.findings]
    lists = {
        "Failures": failures,
        "Outliers": list(map(_outliers, array.outliers)),
        "Commonest findings": findings[:_MOST_FINDINGS],
    }
    reruns = f", after {counted(array.replaced_runs, 'requeue')}" if array.replaced_runs else ""
    return ArrayView(
        f"Array {array.job_id}"
        + (f" ({array.name})" if array.name else "")
        + f", {counted(array.tasks, 'task')}",
        ", ".join(f"{count:,} {state}" for state, count in array.states.items()) + reruns,
        [_histogram(figure, spread) for figure, spread in array.distributions.items()],
        {title: entries for title, entries in lists.items() if entries},
        suggestion_notes(array.suggestion, array.suggestion_basis, saved_by="An array like this"),
    )


def _histogram(figure: str, spread: Distribution) -> Histogram:
    label, spell = _FIGURES[figure]
    edges = [spell(place * spread.bin_width) for place in range(len(spread.bins) + 1)]
    if figure not in SHARES:
        edges[0] = "0"
    return Histogram(
        f"{label}, at most" if spread.is_upper_bound else label,
        counted(spread.count, "task"),
        {"lowest": spell(spread.min), "median": spell(spread.median), "highest": spell(spread.max)},
        spread.bins,
        edges,
    )


def _failure(failure: Failure) -> Entry:
    cause = []
    if failure.state != "OUT_OF_MEMORY":
        cause += [exit_in_words(failure.exit_code)] if failure.exit_code else []
        cause += ["a step ran out of memory"] if failure.out_of_memory else []
        cause += ["a step failed"] if failure.state == "COMPLETED" and not failure.out_of_memory else []
    indices = failure.indices
    if len(indices) > _LONGEST_LIST:
        indices = indices[:_LONGEST_LIST].rpartition(",")[0] + ",..."
    nodes = [f"{node} ({count:,})" for node, count in failure.by_node.items()]
    if nodes:
        cause.append(f"on {', '.join(nodes[:_MOST_NODES])}{', ...' if nodes[_MOST_NODES:] else ''}")
    lines = [", ".join(cause), f"{'Indices' if failure.count > 1 else 'Index'} {indices}"]
    lines += _node(failure.shared_node, failure.count)
    return Entry(failure.state, counted(failure.count, "task"), list(filter(None, lines)))


def _outliers(outliers: Outliers) -> Entry:
    _, spell = _FIGURES[outliers.figure]
    examples = ", ".join(f"{one.job_id} ({spell(one.value)})" for one in outliers.examples)
    more = ", ..." if outliers.count > len(outliers.examples) else ""
    return Entry(
        _OUTLIERS[outliers.figure, outliers.side],
        counted(outliers.count, "task"),
        [
            f"{examples}{more} against a median of {spell(outliers.median)}",
            *_node(outliers.shared_node, outliers.count),
        ],
    )


def _node(shared: SharedNode | None, count: int) -> list[str]:
    if shared is None:
        return []
    which = f"{shared.count:,} of them" if shared.count < count else "Both" if count == 2 else "All"
    others = shared.all_tasks - shared.count
    rest = f"beside {counted(others, 'other task')}" if others else "and no other task did"
    return [f"{which} ran on {shared.node}, {rest}. The node may be the cause."]
