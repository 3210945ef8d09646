"""File systems, and the parts of a scope, as tables of bounded length."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jobgauge.analysis.drawing.scope_names import part_name
from jobgauge.analysis.usage.metrics import FILESYSTEM_PREFIX, Filesystem, MetricSummary, Part
from jobgauge.analysis.wording import counted, quantity
from jobgauge.model.catalogue import GROUPS, metric_named
from jobgauge.render.metric_groups import FILESYSTEM_GROUP

_UNKNOWN = "-"
_MOST_FILESYSTEMS = 12
_MOST_IDLE_NAMED = 6
_MOST_PARTS = 64
_EXTREMES = 8


class FigureTable(NamedTuple):
    titles: list[str]
    rows: list[list[str]]  # each starts with its label
    note: str


def filesystem_table(filesystems: Sequence[Filesystem]) -> FigureTable:
    """Averages, for each node."""
    names = [metric.name for metric in GROUPS[FILESYSTEM_GROUP]]
    busy = sorted(filter(_activity, filesystems), key=_activity, reverse=True)
    shown = busy[:_MOST_FILESYSTEMS]
    known = [name for name in names if any(_figure(filesystem, name) for filesystem in shown)]
    rows = []
    for filesystem in shown:
        figures = (_figure(filesystem, name) for name in known)
        label = filesystem.name + (f" ({filesystem.type})" if filesystem.type else "")
        rows.append([label, *(quantity(one.avg, one.unit) if one else _UNKNOWN for one in figures)])
    notes = [f"{len(busy) - len(shown):,} quieter ones are in the JSON."] if busy != shown else []
    if idle := [filesystem.name for filesystem in filesystems if not _activity(filesystem)]:
        more = f" and {len(idle) - _MOST_IDLE_NAMED:,} more" if len(idle) > _MOST_IDLE_NAMED else ""
        notes.append(f"No activity seen: {', '.join(idle[:_MOST_IDLE_NAMED])}{more}")
    return FigureTable(["Average", *(metric_named(name).title for name in known)], rows, " ".join(notes))


def part_table(metrics: Mapping[str, MetricSummary], scope: str) -> FigureTable:
    """Of too many parts, those at both ends of one metric's range."""
    columns = {
        name: {(part.node, part.id): part for part in summary.parts}
        for name, summary in metrics.items()
        if summary.parts
    }
    places = list(dict.fromkeys(place for column in columns.values() for place in column))
    note = ""
    if len(places) > _MOST_PARTS:
        name, first = max(columns.items(), key=lambda column: len(column[1]))
        ordered = sorted(first, key=lambda place: first[place].avg)
        note = (
            f"The {_EXTREMES} lowest and the {_EXTREMES} highest of {counted(len(places), 'part')}, "
            f"by {metric_named(name).title}. --json gives all."
        )
        places = list(dict.fromkeys(ordered[:_EXTREMES] + ordered[-_EXTREMES:]))
    rows = [
        [
            f"{node} {part_name(scope, part)}" if part else node,
            *(_cell(column.get((node, part)), metrics[name].unit) for name, column in columns.items()),
        ]
        for node, part in places
    ]
    titles = [metric_named(name).title + (" (shared)" if metrics[name].shared else "") for name in columns]
    return FigureTable(["", *titles], rows, note)


def _cell(part: Part | None, unit: str) -> str:
    return f"{quantity(part.avg, unit)} ({quantity(part.max, unit)})" if part else _UNKNOWN


def _figure(filesystem: Filesystem, metric: str) -> MetricSummary | None:
    return getattr(filesystem, metric.removeprefix(FILESYSTEM_PREFIX), None)


def _activity(filesystem: Filesystem) -> float:
    """Bytes and operations in one sum, which is good enough to order by."""
    figures = (_figure(filesystem, metric.name) for metric in GROUPS[FILESYSTEM_GROUP])
    return sum(figure.avg for figure in figures if figure and figure.unit.endswith("/s"))
