"""Samples stored per CPU-second from the same lines, by the server and by victoria-metrics.

python -m benchmarks lines [--nodes 100] [--ticks 120] [--rate REQUESTS_PER_SECOND]
"""

import argparse
import tempfile
import time
from contextlib import closing
from itertools import islice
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

_HOUR_S = 3600
_TICKS_PER_TURN = 20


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
    sent = per_tick * (ticks + 1)
    with tempfile.TemporaryDirectory() as folder, Victoria(Path(folder, "peer")) as peer:
        with Server(Path(folder, "ours")) as server:
            server.report(cluster.jobs(cluster.ticks[0]))
            ours_s, peers_s = _costs_of_sending(cluster, rate, server, peer)
        began = cpu_s(peer.pid)
        peer.settle()
        peers, kept_by_peer = Cost(peers_s, cpu_s(peer.pid) - began), peer.count_samples(sent)
        compacting_s, kept = _compact_and_count(cluster, server)
    if not kept == kept_by_peer == sent:
        raise RuntimeError(f"of {sent} samples we kept {kept}, and the peer {kept_by_peer}")
    return Comparison(per_tick * ticks, Cost(ours_s, compacting_s), peers)


def _costs_of_sending(
    cluster: Cluster, rate: float | None, server: Server, peer: Victoria
) -> tuple[float, float]:
    """The two take turns, since a shared machine's speed drifts. Each one's idle time counts too."""
    posts = [map(Post, line_bodies(cluster, node)) for node in cluster.nodes]

    def send_to_both(ticks: int) -> None:
        some = [list(islice(own, ticks)) for own in posts]
        send(Route(peer.port, "/write?precision=s"), some, rate)
        send(server.lines, some, rate)

    send_to_both(1)
    peer.settle()
    wait_until_idle(server.pid)  # its worker is still starting
    ours_s, peers_s = cpu_s(server.pid), cpu_s(peer.pid)
    for _ in cluster.ticks[1::_TICKS_PER_TURN]:
        send_to_both(_TICKS_PER_TURN)
    return cpu_s(server.pid) - ours_s, cpu_s(peer.pid) - peers_s


def _compact_and_count(cluster: Cluster, server: Server) -> tuple[float, int]:
    span_ms = cluster.ticks[0] * 1000, cluster.ticks[-1] * 1000
    compacting_s = server.compact()
    with closing(server.open_store()) as store, store.database.read() as connection:
        found = read_sent(connection, CLUSTER, [*map(node_name, cluster.nodes)], span_ms)
        kept = sum(np.isfinite(sent.values).sum() for node in found for sent in node.by_name.values())
    return compacting_s, int(kept)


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
