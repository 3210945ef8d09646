"""For answers about many runs, which must not fail because one run's samples cannot be read."""

from collections.abc import Callable
from typing import ParamSpec

from jobgauge.series.block import JobSeries
from jobgauge.series.codec import DamagedError
from jobgauge.store.errors import ShardError

_Arguments = ParamSpec("_Arguments")


def series_at_hand(
    read: Callable[_Arguments, JobSeries], *arguments: _Arguments.args, **named: _Arguments.kwargs
) -> JobSeries:
    """All of a run's series or none, so that it counts with what accounting knows. Never store the result."""
    try:
        return read(*arguments, **named)
    except (ShardError, DamagedError):
        return JobSeries()
