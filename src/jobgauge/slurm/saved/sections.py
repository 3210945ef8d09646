"""What the readers of saved text take and give."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import tzinfo

from jobgauge.model.job import Job
from jobgauge.slurm.saved.skipped import Skipped


@dataclass(frozen=True)
class Mark:
    """Where a record seems to start."""

    text: str
    start: int
    line: int
    zone: tzinfo | None


@dataclass(frozen=True)
class Section:
    """What a reader took from a mark on. No other reader sees it, so that a name cannot imitate a record."""

    end: int
    found: Iterable[Job | Skipped] = ()
