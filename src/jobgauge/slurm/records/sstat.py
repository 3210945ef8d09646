"""Running steps' usage, from `sstat -P`. None of its columns holds users' text."""

from jobgauge.model.job import Job, Step
from jobgauge.slurm.records.sacct import USAGE_COLUMNS
from jobgauge.slurm.tables.grouping import Grouper

COLUMNS = ("JobID", *USAGE_COLUMNS, "TRESUsageInMax")


def parse_sstat(text: str, now: int, columns: tuple[str, ...] = COLUMNS) -> dict[str, list[Step]]:
    """Steps by the job id that sstat prints."""
    rows = [line.split("|") for line in text.splitlines() if line]
    if any(len(cells) != len(columns) for cells in rows):
        raise ValueError("its output does not have the columns that were asked for")
    grouper = Grouper(columns, asked_at=now)
    found = [job for number, cells in enumerate(rows, 1) for job in grouper.add(number, cells)]
    steps: dict[str, list[Step]] = {}
    for job in (*found, *grouper.close()):
        if isinstance(job, Job):
            steps.setdefault(job.job_id, []).extend(job.steps)
    return steps
