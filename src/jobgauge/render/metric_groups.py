"""Metrics in the groups that terminals and pages show, with what is dull folded into a line."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from jobgauge.analysis.findings.finding import Finding
from jobgauge.analysis.usage.metrics import FILESYSTEM_PREFIX, MetricSummary
from jobgauge.analysis.wording import quantity
from jobgauge.model.catalogue import APP_GROUP, CATALOGUE, GROUPS, OTHER_GROUP, group_of, metric_named

FILESYSTEM_GROUP = group_of(f"{FILESYSTEM_PREFIX}read_bw")
# A job's own figures follow those that every job has.
GROUP_TITLES = tuple(dict.fromkeys(["CPU", "Memory", "GPU", APP_GROUP, *GROUPS, OTHER_GROUP]))
_TELLING_WHEN_ZERO = ("cpu_busy", "cpu_used", "cpu_load", "mem_used", "acc_utilization")


@dataclass
class MetricGroup:
    title: str
    shown: dict[str, MetricSummary] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # on totals, and on what stayed at zero


def groups_of(
    metrics: Mapping[str, MetricSummary], nodes: int | None, findings: Sequence[Finding] = ()
) -> list[MetricGroup]:
    """One for each of GROUP_TITLES, even if empty. A finding's evidence is shown even if it is zero."""
    telling = {
        *_TELLING_WHEN_ZERO,
        *(name for one in findings if one.evidence for name in one.evidence.metrics),
    }
    groups = {title: MetricGroup(title) for title in GROUP_TITLES}
    zeros: dict[str, list[str]] = defaultdict(list)
    totals: dict[str, list[str]] = defaultdict(list)
    for name, summary in metrics.items():
        metric, title = metric_named(name), group_of(name)
        if summary.min == summary.max == 0 and name in CATALOGUE and name not in telling:
            zeros[title].append(metric.title + (" (shared)" if summary.shared else ""))
        elif metric.cumulative:
            totals[title].append(f"{metric.title}: {quantity(summary.max, summary.unit)}")
        else:
            groups[title].shown[name] = summary
    for title, figures in totals.items():
        groups[title].notes.append(", ".join(figures) + (" (highest node)" if (nodes or 1) > 1 else ""))
    for title, names in zeros.items():
        if all(name.endswith(" (shared)") for name in names):
            listed = ", ".join(name.removesuffix(" (shared)") for name in names)
            groups[title].notes.append(f"Zero throughout (shared): {listed}")
        else:
            groups[title].notes.append(f"Zero throughout: {', '.join(names)}")
    return list(groups.values())


def figures_in_words(name: str, summary: MetricSummary) -> str:
    unit = "" if summary.unit in ("CPUs", "GPUs") else summary.unit
    lowest = "" if name in CATALOGUE else f"min {quantity(summary.min, unit)}, "
    return f"avg {quantity(summary.avg, unit)}, {lowest}max {quantity(summary.max, unit)}"


def by_reason(reasons: Mapping[str, str], names: Iterable[str]) -> list[tuple[str, str]]:
    """Which of these metrics each reason holds for, in words, and the reason."""
    folded: dict[str, list[str]] = defaultdict(list)
    for name in names:
        folded[reasons[name]].append(name)
    return [(_in_words(same), reason) for reason, same in folded.items()]


def whole_groups(names: Iterable[str]) -> list[str]:
    listed = set(names)
    return [title for title, group in GROUPS.items() if all(metric.name in listed for metric in group)]


def _in_words(names: list[str]) -> str:
    whole, words = whole_groups(names), []
    for title in dict.fromkeys(map(group_of, names)):
        titles = ", ".join(metric_named(name).title for name in names if group_of(name) == title)
        # "Read" and "Opens" mean little without their group.
        words.append(
            title if title in whole else f"{title} ({titles})" if title == FILESYSTEM_GROUP else titles
        )
    return ", ".join(words)
