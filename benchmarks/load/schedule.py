"""Which job holds which threads of a simulated cluster, and when."""

import math
import random
from collections.abc import Iterator
from typing import NamedTuple

from jobgauge.model.job import Job, Placement

CLUSTER = "alder"
THREADS, SOCKETS, DOMAINS = 112, 2, 8
NODE_MEMORY = 256 << 30
_LONGEST_S = 24 * 3600
_SLOTS = 4  # jobs on a shared node
_SHARED_NODES = 0.2
# By a job's number of nodes, the share of the cluster that such jobs hold. Those of one node get the rest.
_NODE_SHARES = {128: 0.03, 64: 0.04, 32: 0.07, 16: 0.09, 8: 0.12, 4: 0.12, 2: 0.1}
_MEDIAN_S, _SHARED_MEDIAN_S, _SPREAD = 5400, 2400, 1.4
_MEAN_PAUSE_S = 240


class Booking(NamedTuple):
    start: int
    end: int
    nodes: range
    threads: range = range(THREADS)
    id: int = 0

    def as_job(self, now: int) -> Job:
        """What a follower reports at `now`."""
        has_ended, count, cpus = self.end <= now, len(self.nodes), len(self.threads)
        names = tuple(map(node_name, self.nodes))
        node_list = names[0] if count == 1 else f"n[{names[0][1:]}-{names[-1][1:]}]"
        memory, user = NODE_MEMORY * cpus // THREADS, int(400 ** random.Random(self.id).random())
        return Job(
            str(self.id),
            "COMPLETED" if has_ended else "RUNNING",
            observed_at=now,
            verified=True,
            raw_id=self.id,
            cluster=CLUSTER,
            name=f"solve-{user % 7}",
            user=f"user{user:03}",
            account=f"group{user % 40:02}",
            partition="whole" if cpus == THREADS else "shared",
            exit_code="0:0" if has_ended else None,
            submit_time=self.start - 600,
            start_time=self.start,
            end_time=self.end if has_ended else None,
            elapsed_s=min(now, self.end) - self.start,
            time_limit_s=3600 * math.ceil(1.5 * (self.end - self.start) / 3600),
            nodes=count,
            cpus=count * cpus,
            memory_bytes=count * memory,
            gpus=0,
            tasks=count * cpus,
            threads_per_core=1,
            whole_nodes=cpus == THREADS,
            node_list=node_list,
            node_names=names,
            placements=(Placement(node_list, cpus, f"{self.threads[0]}-{self.threads[-1]}", memory),),
        )


def node_name(node: int) -> str:
    return f"n{node:05}"


def busy_schedule(nodes: int, start: int, end: int, seed: int = 1) -> list[Booking]:
    """Jobs end at their steady rate from `start` on, when those that are running have their usual ages."""
    chance, found = random.Random(seed), []
    for lane, threads in _lanes(nodes):
        median_s = _MEDIAN_S if len(threads) == THREADS else _SHARED_MEDIAN_S
        began = start - chance.randrange(_LONGEST_S, 2 * _LONGEST_S)
        while began < end:
            ended = began + min(_LONGEST_S, 20 + round(chance.lognormvariate(math.log(median_s), _SPREAD)))
            if ended > start:
                found.append(Booking(began, ended, lane, threads))
            began = ended + 2 + round(chance.expovariate(1 / _MEAN_PAUSE_S))
    found.sort(key=lambda booking: booking.start)
    return [booking._replace(id=1000 + place) for place, booking in enumerate(found)]


def _lanes(nodes: int) -> Iterator[tuple[range, range]]:
    """Sets of nodes and threads, on each of which one job follows another."""
    first = 0
    for width, share in _NODE_SHARES.items():
        for _ in range(int(share * nodes / width)):
            yield range(first, first + width), range(THREADS)
            first += width
    for node in range(first, nodes):
        size = THREADS // _SLOTS if node >= nodes * (1 - _SHARED_NODES) else THREADS
        for thread in range(0, THREADS, size):
            yield range(node, node + 1), range(thread, thread + size)
