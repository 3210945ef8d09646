"""Reading saved files for a command: the progress while it lasts, and what was left out afterwards."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import tzinfo
from typing import TYPE_CHECKING, BinaryIO

from jobgauge.analysis.wording import counted
from jobgauge.model.errors import BadInputError
from jobgauge.model.text import printable
from jobgauge.slurm.saved.files import MOST_MESSAGES, SavedInput
from jobgauge.slurm.tables.header import parse_columns

if TYPE_CHECKING:
    from rich.progress import Progress

_LONG_READ_BYTES = 2 << 20


class Bar:
    """One progress bar on standard error, which appears only for long work in a terminal."""

    def __init__(self) -> None:
        self._progress: Progress | None = None

    def watch(self, name: str, file: BinaryIO) -> BinaryIO:
        if not sys.stderr.isatty() or file.isatty():
            return file
        size = os.fstat(file.fileno()).st_size if file.seekable() else None
        if size is not None and size < _LONG_READ_BYTES:
            return file
        progress = self._cleared()
        task = progress.add_task("Reading", total=size)
        return file if size is None else progress.wrap_file(file, task_id=task)

    def start(self) -> None:
        self._cleared()

    def show(self, what: str, done: int, total: int) -> None:
        if self._progress is not None:
            progress = self._cleared()
            progress.add_task(what, total=total, completed=done)

    def close(self) -> None:
        if self._progress is not None:
            self._progress.stop()

    def _cleared(self) -> "Progress":
        if self._progress is None:
            from rich.console import Console
            from rich.progress import Progress

            self._progress = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._progress.start()
        for task in self._progress.task_ids:
            self._progress.remove_task(task)
        return self._progress


@contextmanager
def saved_input(zone: tzinfo | None, columns: str | None) -> Iterator[tuple[SavedInput, Bar]]:
    bar = Bar()
    try:
        yield SavedInput(zone, None if columns is None else parse_columns(columns), bar.watch), bar
    finally:
        bar.close()


def tell(message: str) -> None:
    print(f"jobgauge: {printable(message)}", file=sys.stderr)


def tell_what_was_left_out(saved: SavedInput) -> None:
    """Call it last: a bad row fails the command, once the other rows have been used."""
    for message in saved.jobless_files[:MOST_MESSAGES]:
        tell(f"left out {message}")
    if unnamed_files := saved.other_files + saved.jobless_files[MOST_MESSAGES:]:
        tell(f"left out {counted(len(unnamed_files), 'file')}, such as {unnamed_files[0]}")
    if not saved.bad_rows:
        return
    *others, last = saved.first_bad_rows
    for message in others:
        tell(message)
    unnamed = saved.bad_rows - len(saved.first_bad_rows)
    more = f", and {counted(unnamed, 'more bad row')}" if unnamed else ""
    raise BadInputError(f"{last}{more}. The other rows were read")
