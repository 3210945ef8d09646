"""For answers about many runs, which must not fail or stall because of one run's samples."""

from collections.abc import Callable, Mapping
from typing import ParamSpec

from jobgauge.model.job import Job
from jobgauge.series.block import JobSeries
from jobgauge.series.codec import DamagedError
from jobgauge.server.runs.prepared import is_likely_large
from jobgauge.store.errors import ShardError
from jobgauge.store.store import Store

_Arguments = ParamSpec("_Arguments")


def series_at_hand(
    read: Callable[_Arguments, JobSeries], *arguments: _Arguments.args, **named: _Arguments.kwargs
) -> JobSeries:
    """All of a run's series or none, so that it counts with what accounting knows. Never store the result."""
    try:
        return read(*arguments, **named)
    except (ShardError, DamagedError):
        return JobSeries()


def series_of_unsummarised(store: Store, jobs: Mapping[int, Job]) -> Callable[[int], JobSeries]:
    """By run id. A large run has none here, since reading it could take all of the server's memory."""
    small = {run_id: job for run_id, job in jobs.items() if not is_likely_large(job)}
    read = store.series_of_stale(small)
    return lambda run_id: series_at_hand(read, run_id)
