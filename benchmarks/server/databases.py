"""CPU time for each request of a simulated cluster: on SQLite, on PostgreSQL, and on three shards."""

import argparse
import asyncio
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.load.cluster import Cluster, ticks_before
from benchmarks.load.processes import cpu_s
from benchmarks.load.sender import Post, Sender, agent_posts
from benchmarks.load.server import Server
from tests.support.postgresql import Postgresql
from tests.support.shards import Shards

_AS_INSTALLED = {"shared_buffers": "128MB"}


def databases() -> Iterator[tuple[str, str, list[int]]]:
    """Each one's title, URL and server processes. All commit with fsync."""
    yield "SQLite", "", []
    with Postgresql(fsync="on", **_AS_INSTALLED) as main:
        yield "PostgreSQL", main.new_database(), main.pids()[:1]
    with Postgresql(fsync="on", **_AS_INSTALLED) as main, Shards(**_AS_INSTALLED) as shards:
        yield "Three shards", shards.new_database(main), [one.pids()[0] for one in (main, *shards.servers)]


async def costs_s(server: Server, others: list[int], posts: list[list[Post]], rate: float) -> list[float]:
    """Of the server and of the others. The first tick, which brings nodes and layouts, does not count."""
    sender = Sender(server.frames)

    def used_s() -> tuple[float, float]:
        return cpu_s(server.pid), sum(map(cpu_s, others))

    await sender.post_ticks([of_node[:1] for of_node in posts], rate)
    await asyncio.to_thread(_until_idle, server.pid)
    before = used_s()
    await sender.post_ticks([of_node[1:] for of_node in posts], rate)
    after = used_s()
    sender.close()
    return [end - start for start, end in zip(before, after, strict=True)]


def _until_idle(pid: int) -> None:
    """The server's worker takes a while to start."""
    last_s = -1.0
    while (now_s := cpu_s(pid)) > last_s + 0.05:
        last_s = now_s
        time.sleep(2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=300)
    parser.add_argument("--ticks", type=int, default=16)
    parser.add_argument("--rate", type=float, default=333, help="requests a second; 333 are 10,000 nodes")
    options = parser.parse_args()
    cluster = Cluster(options.nodes, ticks_before(time.time(), options.ticks))
    posts = [list(agent_posts(cluster.batches(node))) for node in cluster.nodes]
    count, totals = options.nodes * (options.ticks - 1), []
    print(f"{'µs of CPU a request':20} {'jobgauge':>9} {'PostgreSQL':>11} {'Against SQLite':>15}")
    for title, url, pids in databases():
        settings = {"JOBGAUGE_DATABASE": url} if url else {}
        with tempfile.TemporaryDirectory() as folder, Server(Path(folder), (), **settings) as server:
            own, others = (1e6 * s / count for s in asyncio.run(costs_s(server, pids, posts, options.rate)))
        totals.append(own + others)
        print(f"{title:20} {own:9.0f} {others:11.0f} {totals[-1] / totals[0]:15.1f}", flush=True)


if __name__ == "__main__":
    main()
