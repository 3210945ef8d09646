"""Runs side by side in the terminal, and their scaling as bars."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo
from itertools import starmap

from rich.cells import cell_len, set_cell_size
from rich.console import RenderableType
from rich.text import Text

from jobgauge.analysis.comparison.compare import Comparison
from jobgauge.analysis.comparison.scaling import Scaling
from jobgauge.analysis.report import Report
from jobgauge.model.text import printable
from jobgauge.render.comparison_rows import UNKNOWN, Row, rows_of, run_title
from jobgauge.render.comparison_view import scaling_cells
from jobgauge.render.terminal.parts import blocks_of, grid, heading, open_console, plain, print_unpadded

_WIDEST_CELL = 32
_GAP = "  "
_LEGEND = f"* changed.  {UNKNOWN} not known.  In brackets: against run 1."
_BAR_WIDTHS = (4, 16)
_WIDTH_BESIDE_BARS = 64


def print_comparison(reports: Sequence[Report], comparison: Comparison, zone: tzinfo | None) -> None:
    console = open_console()
    titles = Row("", "", [run_title(report, place) for place, report in enumerate(reports)], False)
    rows = [_fitted(row) for row in (titles, *rows_of(reports, comparison, zone))]
    for part in (
        *_tables(rows, console.width),
        *(plain(note, "dim") for note in (_LEGEND, *comparison.notes)),
        *_scaling(comparison.scaling, blocks_of(console)[0], console.width),
    ):
        print_unpadded(console, part)


def _fitted(row: Row) -> Row:
    def cut(text: str) -> str:
        """In the middle, since commands and names tend to differ at their ends."""
        text, kept = printable(text), _WIDEST_CELL // 2 - 2
        return text if len(text) <= _WIDEST_CELL else f"{text[:kept]}...{text[-kept:]}"

    return row._replace(title=cut(row.title), cells=list(map(cut, row.cells)))


def _tables(rows: list[Row], width: int) -> Iterator[Text]:
    """Runs that do not fit follow below, with the titles again."""
    title_width = max(cell_len(row.title) for row in rows)
    widths = [max(map(cell_len, cells)) for cells in zip(*(row.cells for row in rows), strict=True)]
    tables: list[list[int]] = []
    for place in range(len(widths)):
        if (
            not tables
            or sum(len(_GAP) + widths[one] for one in (*tables[-1], place)) > width - title_width - 2
        ):
            tables.append([])
        tables[-1].append(place)
    for places in tables:
        section = ""
        for number, row in enumerate(rows):
            if row.section != section:
                section = row.section
                yield heading(section)
            cells = (set_cell_size(row.cells[place], widths[place]) for place in places)
            line = _GAP.join([set_cell_size(row.title, title_width), *cells]).rstrip()
            style = "bold" if number == 0 else "" if row.changed else "dim"
            yield Text.assemble(("* ", "yellow") if row.changed else "  ", (line, style))
        yield Text()


def _scaling(scaling: Scaling, marks: str, width: int) -> Iterator[RenderableType]:
    if scaling.points:
        noun = "GPU" if scaling.resource == "gpus" else "CPU"
        bar_width = min(_BAR_WIDTHS[1], max(_BAR_WIDTHS[0], (width - _WIDTH_BESIDE_BARS) // 3))

        def bar(share: float, figure: str) -> Text:
            filled = max(1, round(min(1, share) * bar_width))
            empty = marks[2] * (bar_width - filled)
            return Text.assemble((marks[0] * filled, "cyan"), (empty, "dim"), f" {figure}")

        titles = (f"{noun}s", "Run", "Run time", "Speed-up", "Efficiency", f"Cost in {noun} hours")
        rows = (
            (
                plain(f"{point.size:,}"),
                plain(",".join(str(place + 1) for place in point.runs)),
                plain(run_time),
                *starmap(bar, bars),
            )
            for point, (run_time, bars) in zip(scaling.points, scaling_cells(scaling), strict=True)
        )
        yield from (heading("Scaling"), grid([tuple(plain(title, "dim") for title in titles), *rows]))
    if scaling.notes:
        yield from ("", plain(" ".join(scaling.notes), "dim"))
