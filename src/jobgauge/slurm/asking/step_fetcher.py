"""Asks accounting for runs with their steps: in one call, and for fewer where that takes too long."""

from collections.abc import Collection

from jobgauge.model.job import Job
from jobgauge.slurm.asking.commands import SlurmTimeoutError, SlurmTooWideError
from jobgauge.slurm.asking.live import IDS_PER_CALL, Slurm

RunKey = tuple[int | None, int | None]


def run_key(job: Job) -> RunKey:
    return job.raw_id, job.submit_time


class StepFetcher:
    def __init__(self, slurm: Slurm) -> None:
        self.capacity = IDS_PER_CALL  # how many runs the next call should ask for
        self._slurm = slurm

    def fetch(self, keys: Collection[RunKey]) -> dict[RunKey, Job]:
        try:
            jobs = self._slurm.accounted(sorted({str(raw_id) for raw_id, _ in keys}))
        except (SlurmTimeoutError, SlurmTooWideError):
            self.capacity = max(1, len(keys) // 4)
            raise
        self.capacity = min(IDS_PER_CALL, self.capacity + self.capacity // 4 + 1)
        # An id also brings the other runs that had it, and the other tasks of its array.
        wanted = set(keys)
        return {run_key(job): job for job in jobs if run_key(job) in wanted}
