"""Jobs from `sacct -p`, with a delimiter that no user can guess, so that no text can forge a field."""

from collections.abc import Sequence

from jobgauge.model.job import Job
from jobgauge.slurm.tables.grouping import Grouper

# Not AveDiskRead and AveDiskWrite: sacct rounds them to 0.01 MiB, and sstat prints one byte as 1.00M.
USAGE_COLUMNS = ("NTasks", "MaxRSS", "TRESUsageInTot", "TRESUsageInMin", "TRESUsageInAve", "TRESUsageOutAve")
COLUMNS = (
    *("JobID", "JobIDRaw", "Cluster", "JobName", "User", "UID", "Account", "QOS", "Partition", "WorkDir"),
    *("State", "ExitCode", "DerivedExitCode", "Submit", "Start", "End", "ElapsedRaw", "Timelimit"),
    *("NodeList", "NNodes", "NCPUS", "ReqTRES", "AllocTRES", "TotalCPU", *USAGE_COLUMNS),
    *("Suspended", "ConsumedEnergyRaw", "AdminComment"),
)


def parse_sacct(text: str, delimiter: str, now: int, columns: Sequence[str] = COLUMNS) -> list[Job]:
    """Raises ValueError for output that does not have the columns. An odd cell is unknown, with a note."""
    # Values may hold newlines, so rows are told by counting cells.
    *cells, rest = text.split(delimiter)
    count = len(columns)
    if rest.strip() or len(cells) % count:
        raise ValueError("its output does not have the columns that were asked for")
    grouper = Grouper(tuple(columns), asked_at=now)
    found: list[object] = []
    for start in range(0, len(cells), count):
        row = cells[start : start + count]
        row[0] = row[0].removeprefix("\n")
        found += grouper.add(start // count + 1, row)
    found += grouper.close()
    return [job for job in found if isinstance(job, Job) and job.verified]
