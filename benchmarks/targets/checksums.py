"""Whether a store holds every sample that was sent, with its value and time, and no other."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from benchmarks.load.cluster import Cluster
from benchmarks.load.schedule import node_name
from benchmarks.peer.native import parse_name, read_export
from benchmarks.peer.victoria import Victoria
from jobgauge.store.samples.chunks import read_pieces
from jobgauge.store.samples.reading import AGENTS
from jobgauge.store.store import Store

# A node, a metric, times in milliseconds, and values whose last axis is the time.
Samples = tuple[str, str, NDArray[np.int64], NDArray[Any]]
_ALL_TIME_MS = (0, 2**43)


def checksums(samples: Iterable[Samples]) -> dict[tuple[str, str], tuple[int, int]]:
    """For each node and metric, the number of samples and a sum that does not depend on their order."""
    counts: Counter[tuple[str, str]] = Counter()
    sums: Counter[tuple[str, str]] = Counter()
    for node, metric, times_ms, values in samples:
        is_known = np.isfinite(values)
        bits = (values.astype(np.float32) + 0).view(np.uint32).astype(np.int64)  # adding makes -0 plain
        counts[node, metric] += int(is_known.sum())
        sums[node, metric] += int(((bits + 1) * times_ms).sum(where=is_known))
    return {key: (count, sums[key] % 2**64) for key, count in counts.items()}


def sent_by(cluster: Cluster) -> Iterator[Samples]:
    for node in cluster.nodes:
        for layout, times, values in cluster.stretches(node):
            metrics = np.array([key.metric for key in layout.keys])
            for metric in set(metrics.tolist()):
                yield node_name(node), metric, 1000 * times, values[:, metrics == metric].T


def held_by_store(store: Store) -> Iterator[Samples]:
    with store.database.read() as connection:
        names = {node.id: node.name for node in connection.execute(select(AGENTS.nodes))}
        for node_id, pieces in read_pieces(connection, AGENTS, list(names), _ALL_TIME_MS):
            yield from ((names[node_id], one.label[0], one.times_ms, one.values) for one in pieces)


def held_by_peer(peer: Victoria, cluster: Cluster) -> Iterator[Samples]:
    for node in map(node_name, cluster.nodes):
        for block in read_export(peer.get("/api/v1/export/native", {"match[]": f'{{hostname="{node}"}}'})):
            yield node, parse_name(block.name)[0], block.times_ms, block.values
