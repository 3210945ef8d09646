"""Reads a saved table line by line, in constant memory."""

from collections.abc import Callable, Iterable, Iterator
from datetime import tzinfo

from jobgauge.model.job import Job
from jobgauge.slurm.saved.skipped import Skipped
from jobgauge.slurm.tables.broken_rows import MAX_LINES_PER_ROW, RULE_OR_EMPTY_ROW, find_rows
from jobgauge.slurm.tables.cells import parse_row_id
from jobgauge.slurm.tables.grouping import Grouper
from jobgauge.slurm.tables.layouts import Layout

_MOST_LINES_HELD = 1000
_Found = Iterator[Job | Skipped]


class Table:
    """A row is held back until the next one starts, since a name with a newline continues on other lines."""

    def __init__(
        self,
        layout: Layout,
        zone: tzinfo | None,
        read_other: Callable[[list[str], int], Iterable[Job | Skipped]],
    ) -> None:
        """`read_other` finds records in the lines between rows, given the number of the first."""
        self._layout, self._read_other = layout, read_other
        self._grouper = Grouper(layout.names, zone, layout.widths)
        self._lines: list[str] = []
        self._first_line = 0
        self._cells: list[str] | None = None  # of the first line, if that is a plain row
        self._is_inside_quotes = False

    def take_row(self, number: int, line: str) -> Iterable[Job | Skipped] | None:
        """What the rows before gave, if the line starts a row. Otherwise pass it to `take_other`."""
        if self._is_inside_quotes and len(self._lines) < MAX_LINES_PER_ROW:
            return None
        layout = self._layout
        cells = layout.plain_row(line)
        if cells is None and not self._starts_a_row(line):
            return None
        if len(self._lines) == 1 and self._cells is not None:
            found = self._grouper.add(self._first_line, self._cells)
        elif self._may_go_on(is_plain=cells is not None and layout.is_lined_up(line)):
            return None
        else:
            found = self._resolve(self._lines, self._first_line, is_followed=True)
        self._lines, self._first_line, self._cells = [line], number, cells
        self._is_inside_quotes = cells is None and layout.is_inside_quotes(line)
        return found

    def take_other(self, number: int, line: str) -> None:
        if not self._lines:
            self._first_line, self._cells = number, None
        self._lines.append(line)
        if len(self._lines) <= MAX_LINES_PER_ROW and '"' in line:
            self._is_inside_quotes = self._layout.is_inside_quotes("\n".join(self._lines))

    def close(self) -> _Found:
        yield from self._resolve(self._lines, self._first_line, is_followed=False)
        yield from self._grouper.close()

    def _starts_a_row(self, line: str) -> bool:
        layout = self._layout
        if layout.id_in(line):
            return True
        # A delimiter in an earlier cell moves the id from its place.
        return not layout.starts_with_id and layout.fit(line) is not None

    def _may_go_on(self, is_plain: bool) -> bool:
        """A newline in a cell before the id leaves a last line that can pass for a row."""
        layout = self._layout
        if layout.starts_with_id or (is_plain and not layout.starts_with_text):
            return False
        last = next((line for line in reversed(self._lines) if line.strip()), None)
        return last is not None and len(self._lines) < _MOST_LINES_HELD and layout.plain_row(last) is None

    def _resolve(self, lines: list[str], first_line: int, is_followed: bool) -> _Found:
        place = 0
        for row in find_rows(self._layout, lines, is_followed):
            yield from self._others(lines[place : row.start], first_line + place)
            yield from self._grouper.add(first_line + row.start, row.reading[0], row.note)
            place = row.end
        yield from self._others(lines[place:], first_line + place)

    def _others(self, lines: list[str], first_line: int) -> _Found:
        layout = self._layout
        records = list(self._read_other(lines, first_line))
        yield from records
        for number, line in enumerate(lines, first_line):
            id_text = layout.id_in(line)
            is_row = id_text if records else layout.resembles_a_row(line)
            if is_row and not RULE_OR_EMPTY_ROW.fullmatch(line):
                cells = layout.words(line)
                if id_text is None and len(cells) == len(layout.names):
                    yield from self._grouper.add(number, cells)
                else:
                    row_id = parse_row_id(id_text) if id_text else None
                    yield from self._grouper.add_unreadable(number, row_id, layout.fault(line))
