"""What each kind of background work costs, on the simulated cluster.

Run it as `python -m benchmarks background [--nodes N] [--hours H]`.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.load.cluster import INTERVAL_S, Cluster, joined, ticks_before
from jobgauge.analysis.limits import Limits
from jobgauge.server.background.summarise import summarise_some
from jobgauge.server.dashboards.glancing import glance_at_running
from jobgauge.store.daily.counting import count_due_days
from jobgauge.store.store import Store


@contextmanager
def costed(what: str, **amounts: float) -> Iterator[None]:
    began = time.process_time()
    yield
    spent_s = time.process_time() - began
    each = (f"{1000 * spent_s / n:.2f} ms for each of {n:,.0f} {unit}" for unit, n in amounts.items() if n)
    print(f"{what}: {spent_s:.2f} s of CPU, or {', or '.join(each)}", flush=True)


def measure(store: Store, nodes: int, hours: float) -> None:
    now = int(time.time())
    cluster = Cluster(nodes, ticks_before(now, round(hours * 3600 / INTERVAL_S)))
    for node in cluster.nodes:
        store.add_samples([joined(list(cluster.batches(node)))])
    running = [job for job in cluster.jobs(now) if job.is_active]
    ended = [job for job in cluster.jobs(now) if not job.is_active]
    store.runs.record(running)
    with costed("Glances", jobs=len(running), nodes=nodes):
        list(glance_at_running(store, Limits()))
    for what, jobs in (("Summaries of running jobs", running), ("Summaries and archives", ended)):
        store.runs.record(jobs)
        node_hours = sum((job.nodes or 0) * (job.elapsed_s or 0) for job in jobs) / 3600
        with costed(what, jobs=len(jobs), node_hours=node_hours):
            while summarise_some(store, Limits()):
                pass
    later = [job for job in cluster.jobs(now + 1) if job.is_active]
    with costed("Storing a poll", jobs=len(later)):
        store.runs.record(later)
    with costed("Daily totals", jobs=len(running) + len(ended)):
        list(count_due_days(store.database))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100)
    parser.add_argument("--hours", type=float, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder))) as store:
        measure(store, options.nodes, options.hours)


if __name__ == "__main__":
    main()
