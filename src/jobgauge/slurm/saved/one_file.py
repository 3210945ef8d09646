"""One saved file, in which tables, other records and any text may follow each other."""

import re
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from functools import partial
from typing import BinaryIO

from jobgauge.model.errors import BadInputError
from jobgauge.model.job import Job
from jobgauge.slurm.saved.lines import MAX_TEXT_CHARACTERS, JoblessError, UnknownKindError, read_lines
from jobgauge.slurm.saved.skipped import Skipped
from jobgauge.slurm.saved.text import read_text
from jobgauge.slurm.tables.columns import column_named
from jobgauge.slurm.tables.header import GivenColumns, layout_from_dashes, layout_from_header, layout_from_row
from jobgauge.slurm.tables.layouts import Layout
from jobgauge.slurm.tables.table import Table

SACCT_COMMAND = (
    "sacct -D -P -o JobID,JobIDRaw,JobName,User,State,ExitCode,Submit,Start,End,Elapsed,Timelimit,NTasks,"
    "ReqTRES,AllocTRES,TotalCPU,MaxRSS,TRESUsageInTot -j"
)
_LINES_TO_DIAGNOSE = 50
_ROW_MARK = re.compile(
    r"\b(COMPLETED|RUNNING|PENDING|FAILED|CANCELLED|TIMEOUT|OUT_OF_ME|\d+\.(batch|bat\+|extern)|\d+:\d\d:\d\d\W+\d+[KMG])"
)
_JOB_NUMBER = re.compile(r"(?:^\s*|[|;,\t\"])(\d{1,10})(?:[_+.][\w\[]|[|;,\t\"]|\s\s|[^\w\s:./-])")


def read_file(
    file: BinaryIO, zone: tzinfo | None, columns: GivenColumns | None = None
) -> Iterator[Job | Skipped]:
    """Raises BadInputError where it finds no record at all, or one of them is damaged."""
    reader = _Reader(zone, columns)
    is_empty = True
    for found in reader.read(read_lines(file)):
        is_empty = False
        yield found
    if is_empty:
        raise _why_empty(reader.first_lines, reader.has_header, columns)


class _Reader:
    def __init__(self, zone: tzinfo | None, columns: GivenColumns | None) -> None:
        self._zone, self._columns = zone, columns
        self.first_lines: list[str] = []
        self.has_header = False

    def read(self, lines: Iterable[str]) -> Iterator[Job | Skipped]:
        table: Table | None = None
        text: list[str] = []  # the lines before the first table
        header, held = "", 0
        for number, line in enumerate(lines, 1):
            if table is not None and (found := table.take_row(number, line)) is not None:
                header, held = "", 0
                yield from found
                continue
            layout = layout_from_dashes(header, line) if header else None
            if layout is None and (layout := layout_from_header(line)):
                header, self.has_header = line, True
            is_row = layout is None and table is None and (layout := self._layout_of_row(line)) is not None
            if layout is not None:
                yield from self._read_text(text, 1, is_followed=True) if table is None else table.close()
                table, held = Table(layout, self._zone, partial(self._read_text, is_followed=False)), 0
                if is_row and table.take_row(number, line) is None:
                    table.take_other(number, line)
                continue
            held += len(line) + 1
            self._check(held, line)
            if table is None:
                text.append(line)
            else:
                table.take_other(number, line)
        yield from self._read_text(text, 1, is_followed=False) if table is None else table.close()

    def _check(self, held: int, line: str) -> None:
        if held > MAX_TEXT_CHARACTERS:
            raise BadInputError(f"it has more than {MAX_TEXT_CHARACTERS >> 20} MiB of text outside tables")
        if len(self.first_lines) < _LINES_TO_DIAGNOSE and line.strip():
            if not self.first_lines and re.match(r"\s*<(!doctype html|html)", line, re.IGNORECASE):
                raise UnknownKindError("it is HTML: save the page as text, or paste its text into a file")
            self.first_lines.append(line[:1000])

    def _layout_of_row(self, line: str) -> Layout | None:
        return layout_from_row(self._columns, line) if self._columns else None

    def _read_text(self, lines: list[str], first_line: int, is_followed: bool) -> Iterator[Job | Skipped]:
        text = "\n".join(lines) + ("\n" if is_followed else "")
        return read_text(text, self._zone, first_line) if text.strip() else iter(())


def _why_empty(lines: list[str], has_header: bool, columns: GivenColumns | None) -> BadInputError:
    if has_header:
        return JoblessError("its table has no rows (sstat needs --allsteps to list a batch script)")
    if not lines:
        return UnknownKindError("it is empty")
    for line in lines:
        words = re.findall(r"\w+", line)
        if len(words) > 1 and all(column_named(word) for word in words):
            return BadInputError(f"its table has no JobID column: save the output of `{SACCT_COMMAND} ID`")
    for line in lines:
        if _ROW_MARK.search(line) and (number := _JOB_NUMBER.search(line)):
            if columns:
                return BadInputError(f"its rows do not fit the {len(columns.names)} names in --columns")
            return BadInputError(
                "its rows have no header: name their fields with --columns, "
                f"or save the output of `{SACCT_COMMAND} {number.group(1)}`"
            )
    return UnknownKindError(
        "it is neither output of sacct, sstat, scontrol, squeue or seff, nor a details page"
    )
