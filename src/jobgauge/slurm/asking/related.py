"""The one further call of sacct for a report: the other tasks of arrays, or the earlier runs of jobs."""

import re
import secrets
import time
from collections import deque
from collections.abc import Collection, Sequence

from jobgauge.model.job import Job
from jobgauge.slurm.asking.commands import run_slurm
from jobgauge.slurm.records import sacct

_LONGEST_WAIT_S = 5  # a report is good without them
_MOST_ROWS_OF_EARLIER_RUNS = 6000
_MOST_NAMES = 20
_DAY_S = 86400
_COLUMNS = (*sacct.COLUMNS, "SubmitLine")
# sacct splits its lists at commas and quotes, and slurmdbd puts their items into SQL as they are.
_PLAIN = re.compile(r"\w[\w .:+=@/-]{0,199}", re.ASCII)


def can_be_looked_for(job: Job) -> bool:
    return all(_PLAIN.fullmatch(text or "") for text in (job.name, job.user, job.partition))


def tasks_of(arrays: Collection[str], cluster: str | None, timeout_s: float) -> list[Job]:
    """Raises SlurmError where sacct fails."""
    return _sacct(["--allusers", f"--jobs={','.join(sorted(arrays))}"], cluster, timeout_s)


def namesakes_of(jobs: Sequence[Job], recent_s: int, cluster: str | None, timeout_s: float) -> list[Job]:
    """The latest runs with these jobs' names, owners and partitions, from a while before them on."""
    names = list(dict.fromkeys(job.name for job in jobs))[:_MOST_NAMES]
    jobs = [job for job in jobs if job.name in names]
    now = int(time.time())
    submit_times = [job.submit_time or now for job in jobs]
    start = min(submit_times) - recent_s
    # What was submitted before a job may still end after it. Our clock may be behind the controller's.
    end = min(now + 60, max((job.end_time or now) + max(job.time_limit_s or 0, _DAY_S) for job in jobs))
    selection = [f"--starttime=uts{start}", f"--endtime=uts{end}"]
    for option in ("name", "user", "partition"):
        selection.append(f"--{option}={','.join(sorted({getattr(job, option) for job in jobs}))}")
    found = _sacct(selection, cluster, timeout_s, submitted_by=max(submit_times))
    # sacct leaves out the steps that lie outside the period.
    return [job for job in found if start <= (job.start_time or 0) and (job.end_time or end) < end]


def _sacct(
    selection: list[str], cluster: str | None, timeout_s: float, submitted_by: int | None = None
) -> list[Job]:
    delimiter = f"|{secrets.token_hex(8)}|"
    command = ["sacct", "--duplicates", "--noheader", "--noconvert", "--parsable", f"--delimiter={delimiter}"]
    command += [f"--format={','.join(_COLUMNS)}", *selection]
    command += [f"--clusters={cluster}"] if cluster else []

    def parse(text: str) -> list[Job]:
        kept = text if submitted_by is None else _latest_rows(text, delimiter, submitted_by)
        return sacct.parse_sacct(kept, delimiter, int(time.time()), _COLUMNS)

    return run_slurm(command, min(timeout_s, _LONGEST_WAIT_S), parse)


def _latest_rows(text: str, delimiter: str, submitted_by: int) -> str:
    """Before they are parsed, which takes far longer. sacct lists the oldest first, each with its steps."""
    cells, width = text.split(delimiter), len(_COLUMNS)
    submit, job_id = _COLUMNS.index("Submit"), _COLUMNS.index("JobID")
    kept: deque[list[str]] = deque(maxlen=_MOST_ROWS_OF_EARLIER_RUNS)
    is_early = False
    for start in range(0, len(cells) - width, width):
        row = cells[start : start + width]
        if "." not in row[job_id]:
            is_early = row[submit].isdecimal() and int(row[submit]) <= submitted_by
        if is_early:
            kept.append(row)
    return "".join(cell + delimiter for row in kept for cell in row)
