"""An array's summary in the terminal."""

from collections.abc import Iterator

from rich.console import Console, RenderableType
from rich.text import Text

from jobgauge.analysis.arrays.summary import ArraySummary
from jobgauge.render.array_view import Histogram, view_of
from jobgauge.render.details import REPLACE_HINT
from jobgauge.render.terminal.parts import blocks_of, grid, heading, plain, print_unpadded

_LONGEST_RERUN = 2000
_WIDTH_FOR_WIDE_BINS = 80


def print_array(console: Console, array: ArraySummary) -> None:
    view, heights = view_of(array), blocks_of(console)[1]
    parts: list[RenderableType] = [Text.assemble("\n", plain(f"{view.title}: ", "bold"), plain(view.states))]
    if view.histograms:
        bin_width = 2 if console.width >= _WIDTH_FOR_WIDE_BINS else 1
        rows = (row for histogram in view.histograms for row in _histogram(histogram, heights, bin_width))
        parts += [heading("Use by those that have ended"), grid(rows)]
    for title, entries in view.lists.items():
        cells = (
            (plain(entry.label), plain(entry.tasks), Text("\n").join(map(plain, entry.lines)))
            for entry in entries
        )
        parts += [heading(title), grid(cells)]
    for part in parts:
        print_unpadded(console, part)
    if array.rerun:
        is_short = len(array.rerun) <= _LONGEST_RERUN
        line = plain(array.rerun, "green") if is_short else plain("The list is long: see `rerun` in --json.")
        # The terminal wraps it, so that it can be pasted.
        console.print(heading("To run the failed tasks again, give sbatch"), line, sep="\n", soft_wrap=True)
    for part in (*_request(array), grid((plain(note),) for note in view.notes)):
        print_unpadded(console, part)


def _histogram(histogram: Histogram, heights: str, bin_width: int) -> Iterator[tuple[Text, ...]]:
    rows, top = len(histogram.figures), max(histogram.bins)
    # Any task lifts its bin off the floor.
    levels = [-(-count * rows * len(heights) // top) for count in histogram.bins]
    labels = (plain(histogram.label), plain(histogram.tasks, "dim"), Text())
    for row, (label, (title, figure)) in enumerate(zip(labels, histogram.figures.items(), strict=True)):
        above = (min(len(heights), level - (rows - 1 - row) * len(heights)) for level in levels)
        bars = "".join((heights[level - 1] if level > 0 else " ") * bin_width for level in above)
        yield label, plain(bars, "cyan"), Text.assemble(plain(f"  {title:9}", "dim"), plain(figure))
    low, high = histogram.edges[0], histogram.edges[-1]
    axis = f"{low} {f' {high}':.>{len(levels) * bin_width - len(low) - 1}}"
    yield Text(), plain(axis, "dim"), Text()


def _request(array: ArraySummary) -> Iterator[RenderableType]:
    if array.suggestion.sbatch:
        yield Text.assemble(heading("One request for all tasks"), plain(f"  {REPLACE_HINT}", "dim"))
        # Not indented: sbatch ignores a directive that does not start its line.
        yield from (plain(line, "green") for line in array.suggestion.sbatch)
    else:
        yield Text.assemble(heading("One request for all tasks"), plain("  No change is suggested."))
