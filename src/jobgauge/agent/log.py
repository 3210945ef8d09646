"""The log of the programs that keep running, for a terminal or for systemd's journal."""

from __future__ import annotations

import logging
import os
import sys

from jobgauge.model.text import printable

_REPEAT_AFTER_S = 600
_MOST_REMEMBERED = 100
_SYSLOG_PRIORITIES = {logging.CRITICAL: 2, logging.ERROR: 3, logging.WARNING: 4, logging.INFO: 6}


def start_log(program: str = "jobgauge", level: int = logging.WARNING) -> None:
    logging.basicConfig(level=level, format="%(message)s", handlers=[_StandardError(program)])


def write_line(text: str, level: int = logging.ERROR, program: str = "jobgauge") -> None:
    """The journal adds the time and the program itself, and takes a priority from the start of each line."""
    first, *rest = map(printable, text.split("\n"))
    if _goes_to_journal():
        lines = [f"<{_SYSLOG_PRIORITIES.get(level, 7)}>{line}" for line in (first, *rest)]
    else:
        lines = [f"{program}: {first}", *rest]
    # Looked up each time, because a progress bar puts its own stream there to keep lines above it.
    sys.stderr.write("\n".join(lines) + "\n")
    sys.stderr.flush()


def _goes_to_journal() -> bool:
    """The variable alone proves nothing, as a child whose output is redirected inherits it."""
    if not (journal := os.environ.get("JOURNAL_STREAM")):
        return False
    stream = os.fstat(2)
    return journal == f"{stream.st_dev}:{stream.st_ino}"


class _StandardError(logging.Handler):
    def __init__(self, program: str) -> None:
        super().__init__()
        self._program = program
        self._errors: dict[str, tuple[float, int]] = {}  # when each was written, and its repeats since

    def emit(self, record: logging.LogRecord) -> None:
        text = self.format(record)
        if record.levelno >= logging.ERROR:  # a task that keeps failing must not bury all else
            written, repeats = self._errors.pop(text, (0, 0))
            is_due = not 0 <= record.created - written < _REPEAT_AFTER_S
            self._errors[text] = (record.created, 0) if is_due else (written, repeats + 1)
            if len(self._errors) > _MOST_REMEMBERED:
                del self._errors[next(iter(self._errors))]
            if not is_due:
                return
            text += f" (and {repeats} times since it was last logged)" if repeats else ""
        try:
            write_line(text, record.levelno, self._program)
        except OSError:
            self.handleError(record)
