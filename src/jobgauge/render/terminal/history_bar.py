"""How far the reading of a cluster's history has come: a bar on a terminal, and a few lines in a log."""

import sys
import time

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

_LINE_EVERY_S = 60


class HistoryBar:
    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._bar: Progress | None = None
        self._began_at: int | None = None  # where the reading stood at first; None while there is none
        self._line_at = 0.0

    def show(self, wanted_from: int, read_from: int, runs: int) -> None:
        """History is read from the newest to the oldest."""
        if read_from <= wanted_from:
            if self._began_at is not None:
                self.close()
                _say(f"History is complete since {_moment(wanted_from)}; runs read: {runs:,}")
            return
        if self._began_at is None:
            self._begin(wanted_from, read_from)
        began_at = self._began_at or read_from
        share = (began_at - read_from) / (began_at - wanted_from)
        state = f"back to {_moment(read_from)}; runs read: {runs:,}"
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=share, description=state)
        elif time.monotonic() - self._line_at >= _LINE_EVERY_S:
            self._line_at = time.monotonic()
            _say(f"History is {int(share * 100)} % read, {state}")

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()
        self._bar = self._began_at = None

    def _begin(self, wanted_from: int, read_from: int) -> None:
        self._began_at, self._line_at = read_from, time.monotonic()
        _say(f"Reading history since {_moment(wanted_from)}")
        if self._console.is_terminal:
            columns = (BarColumn(20), TaskProgressColumn(), TimeRemainingColumn())
            self._bar = Progress(
                *columns,
                TextColumn("{task.description}"),
                console=self._console,
                transient=True,
                refresh_per_second=2,
            )
            self._bar.add_task("", total=1)
            self._bar.start()


def _moment(seconds: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
