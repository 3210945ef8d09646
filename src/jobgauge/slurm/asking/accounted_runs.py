"""The runs of a list from accounting: first which there are, then their steps, a batch at a time.

One call would not do. Given a period or a state, sacct leaves out the steps that lie outside it.
"""

import secrets
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, zip_longest
from typing import NamedTuple, TypeVar

from jobgauge.model.errors import BadInputError
from jobgauge.model.job import ENDED_STATES, Job, base_id
from jobgauge.model.job_query import JobQuery
from jobgauge.slurm.asking.commands import SlurmError, run_slurm
from jobgauge.slurm.records import sacct

_T = TypeVar("_T")

_FIRST_BATCH, _LARGEST_BATCH = 100, 1000
_CALLS_AT_ONCE = 2  # one prints while the database works for the other
_EARLIEST_START = 1_000_000  # that sacct takes
# Asked without states, sacct leaves out a job that was cancelled while it was held.
_EVERY_STATE = ",".join((*sorted(ENDED_STATES), "PENDING", "RUNNING", "SUSPENDED"))
_NOT_IN_A_ROW = ("QOS", "WorkDir", "TRESUsageInAve", "TRESUsageOutAve", "ConsumedEnergyRaw")
_COLUMNS = tuple(name for name in sacct.COLUMNS if name not in _NOT_IN_A_ROW)
# Users write none of these, so they need no secret delimiter.
_ENTRY_FORMAT = ["--parsable2", "--format=Submit,JobIDRaw,JobID,State"]


class _Entry(NamedTuple):
    submit_time: int
    raw_id: int
    job_id: str
    state: str


class Batch(NamedTuple):
    jobs: list[Job]  # which may not all match the query
    rest_submitted_by: int  # no later batch holds a matching run that was submitted after this


class AccountedRuns:
    """Raises SlurmError where sacct fails."""

    def __init__(self, query: JobQuery, timeout_s: float) -> None:
        self._query, self._timeout_s = query, timeout_s
        entries = self._sacct(["--allocations", *self._selection()], _parse_entries, _ENTRY_FORMAT)
        # The latest entry of each raw id. The controller may know a newer state of a run that has not ended.
        self._entries = {
            entry.raw_id: entry
            for entry in sorted(entries)
            if not query.states or entry.state in query.states or entry.state not in ENDED_STATES
        }

    def batches(self) -> Iterator[Batch]:
        """The latest first. sacct fetches the next batches while the caller works on this one."""
        parts = list(_parts(sorted(self._entries.values(), reverse=True)))
        with ThreadPoolExecutor(_CALLS_AT_ONCE) as background:
            fetches = (background.submit(self._fetch, part) for part in parts)
            coming = deque(islice(fetches, _CALLS_AT_ONCE))
            for part, following in zip_longest(parts, parts[1:]):
                text, delimiter, asked_at = coming.popleft().result()
                coming.extend(islice(fetches, 1))
                try:
                    jobs = sacct.parse_sacct(text, delimiter, asked_at, columns=_COLUMNS)
                except ValueError as error:
                    raise SlurmError(f"cannot read what sacct printed: {error}") from error
                wanted = {entry.raw_id for entry in part}  # an array's number brings all its tasks
                rest_submitted_by = following[0].submit_time if following else 0
                yield Batch([job for job in jobs if job.raw_id in wanted], rest_submitted_by)

    def _selection(self) -> list[str]:
        query, now = self._query, int(time.time())
        if query.job_ids:  # whole arrays, since sacct does not find a range of tasks by its own id
            return [f"--jobs={','.join(dict.fromkeys(str(base_id(name)) for name in query.job_ids))}"]
        # Our clock may be behind the controller's, so a period up to now ends a little later.
        end = max(now + 60 if query.until is None else min(query.until, now + 60), _EARLIEST_START) + 1
        start = min(max((query.since or 0) - 1, _EARLIEST_START), now - 1)
        return [f"--state={_EVERY_STATE}", f"--starttime=uts{start}", f"--endtime=uts{end}"]

    def _fetch(self, entries: list[_Entry]) -> tuple[str, str, int]:
        """The text, its delimiter, and when it was printed."""
        delimiter = f"|{secrets.token_urlsafe(6)}"  # short, since it is a third of all that sacct prints
        layout = ["--parsable", f"--delimiter={delimiter}", f"--format={','.join(_COLUMNS)}"]
        text = self._sacct([f"--jobs={','.join(map(_narrowest_id, entries))}"], str, layout)
        return text, delimiter, int(time.time())

    def _sacct(self, selection: list[str], parse: Callable[[str], _T], layout: list[str]) -> _T:
        query = self._query
        filters = {
            "user": query.users,
            "accounts": query.accounts,
            "partition": query.partitions,
            "clusters": (query.cluster,) if query.cluster else (),
        }
        command = ["sacct", "--duplicates", "--noheader", "--noconvert", *selection, *layout]
        # Joined to its option, a value can never be taken for another.
        command += [f"--{option}={','.join(names)}" for option, names in filters.items() if names]
        try:
            return run_slurm(command if query.users else [*command, "--allusers"], self._timeout_s, parse)
        except SlurmError as error:
            if "invalid user" in str(error).lower():
                raise BadInputError(f"Slurm knows no user {str(error).rpartition(': ')[2]}") from error
            raise


def _parse_entries(text: str) -> list[_Entry]:
    rows = (line.split("|") for line in text.splitlines())
    return [
        _Entry(int(submitted) if submitted.isdecimal() else 0, int(raw_id), job_id, state.partition(" ")[0])
        for submitted, raw_id, job_id, state in rows
    ]


def _parts(entries: list[_Entry]) -> Iterator[list[_Entry]]:
    """Small at first, so that work starts soon and a short list asks for little."""
    start, count = 0, _FIRST_BATCH
    while start < len(entries):
        yield entries[start : start + count]
        start, count = start + count, min(2 * count, _LARGEST_BATCH)


def _narrowest_id(entry: _Entry) -> str:
    """The task that has its array's own number is named by its index."""
    array, _, index = entry.job_id.partition("_")
    return entry.job_id if index.isdecimal() and array == str(entry.raw_id) else str(entry.raw_id)
