"""One metric of one node over time, and all such series of a job."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from jobgauge.model.catalogue import NO_METRICS, SCOPES
from jobgauge.model.topology import Topology

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Times: TypeAlias = "NDArray[np.int64]"
Values: TypeAlias = "NDArray[np.float32]"
Span: TypeAlias = tuple[int, int]  # its first and its last millisecond


class BlockKey(NamedTuple):
    node: str
    metric: str
    scope: str = "node"
    device: str = ""


@dataclass(frozen=True, eq=False)
class Block:
    key: BlockKey
    ids: tuple[str, ...]  # of the scope, one per row
    times_ms: Times  # ascending, without repeats, each with a known value
    values: Values  # [id, time]; NaN is unknown

    def during(self, span_ms: Span) -> "Block":
        """A copy, so that the rest can be freed. It may be empty."""
        kept = slice(self.times_ms.searchsorted(span_ms[0]), self.times_ms.searchsorted(span_ms[1], "right"))
        return Block(self.key, self.ids, self.times_ms[kept], self.values[:, kept].copy())


@dataclass(frozen=True)
class JobSeries:
    blocks: tuple[Block, ...] = ()
    topologies: dict[str, Topology] = field(default_factory=dict)  # by node
    # By node and metric: `collector` or `prometheus`. What is not listed is the agent's, or an archive's.
    sources: dict[tuple[str, str], str] = field(default_factory=dict)

    def of(self, metric: str) -> list[Block]:
        """Where a metric was measured both for the whole node and in parts, the whole."""
        coarsest: dict[tuple[str, str], Block] = {}
        for block in self.at_any_scope(metric):
            place = block.key.node, block.key.device
            if SCOPES.index(block.key.scope) < SCOPES.index(coarsest.setdefault(place, block).key.scope):
                coarsest[place] = block
        return list(coarsest.values())

    def part(self, metrics: Collection[str], span_ms: Span | None) -> "JobSeries":
        blocks = (block for metric in metrics for block in self.at_any_scope(metric))
        cut = (block.during(span_ms) if span_ms else block for block in blocks)
        return JobSeries(tuple(block for block in cut if len(block.times_ms)), self.topologies, self.sources)

    def of_nodes(self, nodes: Collection[str]) -> "JobSeries":
        blocks = tuple(block for node in nodes for block in self._by_node.get(node, ()))
        places = (block.key[:2] for block in blocks)
        return JobSeries(
            blocks,
            {node: self.topologies[node] for node in nodes if node in self.topologies},
            {place: self.sources[place] for place in places if place in self.sources},
        )

    @property
    def nodes(self) -> list[str]:
        return list({**self._by_node, **self.topologies})

    def at_any_scope(self, metric: str) -> list[Block]:
        return list(self._by_metric.get(metric, ()))

    def by_node(self, metric: str) -> dict[str, list[Block]]:
        return self._by_place.get(metric, {})

    @property
    def metrics(self) -> list[str]:
        return [name for name in self._by_metric if name not in NO_METRICS]

    @property
    def measured(self) -> list[Block]:
        """Without the reasons for what is missing, and the names of programs."""
        return [block for block in self.blocks if block.key.metric not in NO_METRICS]

    @cached_property
    def _by_metric(self) -> dict[str, list[Block]]:
        index: dict[str, list[Block]] = {}
        for block in self.blocks:
            index.setdefault(block.key.metric, []).append(block)
        return index

    @cached_property
    def _by_node(self) -> dict[str, list[Block]]:
        index: dict[str, list[Block]] = {}
        for block in self.blocks:
            index.setdefault(block.key.node, []).append(block)
        return index

    @cached_property
    def _by_place(self) -> dict[str, dict[str, list[Block]]]:
        index: dict[str, dict[str, list[Block]]] = {}
        for block in self.blocks:
            index.setdefault(block.key.metric, {}).setdefault(block.key.node, []).append(block)
        return index


def typical_step_ms(times_ms: Times) -> int:
    """The sampling interval, or 0 for a single sample."""
    steps = times_ms[1:] - times_ms[:-1]
    steps.sort()
    # The upper median: a job's last sample comes early, and the mean of two steps is no interval at all.
    return int(steps[len(steps) // 2]) if len(steps) else 0
