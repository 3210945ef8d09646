"""A store as it would be after a day, as far as the next few minutes of a cluster can tell.

A whole day of 10,000 nodes is 29,000 million samples. So only those are made that these minutes read: of the
jobs that end or are looked at, and of the hours that are due for compaction.
"""

import math
import time
from collections import defaultdict
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from benchmarks.load.cluster import INTERVAL_S, Cluster, joined, ticks_before
from benchmarks.load.schedule import Booking, busy_schedule
from benchmarks.load.sender import Post, agent_posts
from benchmarks.targets.rows import progress
from jobgauge.analysis.limits import Limits
from jobgauge.model.batch import Batch
from jobgauge.server.background.housekeeping import finished_before_ms
from jobgauge.server.background.summarise import summarise_some
from jobgauge.server.runs.prepared import LARGE_VALUES
from jobgauge.store.samples.compaction import compact
from jobgauge.store.store import Store

_HOUR_S = 3600
_WATCHED_AGE_S, _WATCHED_NODES = 4 * _HOUR_S, 32
_SERIES, _WEIGHT_OF_NODE = 1000, 140_000  # as `is_large` counts a simulated node
_NODES_PER_COMMIT = 100


class Minutes(NamedTuple):
    """What is to happen next."""

    cluster: Cluster
    posts: list[list[Post]]  # of each node, for each tick
    ending: list[Booking]
    watched: list[Booking]  # running jobs whose pages are opened

    @property
    def start(self) -> int:
        return self.cluster.ticks[0] - INTERVAL_S


def prepare(store: Store, nodes: int, count: int, is_worst_moment: bool) -> Minutes:
    """At the worst moment a whole hour is due for compaction, and the largest watched job ends.

    Otherwise as much is due as these ticks bring.
    """
    ticks = ticks_before(time.time(), count)
    start = ticks[0] - INTERVAL_S
    bookings = busy_schedule(nodes, start, ticks[-1])
    watched = _to_watch([one for one in bookings if one.start < start and one.end > ticks[-1]], start)
    if is_worst_moment:
        largest = max(watched, key=lambda booking: _node_hours([booking], start))
        for listed in (bookings, watched):
            listed[listed.index(largest)] = largest._replace(end=start + 1)
    cluster = Cluster(nodes, ticks, bookings)
    running = [booking for booking in bookings if booking.start < start]
    ending = [booking for booking in running if booking.end <= ticks[-1]]
    progress(
        f"storing the past of {len(watched)} jobs to look at ({_node_hours(watched, start):.0f} node-hours), "
        f"and of {len(ending)} that will end ({_node_hours(ending, start):.0f})"
    )
    with_past = _store_past(store, nodes, sorted({*ending, *watched}, key=attrgetter("id")), start)
    compact(store.database, finished_before_ms(time.time()))
    store.runs.record([booking.as_job(start) for booking in watched])
    summarise_some(store, Limits())
    due = nodes if is_worst_moment else math.ceil(nodes * count * INTERVAL_S / _HOUR_S)
    due_nodes = [node for node in cluster.nodes if node not in with_past][-due:]
    progress(f"storing an hour of raw frames for {len(due_nodes)} nodes")
    _store_last_hour(store, nodes, due_nodes)
    progress(f"making {count} ticks of {nodes:,} nodes, with {len(running):,} running jobs")
    store.runs.record([booking.as_job(start) for booking in running if booking not in watched])
    return Minutes(cluster, _posts(store, cluster), ending, watched)


def _node_hours(bookings: list[Booking], now: int) -> float:
    return sum(len(booking.nodes) * (now - booking.start) for booking in bookings) / _HOUR_S


def _to_watch(bookings: list[Booking], now: int) -> list[Booking]:
    """One of each size, and the largest that is too small to be prepared, whose page costs most."""

    def weight(booking: Booking) -> float:
        return len(booking.nodes) * (_SERIES * (now - booking.start) / INTERVAL_S + _WEIGHT_OF_NODE)

    by_size = {
        (len(booking.nodes), len(booking.threads)): booking
        for booking in sorted(bookings, key=lambda booking: -abs(now - booking.start - _WATCHED_AGE_S))
        if len(booking.nodes) <= _WATCHED_NODES
    }
    costliest = max((booking for booking in bookings if weight(booking) < LARGE_VALUES), key=weight)
    return list(dict.fromkeys((*by_size.values(), costliest)))


def _store_past(store: Store, nodes: int, bookings: list[Booking], until: int) -> set[int]:
    """Up to the tick before `until`. Gives the nodes."""
    since: dict[int, int] = defaultdict(lambda: until)
    for booking in bookings:
        for node in booking.nodes:
            since[node] = min(since[node], booking.start // INTERVAL_S * INTERVAL_S)
    past = Cluster(nodes, range(until, until + 1), bookings)
    for node, first in since.items():
        _add(store, [joined(list(past.batches(node, range(first, until, INTERVAL_S))))])
    return set(since)


def _store_last_hour(store: Store, nodes: int, some: list[int]) -> None:
    end = finished_before_ms(time.time()) // 1000
    hour = Cluster(nodes, range(end - _HOUR_S, end, INTERVAL_S))
    for node in some:
        _add(store, [joined(list(hour.batches(node)))])


def _posts(store: Store, cluster: Cluster) -> list[list[Post]]:
    """The tick before them is stored, so that the server knows each node and its layout."""
    ticks = range(cluster.ticks[0] - INTERVAL_S, cluster.ticks[-1] + 1, INTERVAL_S)
    posts, left = [], iter(cluster.nodes)
    while some := [list(cluster.batches(node, ticks)) for node in islice(left, _NODES_PER_COMMIT)]:
        _add(store, [batches[0] for batches in some])
        for first, *rest in some:
            posts.append(list(agent_posts(rest, (layout.id for layout in first.layouts))))
    return posts


def _add(store: Store, batches: list[Batch]) -> None:
    for refusal in filter(None, store.add_samples([batch._replace(is_bound=True) for batch in batches])):
        raise refusal
