"""How long a job's page takes while many agents empty their spools at once, against a quiet server."""

import argparse
import asyncio
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from sqlalchemy import func, select

from benchmarks.load.cluster import Cluster, joined, ticks_before
from benchmarks.load.processes import cpu_s, peak_bytes
from benchmarks.load.schedule import node_name
from benchmarks.load.sender import Post, Sender
from benchmarks.load.server import Server
from jobgauge.model.batch import Batch, encode_batch
from jobgauge.server.background.housekeeping import finished_before_ms
from jobgauge.store.schema.sample_tables import frames, nodes

_JOB_NODES, _JOB_TICKS = 8, 60
_QUIET_PAGES, _BETWEEN_PAGES_S = 20, 0.2


def running_job(server: Server) -> int:
    """Stores a small cluster, and gives its largest job that still runs."""
    now = int(time.time())
    cluster = Cluster(_JOB_NODES, ticks_before(now, _JOB_TICKS))
    running = [booking for booking in cluster.bookings if booking.start < now < booking.end]
    with closing(server.open_store()) as store:
        store.add_samples([joined(list(cluster.batches(node))) for node in cluster.nodes])
        store.runs.record([booking.as_job(now) for booking in running])
    return max(running, key=lambda booking: len(booking.nodes) * (now - booking.start)).id


def check_stored(server: Server, spool: Batch, agents: int) -> None:
    """The frames that compaction cannot have taken yet."""
    since_ms = finished_before_ms(time.time())
    query = select(func.count()).select_from(frames.join(nodes, nodes.c.id == frames.c.node_id))
    query = query.where(frames.c.time_ms >= since_ms, nodes.c.name >= node_name(_JOB_NODES))
    with closing(server.open_store()) as store, store.database.read() as connection:
        stored = connection.execute(query).scalar_one()
    if stored != (sent := agents * sum(frame.time_ms >= since_ms for frame in spool.frames)):
        raise RuntimeError(f"{stored:,} of {sent:,} frames are there")


def open_pages(server: Server, job: int, is_enough: Callable[[int], bool]) -> list[float]:
    """The seconds that each took."""
    spent_s: list[float] = []
    while not (spent_s and is_enough(len(spent_s))):
        began = time.perf_counter()
        if b"flops_any" not in server.get(f"/jobs/{job}"):
            raise RuntimeError(f"the page of job {job} has no charts")
        spent_s.append(time.perf_counter() - began)
        time.sleep(_BETWEEN_PAGES_S)
    return spent_s


async def drain(server: Server, job: int, spool: Batch, agents: int) -> tuple[list[float], int]:
    """The pages' seconds meanwhile, and the number of refusals."""
    posts = [Post(encode_batch(spool._replace(node=node_name(_JOB_NODES + n)))) for n in range(agents)]
    with closing(Sender(server.frames)) as sender:
        sending = asyncio.create_task(sender.post_ticks([[post] for post in posts]))
        pages_s = await asyncio.to_thread(open_pages, server, job, lambda _: sending.done())
        await sending
    return pages_s, sender.tally.refusals


def measure(server: Server, agents: int, ticks: int) -> None:
    job = running_job(server)
    spool = joined(list(Cluster(1, ticks_before(time.time(), ticks), []).batches(0)))
    with server:
        quiet_s = open_pages(server, job, lambda pages: pages > _QUIET_PAGES)[1:]
        print(f"Sending {ticks} frames from each of {agents:,} agents", flush=True)
        began, began_cpu_s = time.monotonic(), cpu_s(server.pid)
        busy_s, refusals = asyncio.run(drain(server, job, spool, agents))
        print(
            f"Took {time.monotonic() - began:.0f} s and {cpu_s(server.pid) - began_cpu_s:.0f} s of CPU, with "
            f"{refusals:,} answers of 429 or 503, in {peak_bytes(server.pid) / 1e6:.0f} MB"
        )
    check_stored(server, spool, agents)
    for title, spent_s in (("quiet", quiet_s), ("meanwhile", busy_s)):
        median_s = statistics.median(spent_s)
        print(f"{len(spent_s)} pages, {title}: median {median_s:.2f} s, slowest {max(spent_s):.2f} s")
    print(f"The median is {statistics.median(busy_s) / statistics.median(quiet_s):.1f} times the quiet one")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=1000)
    parser.add_argument("--ticks", type=int, default=120, help="frames in each spool")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure(Server(Path(folder)), options.agents, options.ticks)


if __name__ == "__main__":
    main()
