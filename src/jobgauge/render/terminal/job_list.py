"""A table with one line per job. It is plain text, because Rich takes seconds for ten thousand rows.

`analysis.job_row.row_of_report` makes a row of a report.
"""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cache
from typing import TextIO

from jobgauge.analysis.wording import size
from jobgauge.model.job_row import JobRow
from jobgauge.model.text import printable

_UNKNOWN = "-"
_GAP = "  "
_CUT = "~"
_WIDEST_TEXT = 40
_NARROWEST_NAME = 10
# In a narrow terminal, these give way in turn.
_DISPENSABLE = ("Mem", "Started", "CPUs", "GPUs", "Name", "Cluster", "User", "Elapsed", "Time")
_BOLD, _RED, _RESET = "\x1b[1m", "\x1b[31m", "\x1b[0m"
_SEVERITY_COLOURS = {"warning": "\x1b[33m", "note": "\x1b[36m"}
_FAILURES = frozenset({"BOOT_FAIL", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "TIMEOUT"})
# Only a finding colours a figure: it spares short and failed jobs, SMT, and what was not fully measured.
_FINDINGS_ON = {
    "CPU": {"idle-cpus", "serial-code", "bad-pinning", "load-imbalance", "idle-nodes", "io-bound", "stalled"},
    "Memory": {"memory-overrequest", "out-of-memory", "near-memory-limit", "memory-growth"},
    "GPU": {"idle-gpus", "low-gpu-use", "gpu-starved", "gpu-hung"},
    "Time": {"time-overrequest", "timeout"},
}


@dataclass
class _Column:
    title: str
    cells: list[str]
    is_text: bool = False

    def __post_init__(self) -> None:
        self.measure: Callable[[str], int] = len if "".join(self.cells).isascii() else _cells_taken
        widest = max(map(self.measure, (self.title, *self.cells)))
        self.width = min(widest, _WIDEST_TEXT)


def terminal_width(stream: TextIO) -> int | None:
    return shutil.get_terminal_size().columns if stream.isatty() else None


def wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (stream.isatty() and os.environ.get("TERM") != "dumb")


def job_table(
    rows: Sequence[JobRow], width: int | None = None, colour: bool = False, zone: tzinfo | None = None
) -> list[str]:
    """The heading and a line for each row, in at most `width` cells if the essential columns allow."""
    columns = list(_columns(rows, zone))
    if width is not None:
        columns = _fitted(columns, width)
    padded = [_padded(column) for column in columns]
    if colour:
        padded = [_coloured(column.title, cells, rows) for column, cells in zip(columns, padded, strict=True)]
    return list(map(_GAP.join, zip(*padded, strict=True)))


def _columns(rows: Sequence[JobRow], zone: tzinfo | None) -> Iterator[_Column]:
    # Most values recur, and spelling each only once halves the time.
    text, given, share, span = cache(_text), cache(_size), cache(_share), cache(_clock_time)
    minute = cache(lambda number: datetime.fromtimestamp(number * 60, zone).strftime("%Y-%m-%d %H:%M"))
    has_gpus = any(row.gpus or row.usage.gpu_efficiency is not None for row in rows)
    yield _Column("Job", [printable(row.job_id) for row in rows], is_text=True)
    if len({row.cluster for row in rows} - {None}) > 1:
        yield _Column("Cluster", [text(row.cluster) for row in rows], is_text=True)
    if len({row.user for row in rows} - {None}) > 1:
        yield _Column("User", [text(row.user) for row in rows], is_text=True)
    yield _Column("Name", [text(row.name) for row in rows], is_text=True)
    yield _Column("State", [text(row.state) for row in rows], is_text=True)
    starts = [minute(row.start_time // 60) if row.start_time else _UNKNOWN for row in rows]
    yield _Column("Started", starts, is_text=True)
    yield _Column(
        "Elapsed", [span(row.elapsed_s if row.start_time else row.elapsed_s or None) for row in rows]
    )
    yield _Column("CPUs", [str(row.cpus or _UNKNOWN) for row in rows])
    yield _Column("Mem", [given(row.memory_bytes) for row in rows])
    if has_gpus:
        yield _Column("GPUs", [_UNKNOWN if row.gpus is None else str(row.gpus) for row in rows])
    yield _Column("CPU", [share(row.usage.cpu_efficiency) for row in rows])
    yield _Column("Memory", list(map(_memory_share, rows)))
    if has_gpus:
        yield _Column("GPU", list(map(_gpu_share, rows)))
    yield _Column("Time", [share(row.usage.time_efficiency) for row in rows])


def _text(text: str | None) -> str:
    return printable(text) if text else _UNKNOWN


def _size(amount: int | None) -> str:
    return size(amount) if amount else _UNKNOWN


def _share(share: float | None) -> str:
    return _UNKNOWN if share is None else "<1%" if 0 < share < 0.01 else f"{share:.0%}"


def _memory_share(row: JobRow) -> str:
    peak, bounds, given = row.usage.memory_peak_bytes, row.usage.memory_peak_range_bytes, row.memory_bytes
    if peak is None or bounds is None or not given:
        return _UNKNOWN
    # From the best estimate up, as in a report.
    low, high = _share(peak / given), _share(bounds[1] / given)
    return low if low == high or bounds[1] <= 1.1 * peak else f"{low[:-1]}-{high}"


def _gpu_share(row: JobRow) -> str:
    share = row.usage.gpu_efficiency
    return f"0-{_share(share)}" if row.usage.gpu_is_upper_bound and (share or 0) >= 0.01 else _share(share)


def _clock_time(seconds: int | None) -> str:
    """As Slurm writes it."""
    if seconds is None:
        return _UNKNOWN
    days = f"{seconds // 86400}-" if seconds >= 86400 else ""
    return f"{days}{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def _fitted(columns: list[_Column], width: int) -> list[_Column]:
    kept = {column.title: column for column in columns}
    name, full_name_width = kept["Name"], kept["Name"].width
    name.width = min(name.width, _NARROWEST_NAME)

    def spare() -> int:
        return width + len(_GAP) - sum(column.width + len(_GAP) for column in kept.values())

    for title in _DISPENSABLE:
        if spare() < 0:
            kept.pop(title, None)
    name.width = min(full_name_width, name.width + max(0, spare()))
    if spare() < 0:  # the range of an array's waiting tasks can be long
        kept["Job"].width = max(min(kept["Job"].width, _NARROWEST_NAME), kept["Job"].width + spare())
    return list(kept.values())


def _padded(column: _Column) -> list[str]:
    width, cells = column.width, (column.title, *column.cells)
    if not column.is_text:
        return [cell.rjust(width) for cell in cells]
    if column.measure is len:
        return [cell.ljust(width) if len(cell) <= width else cell[: width - 1] + _CUT for cell in cells]
    from rich.cells import set_cell_size

    return [
        set_cell_size(cell, width) if _cells_taken(cell) <= width else set_cell_size(cell, width - 1) + _CUT
        for cell in cells
    ]


def _cells_taken(text: str) -> int:
    from rich.cells import cell_len

    return cell_len(text)


def _coloured(title: str, padded: list[str], rows: Sequence[JobRow]) -> list[str]:
    colours = [_BOLD, *(_colour(title, row) for row in rows)]
    return [colour + cell + _RESET if colour else cell for colour, cell in zip(colours, padded, strict=True)]


def _colour(title: str, row: JobRow) -> str | None:
    if title == "State":
        return _RED if row.state in _FAILURES else None
    for finding in row.findings:
        if finding.id in _FINDINGS_ON.get(title, ()):
            return _SEVERITY_COLOURS.get(finding.severity)
    return None
