"""A job as it would run with other numbers of nodes, GPUs or CPUs."""

from dataclasses import replace
from typing import Any, NamedTuple

from jobgauge.analysis.measured import MeasuredJob


class Resized(NamedTuple):
    measured: MeasuredJob  # so that the next change can start from this one
    options: dict[str, object]  # of sbatch, without their dashes

    @classmethod
    def of(cls, measured: MeasuredJob, options: dict[str, object], **facts: Any) -> "Resized":
        return cls(measured._replace(job=replace(measured.job, **facts)), options)
