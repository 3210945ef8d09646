"""Sends a simulated cluster's batches to the peer, and finds the route on which they cost it least."""

import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks.load.as_lines import as_decimals
from benchmarks.load.cluster import INTERVAL_S, Cluster, ticks_of_past_hours
from benchmarks.load.processes import cpu_s
from benchmarks.load.sender import Post, Route, send
from benchmarks.peer.imports import ROUTES, ImportRoute
from benchmarks.peer.labels import labels_of
from benchmarks.peer.victoria import Victoria

# Made ahead, since a slow sender makes the peer write more files. All would take gigabytes.
_TICKS_AT_ONCE = 60


def peer_posts(cluster: Cluster, node: int, route: ImportRoute) -> Iterator[Post]:
    """One for each of `cluster.batches`."""
    frames = b""
    for stretch in cluster.stretches(node):
        encode = route.encoder_for([(key.metric, labels_of(key, node)) for key in stretch.layout.keys])
        for time, row in zip(stretch.times.tolist(), as_decimals(stretch), strict=True):
            frames += encode(1000 * time, row)
            if time % INTERVAL_S == 0:
                yield Post(route.wrap(frames))
                frames = b""


def feed(peer: Victoria, cluster: Cluster, route: ImportRoute) -> float:
    """Gives the peer's CPU seconds for all ticks but the first, in which it indexes every series."""
    posts = [peer_posts(cluster, node, route) for node in cluster.nodes]

    def send_ticks(count: int) -> None:
        send(Route(peer.port, route.path), [list(islice(of_node, count)) for of_node in posts])

    send_ticks(1)
    peer.settle()
    before = cpu_s(peer.pid)
    for _ in cluster.ticks[1::_TICKS_AT_ONCE]:
        send_ticks(_TICKS_AT_ONCE)
    peer.settle()
    spent_s = cpu_s(peer.pid) - before
    sent = sum(stretch.values.size for node in cluster.nodes for stretch in cluster.stretches(node))
    if (held := peer.count_samples(sent)) != sent:  # it accepts what it cannot read
        raise RuntimeError(f"the peer holds {held:,.0f} of the {sent:,} samples sent to {route.path}")
    return spent_s


def costs_by_route(nodes: int, ticks: int) -> dict[str, float]:
    """In CPU seconds, the cheapest first."""
    cluster, costs = Cluster(nodes, ticks_of_past_hours(ticks)), {}
    for name, route in ROUTES.items():
        with tempfile.TemporaryDirectory() as folder, Victoria(Path(folder), *route.options) as peer:
            costs[name] = feed(peer, cluster, route)
    return dict(sorted(costs.items(), key=lambda item: item[1]))
