"""The `[retention]` table. Each setting is an age in days, and `inf` is never."""

from dataclasses import dataclass
from math import inf

from jobgauge.model.hours import DAY_S


@dataclass(frozen=True)
class RetentionSettings:
    samples_downsample_days: float = 14
    samples_delete_days: float = 90
    series_downsample_days: float = inf
    series_delete_days: float = inf
    jobs_delete_days: float = inf
    audit_delete_days: float = inf
    nodes_delete_days: float = 90

    def __post_init__(self) -> None:
        for name, days in vars(self).items():
            if not days >= 1:
                raise ValueError(f"{name} must be at least 1, or inf for never")


def days_before(now: int, days: float) -> int:
    """Nothing is older than 0."""
    return int(max(0, now - days * DAY_S))
