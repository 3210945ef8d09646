"""All nodes by one metric, and what is wrong with their measuring."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby

from jobgauge.analysis.usage.metrics import in_catalogue_order
from jobgauge.model.catalogue import metric_named
from jobgauge.series.latest import Fault
from jobgauge.server.nodes.statuses import Health, NodeStatus, read_statuses
from jobgauge.store.store import Store

USUAL_METRIC = "cpu_used"
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True)
class FailingSource:
    cause: str
    remedy: str | None
    metrics: list[str]
    nodes: int


@dataclass(frozen=True)
class NodeGrid:
    metric: str
    unit: str
    metrics: list[str]  # which some node has now
    clusters: list[str]
    counts: dict[Health, int]
    failing_sources: list[FailingSource]  # the commonest first
    nodes: list[NodeStatus]

    def by_cluster(self) -> dict[str | None, list[NodeStatus]]:
        return {cluster: list(own) for cluster, own in groupby(self.nodes, lambda node: node.cluster)}

    def having(self, cause: str) -> list[NodeStatus]:
        return [node for node in self.nodes for fault in node.faults if fault.cause == cause]


def node_grid(
    store: Store, metric: str | None, cluster: str | None, search: str, health: Health | None
) -> NodeGrid:
    """`search` is a part of a name. Without a metric, the use of CPUs, or else the first that there is."""
    with store.database.read() as connection:
        nodes, found = read_statuses(connection, metric or USUAL_METRIC)
        metrics = in_catalogue_order(list(found))
        if not metric and metrics and USUAL_METRIC not in found:
            metric = metrics[0]
            nodes, _ = read_statuses(connection, metric)
    clusters = sorted({node.cluster for node in nodes if node.cluster})
    nodes = [
        node
        for node in nodes
        if (not cluster or node.cluster == cluster)
        and search.lower() in node.name.lower()
        and health in (None, node.health)
    ]
    nodes.sort(key=lambda node: (node.cluster or "", _in_order(node.name)))
    metric = metric or USUAL_METRIC
    counts = dict(Counter(node.health for node in nodes))
    return NodeGrid(metric, metric_named(metric).unit, metrics, clusters, counts, _failing(nodes), nodes)


def _in_order(name: str) -> str:
    """Puts node9 before node10."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(12), name)


def _failing(nodes: list[NodeStatus]) -> list[FailingSource]:
    by_cause: dict[str, list[Fault]] = defaultdict(list)
    for node in nodes:
        for fault in node.faults:
            by_cause[fault.cause].append(fault)
    failing = (
        FailingSource(
            cause,
            next((fault.remedy for fault in faults if fault.remedy), None),
            in_catalogue_order(list({name for fault in set(faults) for name in fault.metrics})),
            len(faults),
        )
        for cause, faults in by_cause.items()
    )
    return sorted(failing, key=lambda source: (-source.nodes, source.cause))
