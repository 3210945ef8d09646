"""A table of figures in lines no wider than the terminal."""

import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from jobgauge.model.text import printable
from jobgauge.render.metric_tables import FigureTable

_GAP = "  "
_LEAST_TITLE_WIDTH = 9


class _Column(NamedTuple):
    title: list[str]  # in lines
    cells: list[str]
    width: int


def table_lines(table: FigureTable, width: int) -> Iterator[Text]:
    """Columns that do not fit follow below, with the rows' labels again."""
    if not table.rows:
        return
    labels, *columns = (
        _column(title, [printable(row[place]) for row in table.rows])
        for place, title in enumerate(table.titles)
    )
    sections: list[list[_Column]] = []
    for column in columns:
        if not sections or sum(len(_GAP) + one.width for one in (labels, *sections[-1], column)) > width:
            sections.append([])
        sections[-1].append(column)
    for section in sections:
        depth = max(len(column.title) for column in (labels, *section))
        cells = [
            [""] * (depth - len(column.title)) + column.title + column.cells for column in (labels, *section)
        ]
        for number, (label, *figures) in enumerate(zip(*cells, strict=True)):
            padded = (
                " " * (column.width - cell_len(figure)) + figure
                for column, figure in zip(section, figures, strict=True)
            )
            yield Text(
                _GAP.join(["", set_cell_size(label, labels.width), *padded]), "dim" if number < depth else ""
            )


def _column(title: str, cells: list[str]) -> _Column:
    room = max(_LEAST_TITLE_WIDTH, *map(cell_len, cells))
    lines = textwrap.wrap(printable(title), room, break_long_words=False, break_on_hyphens=False)
    return _Column(lines, cells, max(map(cell_len, lines + cells)))
