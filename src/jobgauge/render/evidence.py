"""Where and when a finding's evidence lies, in words."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from jobgauge.analysis.drawing.scope_names import part_name
from jobgauge.analysis.findings.finding import Evidence, Finding, Place
from jobgauge.analysis.report import Report
from jobgauge.analysis.wording import counted, duration

_MOST_GROUPS = 4
_MOST_RANGES = 8
_MOST_ADDRESSES = 3  # GPUs go by their PCI addresses, which are long
_LONGEST_HOST_LIST = 80
_EDGE_SHARE = 0.02  # of a run: a span that comes this near to one of its ends reaches it
_LEAST_EDGE_S = 1
_PLAIN_NAME = re.compile(r"[\w.-]+", re.ASCII)


def facts_of(finding: Finding, report: Report) -> list[tuple[str, str]]:
    """Labels and texts. What the finding does not tell is left out."""
    evidence = finding.evidence or Evidence("")
    facts = (
        ("Where", where(telling_places(evidence, report))),
        ("When", when(evidence, report)),
        ("Cost", finding.cost),
    )
    return [(label, text) for label, text in facts if text]


def telling_places(evidence: Evidence, report: Report) -> list[Place]:
    """To name a job's only node says nothing."""
    return [place for place in evidence.places if place.ids or report.nodes != 1]


def where(places: Sequence[Place]) -> str:
    """Such as `node[01-04] CPUs 2-7; node09 GPU 1`. Nodes with the same parts share an entry."""
    nodes_with: dict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
    for place in places:
        nodes_with[place.scope, () if place.scope == "node" else place.ids].append(place.node)
    groups = list(nodes_with.items())
    words = [f"{_hosts(nodes)} {_parts(*parts)}".rstrip() for parts, nodes in groups[:_MOST_GROUPS]]
    if others := {node for _, nodes in groups[_MOST_GROUPS:] for node in nodes}:
        words.append(f"and more on {counted(len(others), 'node')}")
    return "; ".join(words)


def when(evidence: Evidence, report: Report) -> str:
    """Counted from the job's start."""
    began = report.start_time
    if began is None or (evidence.start_time is None and evidence.end_time is None):
        return ""
    edge_s = max(_LEAST_EDGE_S, _EDGE_SHARE * (report.elapsed_s or 0))
    first = max(0, (evidence.start_time or began) - began)
    last = None if evidence.end_time is None else max(first, evidence.end_time - began)
    if last == first:
        return f"{duration(first)} after its start"
    length = "" if last is None else f" ({duration(last - first)})"
    # A running job's own run time may be older or newer than its last sample.
    ran_s = (report.elapsed_s or 0) if report.end_time is None else report.end_time - began
    if last is None or last >= ran_s - edge_s:
        end = "its last sample" if report.end_time is None else "its end"
        return f"From {f'{duration(first)} after ' if first > edge_s else ''}its start to {end}{length}"
    if first <= edge_s:
        return f"The first {duration(last)}"
    return f"From {duration(first)} to {duration(last)} after its start{length}"


def _hosts(nodes: Iterable[str]) -> str:
    names = list(dict.fromkeys(nodes))
    if len(names) == 1:
        return names[0]
    folded = _folded(names)
    if len(folded) <= _LONGEST_HOST_LIST or len(names) <= _MOST_RANGES:
        return folded
    return f"{_folded(names[:_MOST_RANGES])} and {counted(len(names) - _MOST_RANGES, 'more node')}"


def _folded(names: list[str]) -> str:
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetException

    # A name from a file may hold what NodeSet would read as a range or an operator.
    if all(map(_PLAIN_NAME.fullmatch, names)):
        with suppress(NodeSetException):
            return str(NodeSet(",".join(names), resolver=RESOLVER_NOGROUP))
    return ",".join(names)


def _parts(scope: str, ids: tuple[str, ...]) -> str:
    if len(ids) < 2:
        return part_name(scope, ids[0]) if ids else ""
    runs: list[list[int]] = []
    for number in sorted({int(part) for part in ids if part.isdecimal()}):
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    ranges = [(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]), len(run)) for run in runs]
    ranges += [(part, 1) for part in ids if not part.isdecimal()]
    most = _MOST_RANGES if runs else _MOST_ADDRESSES
    left_out = sum(count for _, count in ranges[most:])
    listed = ",".join(text for text, _ in ranges[:most])
    return f"{part_name(scope, '').rstrip()}s {listed}{f' and {left_out:,} more' if left_out else ''}"
