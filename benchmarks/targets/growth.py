"""How the server's CPU time grows with ten times the nodes, the jobs, and a job's run time."""

import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.load.cluster import Cluster, joined, ticks_of_past_hours
from benchmarks.load.processes import cpu_s, wait_until_idle
from benchmarks.load.schedule import Booking
from benchmarks.load.sender import agent_posts, send
from benchmarks.load.server import Server
from benchmarks.targets.loading import one_job
from benchmarks.targets.rows import Bench, Row, progress
from jobgauge.model.batch import Batch

_MOST = 12
_LISTS = ("/jobs", "/jobs?sort=-wasted_cpu_hours", "/api/v1/top")


def measure_growth(bench: Bench) -> list[Row]:
    kinds: dict[str, tuple[int, Callable[[Server, int], float]]] = {
        "nodes": (bench.scaled(12), lambda server, nodes: _cost_of_job(server, one_job(nodes, 60))),
        "jobs": (bench.scaled(500, 10), _cost_of_jobs),
        "ticks": (bench.scaled(288, 4), lambda server, ticks: _cost_of_job(server, one_job(4, ticks), 24)),
    }
    ratios, notes = [], []
    for kind, (size, cost_of) in kinds.items():
        progress(f"{size:,} and {10 * size:,} {kind}")
        small_s, large_s = (
            _on_new_server(bench.scratch / f"{n}-{kind}", cost_of, n) for n in (size, 10 * size)
        )
        ratios.append(large_s / small_s)
        notes.append(f"{size:,} and {10 * size:,} {kind}: {small_s:.2f} and {large_s:.2f} s of CPU")
    figure = "{:.1f}, {:.1f} and {:.1f} times".format(*ratios)
    measure = "Ten times the nodes, jobs or run time"
    return [Row(measure, figure, f"at most {_MOST} times the cost", max(ratios) <= _MOST, tuple(notes))]


def _on_new_server(data: Path, cost_of: Callable[[Server, int], float], size: int) -> float:
    """A small job goes first, as what a server does only once would flatter the ratio."""
    with Server(data) as server:
        ticks = range(ticks_of_past_hours(1)[0] - 2 * 86400, 2**40, 30)[:10]
        _cost_of_job(server, Cluster(1, ticks, [Booking(ticks[0] - 30, ticks[-1], range(1), id=1)]))
        wait_until_idle(server.pid)
        return cost_of(server, size)


def _cost_of_job(server: Server, cluster: Cluster, ticks_per_request: int = 1) -> float:
    """From its samples to its page. Each request waits for a commit, so a long job's ticks go in bundles."""
    posts = [
        list(agent_posts(_bundled(list(cluster.batches(node)), ticks_per_request))) for node in cluster.nodes
    ]
    began = cpu_s(server.pid)
    send(server.frames, posts)
    compacting_s = server.compact()
    server.report(cluster.jobs(cluster.ticks[-1]))
    server.wait_for_archives()
    for path in (f"/jobs/{cluster.bookings[0].id}", *_LISTS):
        server.get(path)
    return cpu_s(server.pid) - began + compacting_s


def _bundled(batches: list[Batch], size: int) -> list[Batch]:
    return [joined(batches[first : first + size]) for first in range(0, len(batches), size)]


def _cost_of_jobs(server: Server, count: int) -> float:
    """From the follower's reports to lists. They have no samples, whose cost the other two kinds show."""
    now = int(time.time())
    ends = (now - 86400 * place // count for place in range(count))
    jobs = [Booking(end - 600, end, range(1, 2), id=job).as_job(now) for job, end in enumerate(ends, 1000)]
    began = cpu_s(server.pid)
    server.report(jobs)
    server.wait_for_archives()
    for path in _LISTS:
        server.get(path)
    return cpu_s(server.pid) - began
