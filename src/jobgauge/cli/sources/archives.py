"""ClusterCockpit's archives for a command: their jobs on every core, progress, and what was skipped."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TypeVar

from jobgauge.analysis.wording import counted
from jobgauge.cli.common.parallel import in_parallel
from jobgauge.cli.sources.saved_input import Bar, tell
from jobgauge.clustercockpit.archive_entry import Entry
from jobgauge.clustercockpit.archive_paths import Kind
from jobgauge.clustercockpit.file_archive import FileArchive
from jobgauge.clustercockpit.job_db import count_indexed_jobs
from jobgauge.clustercockpit.sqlite_archive import SqliteArchive, is_job_index
from jobgauge.model.errors import BadInputError, JobgaugeError

_Result = TypeVar("_Result")
_JOBS_PER_PIECE, _BYTES_PER_PIECE = 25, 1 << 20
_BAR_AFTER_S, _LINE_EVERY_S = 0.5, 30


class Archives:
    def __init__(self, kinds: Mapping[str, Kind], bar: Bar) -> None:
        self._bar = bar
        self.archives: list[FileArchive | SqliteArchive] = []
        self.indexes: list[Path] = []
        for name, kind in kinds.items():
            path = Path(name)
            if kind == "sqlite" and is_job_index(path):
                self.indexes.append(path)
            else:
                self.archives.append(SqliteArchive(path) if kind == "sqlite" else FileArchive(path, kind))
        self._done = self._total = 0
        self._due = time.monotonic() + (_BAR_AFTER_S if sys.stderr.isatty() else _LINE_EVERY_S)
        self._skipped, self._held_fault = 0, ""

    def entries(self) -> Iterator[Entry]:
        return (entry for archive in self.archives for entry in archive.entries())

    def each(self, work: Callable[[Entry], _Result], entries: Iterable[Entry]) -> Iterator[_Result]:
        """A job for which `work` fails is named and skipped."""
        for results in in_parallel(partial(_try_each, work), _pieces(entries)):
            for result in results:
                if isinstance(result, BadInputError):
                    self.skip(str(result))
                else:
                    yield result
            self.advance(len(results))

    def advance(self, jobs: int) -> None:
        self._done += jobs
        if time.monotonic() < self._due:
            return
        self._total = self._total or self._count()
        if sys.stderr.isatty():
            self._bar.start()
            self._bar.show(f"Job {self._done:,} of {self._total:,}", self._done, self._total)
        else:
            tell(f"read {self._done:,} of {counted(self._total, 'job')}")
        self._due = time.monotonic() + (0.1 if sys.stderr.isatty() else _LINE_EVERY_S)

    def _count(self) -> int:
        return sum(archive.count() for archive in self.archives) + sum(map(count_indexed_jobs, self.indexes))

    def tell_what_was_skipped(self) -> None:
        """Call it last: a broken file fails the command, once the others have been used."""
        faults = [f"{fault}. Its jobs lack their topology" for one in self.archives for fault in one.faults]
        if self._skipped:
            is_alone = self._done == 1
            count = "" if is_alone else f". Skipped {self._skipped:,} of {counted(self._done, 'job')}"
            faults.append(self._held_fault + count)
        for fault in faults[:-1]:
            tell(fault)
        if faults:
            raise BadInputError(faults[-1])

    def skip(self, fault: str) -> None:
        """The last is held back, to be the command's own error."""
        if self._skipped:
            tell(self._held_fault)
        self._skipped, self._held_fault = self._skipped + 1, fault


def _pieces(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    piece: list[Entry] = []
    size = 0
    for entry in entries:
        piece.append(entry)
        size += entry.size
        if len(piece) >= _JOBS_PER_PIECE or size >= _BYTES_PER_PIECE:
            yield piece
            piece, size = [], 0
    if piece:
        yield piece


def _try_each(work: Callable[[Entry], _Result], entries: list[Entry]) -> list[_Result | BadInputError]:
    results: list[_Result | BadInputError] = []
    for entry in entries:
        try:
            results.append(work(entry))
        except BadInputError as error:
            results.append(BadInputError(str(error)))  # without the traceback, which holds the job's data
        except JobgaugeError:
            raise
        except Exception as error:  # one odd job must not end the import of a million
            results.append(BadInputError(f"{entry.meta_place}: jobgauge failed on this job: {error!r}"))
    return results
