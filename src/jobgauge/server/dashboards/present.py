"""What running jobs hold and use right now."""

from dataclasses import dataclass
from itertools import chain

from sqlalchemy import Connection

from jobgauge.model.hours import Use, parts_of, use_of
from jobgauge.model.waste import WASTED
from jobgauge.store.daily.latest import running_runs
from jobgauge.store.daily.reading import Selection
from jobgauge.store.derived.glances import read_glances


@dataclass(frozen=True)
class Present(Use):
    """In CPUs, GPUs and GiB, and not in hours of them."""

    jobs: int
    sampled_jobs: int  # judged by their latest minutes. The others count with their average so far


def present_of(connection: Connection, selection: Selection) -> Present:
    figures, sampled, glances = [], 0, read_glances(connection)
    for run_id, cpus, gpus, memory_bytes, *so_far in running_runs(connection, selection):
        seen: list[tuple[float | None, float | None]] = [(share, None) for share in so_far]
        if glance := glances.get(run_id):
            sampled += 1
            seen = list(
                zip(glance.shares, (getattr(glance.waste, one) for one in WASTED.values()), strict=True)
            )
        given = cpus, gpus, memory_bytes and memory_bytes / 2**30
        figures.append(
            tuple(chain(*(parts_of(amount, *one) for amount, one in zip(given, seen, strict=True))))
        )
    use = use_of(list(map(sum, zip(*figures, strict=True))))
    return Present(use.cpu, use.gpu, use.memory, len(figures), sampled)
