"""A report for the terminal. Every string goes in as `Text`, so that none is read as markup."""

from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from jobgauge.analysis.findings.finding import Finding
from jobgauge.analysis.job_row import row_of_report
from jobgauge.analysis.report import Report
from jobgauge.model.text import printable
from jobgauge.render.details import REPLACE_HINT, detail_caveats, details_of, timeline_in_words
from jobgauge.render.evidence import facts_of
from jobgauge.render.gauges import Gauge, gauges_of
from jobgauge.render.overview import Distribution, Overview, needs_overview, overview_of
from jobgauge.render.step_rows import StepColumn, step_table
from jobgauge.render.suggestion_notes import suggestion_notes
from jobgauge.render.terminal.job_list import job_table
from jobgauge.render.terminal.metrics import metric_parts
from jobgauge.render.terminal.parts import blocks_of, grid, heading, open_console, plain, print_unpadded
from jobgauge.render.titles import job_name, run_labels

if TYPE_CHECKING:  # a report on one job need not load it
    from jobgauge.analysis.arrays.summary import ArraySummary

_BAR_WIDTH = 20
_MOST_ARRAYS = 3
_MOST_STEPS = 12
_GAP = 2
_COLOURS = {"good": "green", "note": "cyan", "warning": "yellow", "failed": "red", "active": "blue"}


def print_reports(
    reports: Sequence[Report], zone: tzinfo | None, arrays: Sequence["ArraySummary"] = ()
) -> None:
    console = open_console()
    blocks = blocks_of(console)
    if needs_overview(reports):
        _print_overview(console, reports, zone, overview_of(reports, arrays))
        return
    for place, (report, label) in enumerate(zip(reports, run_labels(reports), strict=True)):
        if place:
            console.line()
            console.rule(style="dim", characters="-" if console.options.ascii_only else "─")
        for part in _parts(report, label, zone, blocks, console.width):
            print_unpadded(console, part)
        if report.hints:
            # The terminal wraps them, so that a command in one can be pasted.
            console.print("", *(plain(hint, "dim") for hint in report.hints), sep="\n", soft_wrap=True)
    _print_arrays(console, _telling(arrays))


def _telling(arrays: Sequence["ArraySummary"]) -> list["ArraySummary"]:
    return [array for array in arrays if array.distributions or array.failures]


def _print_arrays(console: Console, arrays: Sequence["ArraySummary"]) -> None:
    for array in arrays:
        from jobgauge.render.terminal.array import print_array

        print_array(console, array)


def _print_overview(
    console: Console, reports: Sequence[Report], zone: tzinfo | None, overview: Overview
) -> None:
    # The list comes first, so that the summary is what stays on the screen.
    width = console.width if console.is_terminal else None
    has_colour = console.color_system is not None and not console.no_color
    lines = job_table([row_of_report(report) for report in reports], width, has_colour, zone)
    console.file.write("\n".join(lines) + "\n")
    for part in () if overview.is_one_array else _overview_parts(overview, blocks_of(console)[1]):
        print_unpadded(console, part)
    hints = [f"One in full: add --job {overview.example_id}."] if overview.example_id else []
    if len(overview.arrays) > _MOST_ARRAYS:
        hints.append(f"One of the {len(overview.arrays):,} arrays: add --job {overview.arrays[-1].job_id}.")
    else:
        _print_arrays(console, overview.arrays if overview.is_one_array else _telling(overview.arrays))
    console.line()
    print_unpadded(console, plain(" ".join([*hints, "All in full: add --html FILE or --json."]), "dim"))


def _overview_parts(overview: Overview, heights: str) -> Iterator[RenderableType]:
    yield Text.assemble("\n", plain(f"{overview.title}: ", "bold"), plain(overview.states))
    if overview.distributions:
        titles = ("", "Jobs", "Lowest", "Median", "Highest", "0-100 %")
        header = tuple(plain(title, "dim") for title in titles)
        rows = (_distribution(spread, heights) for spread in overview.distributions)
        yield from (heading("Use by those that have ended"), grid([header, *rows]))
    if overview.findings:
        rows = ((plain(title), plain(count)) for title, count in overview.findings)
        yield from (heading("Findings"), grid(rows))


def _distribution(spread: Distribution, heights: str) -> tuple[Text, ...]:
    top = max(spread.bins, default=0)
    # Any job lifts its bin off the floor.
    line = "".join(heights[-(-count * (len(heights) - 1) // top)] for count in spread.bins)
    return *map(plain, (spread.label, f"{spread.count:,}", *spread.figures)), plain(line, "cyan")


def _parts(
    report: Report, run_label: str | None, zone: tzinfo | None, blocks: tuple[str, str], width: int
) -> Iterator[RenderableType]:
    title = (
        job_name(report)
        + (f" ({report.name})" if report.name else "")
        + (f", {run_label}" if run_label else "")
    )
    verdict_style = f"bold {_COLOURS.get(report.verdict.level, '')}"
    yield Text.assemble(plain(f"{title}: ", "bold"), plain(report.verdict.text, verdict_style))
    yield ""
    gauges = gauges_of(report)
    yield grid(_gauge(gauge, blocks[0]) for gauge in gauges)
    caveats = [(plain(gauge.label, "dim"), plain(gauge.caveat, "dim")) for gauge in gauges if gauge.caveat]
    if caveats:
        yield from ("", grid(caveats))
    for finding in report.findings:
        yield from _finding(finding, report)
    if report.suggestion.sbatch:
        yield Text.assemble(heading("Next time"), plain(f"  {REPLACE_HINT}", "dim"))
        # Not indented: sbatch ignores a directive that does not start its line.
        yield from (plain(line, "green") for line in report.suggestion.sbatch)
    elif report.suggestion_basis:
        yield Text.assemble(heading("Next time"), plain("  Leave the request as it is."))
    if notes := suggestion_notes(report.suggestion, report.suggestion_basis):
        yield grid((plain(note),) for note in notes)
    yield from metric_parts(report, blocks[1], width)
    yield from _steps(report, width)
    yield from _records(report, zone)


def _finding(finding: Finding, report: Report) -> Iterator[RenderableType]:
    yield Text.assemble("\n", plain(finding.id, f"bold {_COLOURS[finding.severity]}"))
    yield grid([(plain(finding.message),)])
    advice = (("Advice", finding.advice), ("At this site", finding.site_advice), ("See", finding.link))
    rows = (*facts_of(finding, report), *advice)
    yield grid((plain(label, "dim"), plain(text)) for label, text in rows if text)


def _steps(report: Report, width: int) -> Iterator[RenderableType]:
    columns, left_out = step_table(report.steps, _MOST_STEPS)
    if not columns:
        return
    for column in sorted(columns, key=lambda column: column.importance)[:-1]:
        if sum(_width_of(kept) + _GAP for kept in columns) > width:
            columns.remove(column)
    table = Table.grid(padding=(0, _GAP))
    for column in columns:
        table.add_column(justify="left" if column.is_text else "right", overflow="fold")
    table.add_row(*(plain(column.title, "dim") for column in columns))
    for cells in zip(*(column.cells for column in columns), strict=True):
        table.add_row(*map(plain, cells))
    yield from (heading("Steps"), Padding(table, (0, 0, 0, _GAP), expand=False))
    if left_out:
        yield grid([(plain(left_out, "dim"),)])


def _width_of(column: StepColumn) -> int:
    return max(cell_len(printable(cell)) for cell in (column.title, *column.cells))


def _records(report: Report, zone: tzinfo | None) -> Iterator[RenderableType]:
    if history := timeline_in_words(report):
        yield heading("History")
        yield grid((plain(_clock(change.time, zone), "dim"), plain(words)) for change, words in history)
    if details := details_of(report):
        caveats = detail_caveats(report.usage)
        yield heading("Details")
        yield grid(
            (
                plain(label, "dim"),
                Text.assemble(plain(text), plain(f". {caveats[label]}" if label in caveats else "", "dim")),
            )
            for label, text in details
        )
    yield from (Text.assemble("\n", plain(f"Note: {note}", "dim")) for note in report.notes)


def _gauge(gauge: Gauge, marks: str) -> tuple[Text, ...]:
    bar = Text()
    if gauge.share is not None:
        used = _cells(gauge.share)
        possible = max(0, _cells(gauge.share_at_most or 0) - used)
        bar = Text.assemble(
            (marks[0] * used + marks[1] * possible, "cyan"),
            (marks[2] * (_BAR_WIDTH - used - possible), "dim"),
        )
    origin = gauge.source or gauge.why_missing
    source = plain(f"{' ' if gauge.text else ''}({origin})" if origin else "", "dim")
    return plain(gauge.label), bar, plain(gauge.figure, "bold"), Text.assemble(plain(gauge.text), source)


def _cells(share: float) -> int:
    return min(_BAR_WIDTH, max(round(share * _BAR_WIDTH), 1 if share >= 0.005 else 0))


def _clock(moment: int, zone: tzinfo | None) -> str:
    return datetime.fromtimestamp(moment, zone).strftime("%Y-%m-%d %H:%M:%S")
