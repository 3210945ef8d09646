"""One node's samples under ClusterCockpit's names and in its units, whoever measured them."""

from functools import cached_property

import numpy as np
from sqlalchemy import Connection

from jobgauge.clustercockpit.metrics import to_ours
from jobgauge.clustercockpit.sent_series import Units
from jobgauge.model.catalogue import SCOPES, metric_named
from jobgauge.series.attribution import one_source_each
from jobgauge.series.block import JobSeries
from jobgauge.series.collected import Sent, SentSeries
from jobgauge.series.views import over_devices, view_at
from jobgauge.store.samples import collected
from jobgauge.store.samples.reading import read_series


class NodeHistory:
    def __init__(
        self, connection: Connection, cluster: str, node: str, span_ms: tuple[int, int], units: Units
    ) -> None:
        self._connection, self._cluster, self._node = connection, cluster, node
        self._span_ms, self._units = span_ms, units
        self._found = list(collected.read_sent(connection, cluster, [node], span_ms))
        self._sent = {name: sent for one in self._found for name, sent in one.by_name.items()}

    def of(self, name: str, scope: str | None = None) -> Sent | None:
        """As a collector sent it. Else from what the agent measured, or a collector under another name."""
        return self._sent.get(name) or self._translated(name, scope or "node")

    def _translated(self, name: str, scope: str) -> Sent | None:
        metric, device, factor = to_ours(name, self._units.of(name))
        blocks = view_at(self._series, metric, scope) if scope in SCOPES else []
        for block in over_devices([one for one in blocks if _is_meant(one.key.device, device)]):
            aggregation = metric_named(metric).aggregation
            series = [SentSeries(name, scope, one, aggregation=aggregation) for one in block.ids]
            return Sent(series, block.times_ms, block.values / np.float32(factor))
        return None

    @cached_property
    def _series(self) -> JobSeries:
        of_agent = read_series(self._connection, self._cluster, [self._node], self._span_ms, job=None)
        return one_source_each(of_agent, collected.node_series(self._found))


def _is_meant(device: str, asked: str) -> bool:
    """A name such as `lustre_open` stands for all mounts of its type."""
    kind = device.partition(":")[0]
    return asked in ("", device, f"{kind}:{kind}")
