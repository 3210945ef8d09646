"""What runs were given and what they wasted, for one run and summed over many."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

RESOURCES = ("cpu", "gpu", "memory")
GROUPINGS = ("user", "account", "partition", "job")


class RunWaste(NamedTuple):
    """In hours of CPUs, GPUs and GiB. None is unknown. `waste_totals.py` sums the same in SQL."""

    # The same moment for a run that cannot be placed in time.
    ran_from: int
    ran_until: int
    cpu_hours: float | None
    gpu_hours: float | None
    memory_gib_hours: float | None
    wasted_cpu_hours: float | None
    wasted_gpu_hours: float | None
    wasted_memory_gib_hours: float | None

    def share_within(self, since: int, until: int) -> float:
        if self.ran_until == self.ran_from:
            return float(since <= self.ran_from < until)
        overlap = min(until, self.ran_until) - max(since, self.ran_from)
        return max(0, overlap) / (self.ran_until - self.ran_from)


GIVEN = dict(zip(RESOURCES, ("cpu_hours", "gpu_hours", "memory_gib_hours")))
WASTED = {resource: f"wasted_{name}" for resource, name in GIVEN.items()}


@dataclass
class Amount:
    given: float | None = None
    wasted: float | None = None
    unmeasured: float = 0.0  # the part of `given` whose waste is unknown
    unmeasured_jobs: int = 0

    def add(self, given: float | None, wasted: float | None, unmeasured: float, unmeasured_jobs: int) -> None:
        self.given = self.given if given is None else (self.given or 0) + given
        self.wasted = self.wasted if wasted is None else (self.wasted or 0) + wasted
        self.unmeasured += unmeasured
        self.unmeasured_jobs += unmeasured_jobs


@dataclass
class Tally:
    """A row of a ranking. Its fields are the keys of the JSON."""

    name: str | None = None
    # Only in a ranking by job.
    user: str | None = None
    job_name: str | None = None
    cluster: str | None = None
    jobs: int = 0
    cpu: Amount = field(default_factory=Amount)
    gpu: Amount = field(default_factory=Amount)
    memory: Amount = field(default_factory=Amount)
    findings: dict[str, int] = field(default_factory=dict)  # jobs with each. Once ranked, the commonest first

    @property
    def amounts(self) -> dict[str, Amount]:
        return {"cpu": self.cpu, "gpu": self.gpu, "memory": self.memory}

    def add(self, other: Tally) -> None:
        self.jobs += other.jobs
        for own, more in zip(self.amounts.values(), other.amounts.values()):
            own.add(more.given, more.wasted, more.unmeasured, more.unmeasured_jobs)
        for finding, count in other.findings.items():
            self.findings[finding] = self.findings.get(finding, 0) + count


@dataclass
class Ranking:
    by: str
    sort: str
    now: bool  # the amounts are then CPUs, GPUs and GiB, and not hours of them
    since: int | None
    until: int | None
    rows: list[Tally]
    rows_left_out: int
    total: Tally
