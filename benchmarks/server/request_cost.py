"""The server's CPU time for each request of a simulated cluster, in a few seconds."""

import argparse
import asyncio
import shlex
import tempfile
import time
from pathlib import Path

from benchmarks.load.as_lines import line_bodies
from benchmarks.load.cluster import Cluster, ticks_before
from benchmarks.load.processes import cpu_s, own_cpu_s
from benchmarks.load.sender import Post, Sender, agent_posts
from benchmarks.load.server import Server


async def measure(server: Server, posts: list[list[Post]], as_lines: bool, rate: float | None) -> None:
    sender = Sender(server.lines if as_lines else server.frames)
    for title, part in (("First tick", slice(1)), ("Later ticks", slice(1, None))):
        before = own_cpu_s(server.pid), cpu_s(server.pid), time.process_time()
        await sender.post_ticks([of_node[part] for of_node in posts], rate)
        after = own_cpu_s(server.pid), cpu_s(server.pid), time.process_time()
        count = len(posts) * len(posts[0][part])
        main, whole, own = (1e6 * (end - start) / count for start, end in zip(before, after, strict=True))
        print(f"{title}: {main:.0f} µs of CPU a request, {whole:.0f} with its children. Sender: {own:.0f}")
    sender.close()
    print(f"{sender.tally.connections} connections, {sender.tally.refusals} answers of 429 or 503")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=200)
    parser.add_argument("--ticks", type=int, default=20)
    parser.add_argument("--lines", action="store_true", help="send line protocol, and not frames")
    parser.add_argument("--rate", type=float, help="requests a second; else all nodes post at once")
    parser.add_argument("--wrapper", default="", help="goes before the server's command, as a profiler")
    options = parser.parse_args()
    cluster = Cluster(options.nodes, ticks_before(time.time(), options.ticks))
    posts = [
        list(map(Post, line_bodies(cluster, node)) if options.lines else agent_posts(cluster.batches(node)))
        for node in cluster.nodes
    ]
    wrapper = tuple(shlex.split(options.wrapper))
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder), wrapper) as server:
        asyncio.run(measure(server, posts, options.lines, options.rate))


if __name__ == "__main__":
    main()
