"""A job's metrics for the terminal. Every string goes in as `Text`, so that none is read as markup."""

from collections.abc import Iterator

from rich.cells import cell_len, set_cell_size
from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from jobgauge.analysis.drawing.scope_names import SCOPE_NOUNS
from jobgauge.analysis.report import Report
from jobgauge.analysis.usage.metrics import MetricSummary
from jobgauge.model.catalogue import CATALOGUE, group_of, metric_named
from jobgauge.model.text import printable
from jobgauge.render.metric_groups import (
    FILESYSTEM_GROUP,
    MetricGroup,
    by_reason,
    figures_in_words,
    groups_of,
    whole_groups,
)
from jobgauge.render.metric_tables import FigureTable, filesystem_table, part_table
from jobgauge.render.terminal.table import table_lines

_GAP = "  "
_WIDEST_TITLE = 28
_LEAST_SPARKLINE = 4
_IN_THE_TABLE_ALONE = {name for name in CATALOGUE if group_of(name) == FILESYSTEM_GROUP} - {
    "fs_read_bw",
    "fs_write_bw",
}


def metric_parts(report: Report, heights: str, width: int) -> Iterator[RenderableType]:
    groups = groups_of(report.metrics, report.nodes)
    lines = _lines(groups, heights, width)
    for group in groups:
        if not (group.shown or group.notes):
            continue
        remarks = ["per node"] if (report.nodes or 1) > 1 else []
        yield _heading(group.title, ", ".join(remarks + ["shared"] * (group.title == FILESYSTEM_GROUP)))
        yield from (lines[name] for name in group.shown if name in lines)
        if group.title == FILESYSTEM_GROUP:
            yield from _table(filesystem_table(report.filesystems), width)
        else:
            yield from map(_remark, group.notes)
    if any(summary.shared for summary in report.metrics.values()):
        yield Text.assemble("\n", _text("shared: of the whole node or socket, other jobs included.", "dim"))
    if report.scope:
        yield from _by_part(report, groups, report.scope, width)
    yield from _missing(report)


def _lines(groups: list[MetricGroup], heights: str, width: int) -> dict[str, Text]:
    """In columns that line up across the groups. A narrow terminal gets shorter sparklines."""
    shown = {
        name: one for group in groups for name, one in group.shown.items() if name not in _IN_THE_TABLE_ALONE
    }
    if not shown:
        return {}
    titles = {name: printable(metric_named(name).title) for name in shown}
    figures = {name: _figures(name, summary) for name, summary in shown.items()}
    title_width = min(_WIDEST_TITLE, max(map(cell_len, titles.values())))
    widest = max((len(figures[name]) for name in shown if name in CATALOGUE), default=0)
    lines = {}
    for name, summary in shown.items():
        title = titles[name]
        if cell_len(title) > title_width:
            title = f"{title}\n{_GAP}{' ' * title_width}"
        else:
            title = set_cell_size(title, title_width)
        room = max(_LEAST_SPARKLINE, width - title_width - max(widest, len(figures[name])) - 3 * len(_GAP))
        line = (_sparkline(name, summary, heights, room), "cyan")
        lines[name] = Text.assemble(_GAP, title, _GAP, line, _GAP, figures[name])
    return lines


def _figures(name: str, summary: MetricSummary) -> Text:
    return Text.assemble(figures_in_words(name, summary), (f"{_GAP}shared" if summary.shared else "", "dim"))


def _sparkline(name: str, summary: MetricSummary, heights: str, room: int) -> str:
    # From zero, so that a flat line does not look like wild swings. A job's own figure has no such floor.
    low = 0.0 if name in CATALOGUE else summary.min
    span = 1.0 if summary.unit == "share" else (summary.max - low) or 1.0
    points, marks = summary.sparkline, []
    count = min(room, len(points))
    for place in range(count):
        run = points[place * len(points) // count : (place + 1) * len(points) // count]
        known = [value for value in run if value is not None]
        if not known:
            marks.append(" ")
            continue
        value = max(known) if summary.unit == "B" else sum(known) / len(known)
        marks.append(heights[round(min(1.0, max(0.0, (value - low) / span)) * (len(heights) - 1))])
    return "".join(marks)


def _by_part(report: Report, groups: list[MetricGroup], scope: str, width: int) -> Iterator[RenderableType]:
    noun = SCOPE_NOUNS[scope]
    tables = {group.title: part_table(group.shown, scope) for group in groups}
    for title, table in tables.items():
        if table.rows:
            yield _heading(f"{title} by {noun}", "average (maximum)")
            yield from _table(table, width)
    if not any(table.rows for table in tables.values()):
        yield Text.assemble("\n", _text(f"There is nothing to show by {noun}.", "dim"))


def _missing(report: Report) -> Iterator[RenderableType]:
    faults = [name for name in report.not_measured if name not in report.absent]
    lines = [f"{names}: {reason}" for names, reason in by_reason(report.not_measured, faults)]
    lines += [
        f"{names}, in part: {reason}"
        for names, reason in by_reason(report.partly_measured, report.partly_measured)
    ]
    if lines:
        yield _heading("Not measured", "`jobgauge doctor` on the node says more")
        yield from map(_remark, lines)
    if absent := whole_groups(report.absent):
        line = f"Not available: {', '.join(absent)}. --json says why."
        yield _remark(line) if lines else Text.assemble("\n", _text(line, "dim"))


def _table(table: FigureTable, width: int) -> Iterator[RenderableType]:
    yield from table_lines(table, width)
    if table.note:
        yield _remark(table.note)


def _heading(title: str, remark: str) -> Text:
    return Text.assemble((f"\n{title}", "bold"), (f"{_GAP}{remark}" if remark else "", "dim"))


def _remark(text: str) -> RenderableType:
    return Padding(_text(text, "dim"), (0, 0, 0, len(_GAP)), expand=False)


def _text(text: str, style: str) -> Text:
    return Text(printable(text), style)
