"""Progress, on standard error: a bar in a terminal, and otherwise a line now and then."""

import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

_Item = TypeVar("_Item")
_LINE_EVERY_S = 30


def with_progress(items: Iterable[_Item], what: str, total: int) -> Generator[_Item, None, None]:
    with shown_progress() as show:
        for done, item in enumerate(items):
            show(what, done, total)
            yield item


@contextmanager
def shown_progress() -> Iterator[Callable[[str, int, int | None], None]]:
    """Gives a function that takes what is being done, how much is done, and the total or None."""
    if not sys.stderr.isatty():
        yield _Lines().show
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True, soft_wrap=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as progress:

        def show(what: str, done: int, total: int | None) -> None:
            for task in progress.tasks:
                if task.description == what:
                    progress.update(task.id, completed=done, total=total)
                    return
                progress.remove_task(task.id)
            progress.add_task(what, total=total, completed=done)

        yield show


class _Lines:
    def __init__(self) -> None:
        self._due = time.monotonic() + _LINE_EVERY_S

    def show(self, what: str, done: int, total: int | None) -> None:
        if time.monotonic() >= self._due:
            how_far = "" if total is None else f", {done:,} of {total:,} done"
            print(f"jobgauge: {what[0].lower()}{what[1:]}{how_far}", file=sys.stderr)
            self._due = time.monotonic() + _LINE_EVERY_S
