"""Each node as it is now, from its agent, its collector and the scheduler together."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from sqlalchemy import Connection

from jobgauge.model.catalogue import metric_named
from jobgauge.series.latest import Fault
from jobgauge.series.latest_collected import latest_of_each
from jobgauge.store.jobs.node_states import NodeState, read_node_states
from jobgauge.store.samples import collected_latest
from jobgauge.store.samples.latest_frames import list_latest
from jobgauge.store.samples.nodes import SILENT_AFTER_S, Node

Health = Literal["ok", "failing", "silent", "unmeasured"]
Sender = Literal["agent", "collector"]


@dataclass
class Scheduled:
    time: int
    state: str
    cpus_allocated: int | None
    memory_allocated_bytes: int | None
    gpus_allocated: int | None
    jobs_running: int | None


@dataclass
class NodeStatus:
    name: str
    cluster: str | None
    health: Health = "unmeasured"
    last_samples: dict[Sender, int] = field(default_factory=dict)
    silent: list[Sender] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    value: float | None = None
    scheduler: Scheduled | None = None


def read_statuses(
    connection: Connection, metric: str, name: str | None = None
) -> tuple[list[NodeStatus], set[str]]:
    """Of all nodes or those of one name, with the `value` of `metric`. Also the metrics that they have."""
    now = int(time.time())
    fresh_ms = (now - SILENT_AFTER_S) * 1000
    names = None if name is None else [name, _short(name)]
    of_agents = list_latest(connection, names, fresh_ms)
    of_collectors, series = collected_latest.read_latest(connection, names, fresh_ms)
    states = read_node_states(connection, name and _short(name))
    senders = [node for node, _ in (*of_agents, *of_collectors)]
    found: dict[tuple[str, str], NodeStatus] = {}
    identify = _identifier([(one.cluster, one.name) for one in senders] + [one[:2] for one in states])

    def status_of(cluster: str, node: str) -> NodeStatus:
        key = identify(cluster, node)
        return found.get(key) or found.setdefault(key, NodeStatus(key[1], key[0] or None))

    metrics = {one.metric for one in series.values() if not one.may_count}
    values = latest_of_each([ticks for _, ticks in of_collectors], series, metric)
    for place, (node, _) in enumerate(of_collectors):
        _note(status_of(node.cluster, node.name), "collector", node, values.get(place))
    for node, latest in sorted(of_agents, key=lambda one: one.node.last_sample_ms):
        status, is_fresh = status_of(node.cluster, node.name), node.last_sample_ms >= fresh_ms
        _note(status, "agent", node, latest.values.get(metric) if is_fresh else None)
        if is_fresh:
            status.faults = latest.faults
            metrics.update(latest.values)
    for state in sorted(states, key=lambda state: state.time):
        status_of(state.cluster, state.node).scheduler = _scheduled(state)
    for status in found.values():
        status.silent = [one for one, last in status.last_samples.items() if last * 1000 < fresh_ms]
        if status.last_samples:
            status.health = "silent" if status.silent else "failing" if status.faults else "ok"
    listed = [one for one in found.values() if names is None or one.name in names]
    return listed, {one for one in metrics if not metric_named(one).cumulative}


def _note(status: NodeStatus, sender: Sender, node: Node, value: float | None) -> None:
    status.last_samples[sender] = max(node.last_sample_ms // 1000, status.last_samples.get(sender, 0))
    if value is not None:
        status.value = float(f"{value:.6g}")


def _scheduled(state: NodeState) -> Scheduled:
    return Scheduled(*state[2:])


def _identifier(known: Iterable[tuple[str, str]]) -> Callable[[str, str], tuple[str, str]]:
    """One source may leave out the cluster, or the domain, that another names."""
    pairs = list(known)
    names = {name for _, name in pairs}

    def usual(name: str) -> str:
        return short if (short := _short(name)) in names else name

    clusters: dict[str, set[str]] = defaultdict(set)
    for cluster, name in pairs:
        if cluster:
            clusters[usual(name)].add(cluster)

    def identify(cluster: str, name: str) -> tuple[str, str]:
        name = usual(name)
        return cluster or (min(clusters[name]) if len(clusters[name]) == 1 else ""), name

    return identify


def _short(name: str) -> str:
    return name.partition(".")[0]
