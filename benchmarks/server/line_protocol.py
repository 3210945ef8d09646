"""Samples stored per CPU-second from the same lines, by the server and by victoria-metrics.

python -m benchmarks lines [--nodes 100] [--ticks 120] [--rate REQUESTS_PER_SECOND]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.load.as_lines import collected, line_bodies
from benchmarks.load.cluster import INTERVAL_S, Cluster, ticks_before
from benchmarks.load.processes import cpu_s, wait_until_idle
from benchmarks.load.schedule import CLUSTER, node_name
from benchmarks.load.sender import Post, Route, send
from benchmarks.load.server import Server
from benchmarks.peer.victoria import Victoria
from benchmarks.timing import print_load
from jobgauge.store.samples.collected import read_sent
from jobgauge.store.samples.compaction import compact
from jobgauge.store.store import Store

_HOUR_S = 3600


class Cost(NamedTuple):
    taking_s: float
    compacting_s: float

    @property
    def total_s(self) -> float:
        return self.taking_s + self.compacting_s


class Comparison(NamedTuple):
    samples: int
    ours: Cost
    peers: Cost

    @property
    def ratio(self) -> float:
        return self.peers.total_s / self.ours.total_s


def compare(nodes: int, ticks: int, rate: float | None = None) -> Comparison:
    """One more tick comes first and is not counted, as each side then learns the series."""
    cluster = Cluster(nodes, ticks_before(time.time() // _HOUR_S * _HOUR_S - INTERVAL_S, ticks + 1))
    per_tick = sum(len(collected(cluster, node).keys) for node in cluster.nodes)
    with tempfile.TemporaryDirectory() as folder:
        ours, kept = _ours(cluster, rate, Path(folder, "ours"))
        peers, kept_by_peer = _peers(cluster, rate, Path(folder, "peer"))
    if not kept == kept_by_peer == per_tick * (ticks + 1):
        raise RuntimeError(f"of {per_tick * (ticks + 1)} samples we kept {kept}, and the peer {kept_by_peer}")
    return Comparison(per_tick * ticks, ours, peers)


def _ours(cluster: Cluster, rate: float | None, data: Path) -> tuple[Cost, int]:
    with Server(data) as server:
        server.report(cluster.jobs(cluster.ticks[0]))
        settle = partial(wait_until_idle, server.pid)
        taking_s = _cost_of_sending(cluster, rate, server.lines, server.pid, settle)
    span_ms = cluster.ticks[0] * 1000, cluster.ticks[-1] * 1000
    with closing(Store(data)) as store:
        began = time.process_time()
        compact(store.database, span_ms[1] + 1)
        compacting_s = time.process_time() - began
        with store.database.read() as connection:
            found = read_sent(connection, CLUSTER, [*map(node_name, cluster.nodes)], span_ms)
            kept = sum(np.isfinite(sent.values).sum() for node in found for sent in node.by_name.values())
    return Cost(taking_s, compacting_s), int(kept)


def _peers(cluster: Cluster, rate: float | None, data: Path) -> tuple[Cost, int]:
    with Victoria(data) as peer:
        taking_s = _cost_of_sending(
            cluster, rate, Route(peer.port, "/write?precision=s"), peer.pid, peer.settle
        )
        began = cpu_s(peer.pid)
        peer.settle()
        return Cost(taking_s, cpu_s(peer.pid) - began), int(peer.gauge("vm_rows", 'type="storage/'))


def _cost_of_sending(
    cluster: Cluster, rate: float | None, route: Route, pid: int, settle: Callable[[], None]
) -> float:
    posts = [map(Post, line_bodies(cluster, node)) for node in cluster.nodes]
    send(route, [[next(own)] for own in posts], rate)
    settle()
    began = cpu_s(pid)
    send(route, posts, rate)
    return cpu_s(pid) - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100)
    parser.add_argument("--ticks", type=int, default=_HOUR_S // INTERVAL_S)
    parser.add_argument("--rate", type=float, help="without it, all nodes post each tick at once")
    found = compare(**vars(parser.parse_args()))
    for name, cost in (("jobgauge", found.ours), ("victoria-metrics", found.peers)):
        print(
            f"{name}: {found.samples / cost.total_s / 1e6:.2f} million samples per CPU-second "
            f"({cost.taking_s:.2f} s while they came, and {cost.compacting_s:.2f} s to compact afterwards)"
        )
    print(f"Ratio: {found.ratio:.2f}")
    print_load()


if __name__ == "__main__":
    main()
