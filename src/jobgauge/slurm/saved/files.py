"""Saved output of Slurm, from files, folders and standard input."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from datetime import tzinfo
from pathlib import Path
from typing import BinaryIO

from jobgauge.model.errors import BadInputError
from jobgauge.model.job import Job
from jobgauge.model.recording import SUFFIX
from jobgauge.slurm.saved.lines import JoblessError, UnknownKindError
from jobgauge.slurm.saved.one_file import read_file
from jobgauge.slurm.saved.skipped import Skipped
from jobgauge.slurm.tables.header import GivenColumns

STANDARD_INPUT = "-"
MOST_MESSAGES = 20


class SavedInput:
    """Reads observations, and keeps what could not be read for a message at the end."""

    def __init__(
        self,
        zone: tzinfo | None,
        columns: GivenColumns | None = None,
        watch: Callable[[str, BinaryIO], BinaryIO] = lambda name, file: file,
    ) -> None:
        """`watch` may wrap each file, to show progress."""
        self._zone, self._columns, self._watch = zone, columns, watch
        self.bad_rows = 0
        self.first_bad_rows: list[str] = []
        self.other_files: list[str] = []  # in folders, and not of Slurm
        self.jobless_files: list[str] = []
        self.recordings: list[str] = []  # the files of `jobgauge run`, which are left to the caller

    def read(self, paths: Iterable[str]) -> Iterator[Job]:
        """Raises BadInputError for a path that is damaged or not of Slurm, and where none gives a job."""
        jobless: list[str] = []
        has_jobs = False
        for path in paths:
            is_folder = path != STANDARD_INPUT and os.path.isdir(path)
            found, others = _files_below(path) if is_folder else [path], list[str]()
            files = [name for name in found if not name.endswith(SUFFIX)]
            self.recordings += (name for name in found if name.endswith(SUFFIX))
            for name in files:
                try:
                    yield from self._read(name)
                    has_jobs = True
                except BadInputError as error:
                    message = f"{_shown(name)}: {error}"
                    if not isinstance(error, JoblessError | UnknownKindError):
                        raise BadInputError(message) from error
                    (jobless if isinstance(error, JoblessError) else others).append(message)
            if len(others) == len(found):
                raise BadInputError(others[0])
            self.other_files += others
        if jobless and not (has_jobs or self.recordings):
            raise BadInputError(jobless[0])
        self.jobless_files += jobless

    def _read(self, name: str) -> Iterator[Job]:
        has_jobs, faults, bad_rows = False, list[Skipped](), 0
        try:
            with _opened(name) as file:
                for found in read_file(self._watch(name, file), self._zone, self._columns):
                    if isinstance(found, Job):
                        has_jobs = True
                        yield found
                    else:
                        bad_rows += 1
                        faults += [found] if bad_rows <= MOST_MESSAGES else []
        except OSError as error:
            raise BadInputError(error.strerror) from error
        messages = [f"{fault.place}: {fault.cause}" for fault in faults]
        if not has_jobs:
            raise (JoblessError if all(fault.is_jobless for fault in faults) else BadInputError)(messages[0])
        self.bad_rows += bad_rows
        self.first_bad_rows += [f"{_shown(name)}: {message}" for message in messages]
        del self.first_bad_rows[MOST_MESSAGES:]


def _opened(name: str) -> AbstractContextManager[BinaryIO]:
    return nullcontext(sys.stdin.buffer) if name == STANDARD_INPUT else open(name, "rb")


def _shown(name: str) -> str:
    return "standard input" if name == STANDARD_INPUT else name


def _files_below(path: str) -> list[str]:
    try:
        below = sorted(file.relative_to(path) for file in Path(path).rglob("*") if file.is_file())
    except OSError as error:
        raise BadInputError(f"{error.filename}: {error.strerror}") from error
    files = [str(path / file) for file in below if not any(part.startswith(".") for part in file.parts)]
    if not files:
        raise BadInputError(f"{path}: the folder holds no files")
    return files
