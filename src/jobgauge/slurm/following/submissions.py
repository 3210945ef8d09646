"""Fetches the scripts and submit lines of the jobs that polls bring, in a bounded number of calls."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import islice

from jobgauge.model.job import Job
from jobgauge.model.submission import SubmittedText, within_limit
from jobgauge.slurm.asking.live import IDS_PER_CALL, Slurm
from jobgauge.slurm.following.delivery import MAX_RUNS_WITH_TEXTS
from jobgauge.slurm.following.marks import SETTLING_S
from jobgauge.slurm.following.pace import Pace

SCRIPTS_PER_POLL = 20
_MAX_REMEMBERED = 200_000

_Key = tuple[int, int]  # a raw id and a submit time


class _Queue:
    """Each run waits until it has been served once. Of too many, the oldest are given up."""

    def __init__(self) -> None:
        self.waiting: dict[_Key, Job] = {}
        self._served: dict[_Key, None] = {}

    def add(self, key: _Key, job: Job) -> None:
        if key not in self._served:
            self.waiting[key] = job

    def mark_served(self, keys: Iterable[_Key]) -> None:
        for key in keys:
            self.waiting.pop(key, None)
            self._served[key] = None

    def trim(self) -> None:
        for table, most in ((self.waiting, MAX_RUNS_WITH_TEXTS), (self._served, _MAX_REMEMBERED)):
            for key in list(islice(table, max(0, len(table) - most))):
                del table[key]


class SubmissionFetcher:
    def __init__(self, slurm: Slurm, send: Callable[[list[SubmittedText]], None], interval_s: float) -> None:
        self._slurm, self._send = slurm, send
        self._lines, self._scripts = _Queue(), _Queue()
        self._line_pace, self._script_pace = Pace(interval_s), Pace(interval_s)

    def notice(self, jobs: Iterable[Job]) -> None:
        keyed = [((job.raw_id, job.submit_time), job) for job in jobs if job.raw_id and job.submit_time]
        for queue in (self._lines, self._scripts):
            for key, job in keyed:
                queue.add(key, job)
            queue.trim()

    def take_turn(self) -> None:
        """The runs that it has noticed must be stored by now."""
        if self._lines.waiting and self._slurm.has_accounting:
            self._line_pace.ask(self._fetch_lines)
        if self._scripts.waiting:
            self._script_pace.ask(self._fetch_scripts)

    def _fetch_lines(self) -> None:
        keys = list(islice(self._lines.waiting, IDS_PER_CALL))
        settled_before = time.time() - SETTLING_S
        lines = self._slurm.submit_lines([str(raw_id) for raw_id, _ in keys])
        runs: dict[str, list[_Key]] = defaultdict(list)
        for key in keys:
            if line := lines.get(key):
                runs[line].append(key)
        if runs:
            self._send([SubmittedText(False, within_limit(line), tuple(same)) for line, same in runs.items()])
        for raw_id, submit_time in keys:
            key = raw_id, submit_time
            job = self._lines.waiting.pop(key)
            # Accounting gets a line some seconds after the submission, even where it has the run by then.
            if not lines.get(key) and submit_time >= settled_before:
                self._lines.add(key, job)
            elif key in lines:  # a run that it has yet to hear of comes back with its next change
                self._lines.mark_served([key])

    def _fetch_scripts(self) -> None:
        # The tasks of an array have one script.
        families: dict[tuple[int | None, int | None], list[_Key]] = defaultdict(list)
        for key, job in self._scripts.waiting.items():
            families[job.base_id if "_" in job.job_id else job.raw_id, job.uid].append(key)
        for keys in islice(families.values(), SCRIPTS_PER_POLL):
            if script := self._slurm.batch_script(self._scripts.waiting[keys[-1]]):
                self._send([SubmittedText(True, within_limit(script), tuple(keys))])
            self._scripts.mark_served(keys)
