"""A notice is what is due to be told, and a message is its wording."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from jobgauge.analysis.report import Report
from jobgauge.model.run import Run
from jobgauge.store.people.notices import Topic

Kind = Literal["report", "digest", "warning", "cancellation"]
MOST_IN_FULL = 3


@dataclass(frozen=True)
class Message:
    headline: str  # holds no text that a user chose
    path: str  # of the page about it
    job_ids: list[str]
    job_name: str | None = None
    paragraphs: list[str] = field(default_factory=list)
    facts: list[tuple[str, str]] = field(default_factory=list)
    sbatch: list[str] = field(default_factory=list)  # for all its jobs
    notes: list[str] = field(default_factory=list)  # on those lines
    reports: list[Report] = field(default_factory=list)  # shown in full


@dataclass(frozen=True)
class Notice:
    name: str  # the same at every try
    kind: Kind
    user: str
    topics: list[Topic]
    # Analyses its jobs, so it is called only for a notice that is about to go. None: there is nothing to say.
    compose: Callable[[], Message | None]
    covers_until: int | None = None
    threatened: list[Run] = field(default_factory=list)  # those that it warns of being cancelled

    @property
    def overrides_opt_out(self) -> bool:
        return bool(self.threatened) or self.kind == "cancellation"
