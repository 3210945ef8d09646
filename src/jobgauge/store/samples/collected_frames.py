"""Writes collectors' ticks, as one raw row for each arrival."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import BigInteger, Connection, bindparam, case, select, update

from jobgauge.series.collected import NodeTicks
from jobgauge.store.database import Database
from jobgauge.store.engines.in_parts import in_parts
from jobgauge.store.errors import ShardError, StoreError
from jobgauge.store.samples.arrivals import note_arrivals
from jobgauge.store.samples.bulk import insert_new
from jobgauge.store.samples.collected_nodes import Accepted, KnownNodes, RawTick, as_last_sample
from jobgauge.store.samples.collected_series import SeriesIds, packed
from jobgauge.store.samples.partitions import by_shard
from jobgauge.store.schema.sample_tables import collected_frames as frames
from jobgauge.store.schema.sample_tables import collected_nodes as nodes
from jobgauge.store.shards.placement import reaching

_NOW_US, _LAST_MS = bindparam("now_us", type_=BigInteger), bindparam("last_ms", type_=BigInteger)
# This locks the node until the commit, so its arrivals rise in the order of commits, whatever the servers'
# clocks say. The clock keeps a number from being given twice where a shard committed and this was lost.
_COUNT_ARRIVALS = (
    update(nodes)
    .where(nodes.c.id == bindparam("node"))
    .values(
        arrival=case((nodes.c.arrival > _NOW_US, nodes.c.arrival), else_=_NOW_US) + bindparam("count"),
        last_sample_ms=case((nodes.c.last_sample_ms > _LAST_MS, nodes.c.last_sample_ms), else_=_LAST_MS),
    )
)
_ARRIVALS = select(nodes.c.id, nodes.c.arrival).where(nodes.c.id.in_(bindparam("nodes", expanding=True)))


class Written(NamedTuple):
    samples: int
    refusal: str | None
    failure: ShardError | None = None  # some of its nodes could not be stored


class _NodeDeletedError(StoreError):
    """Retention took a node for gone, since all its samples were old."""


class Collected:
    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        self._series, self._nodes = SeriesIds(database), KnownNodes(database)

    def add(self, bodies: Sequence[Sequence[NodeTicks]]) -> list[Written]:
        """In one commit for each shard. A second value for a series and a time replaces the first."""
        try:
            return self._add(bodies)
        except _NodeDeletedError:
            self._nodes = KnownNodes(self._database)
            return self._add(bodies)

    def _add(self, bodies: Sequence[Sequence[NodeTicks]]) -> list[Written]:
        # What a row names is committed before it, since a shard commits apart from the other tables.
        with self._lock:
            accepted = self._nodes.accept([one for body in bodies for one in self._with_raw_ticks(body)])
        by_node: dict[int, list[Accepted]] = defaultdict(list)
        for one in accepted:
            if one.ticks:
                by_node[one.node_id].append(one)
        failures: dict[int, ShardError] = {}
        for node_ids in by_shard(self._database, by_node):
            try:
                with self._database.write_samples() as connection, reaching(connection, node_ids):
                    # In order, or two servers could wait for each other's nodes.
                    _add_frames(connection, {node_id: by_node[node_id] for node_id in sorted(node_ids)})
            except ShardError as error:
                failures |= dict.fromkeys(node_ids, error)
        in_turn = iter(accepted)
        return [_written([next(in_turn) for _ in body], failures) for body in bodies]

    def _with_raw_ticks(self, body: Sequence[NodeTicks]) -> Iterator[tuple[NodeTicks, list[RawTick]]]:
        if not body:
            return
        # All nodes of a body have one list of series.
        in_turn = iter(self._series.of(body[0].series, [tick.ids for node in body for tick in node.ticks]))
        for node in body:
            ticks = []
            for tick in node.ticks:
                order = (ids := next(in_turn)).argsort()
                ticks.append(RawTick(tick.time_ms, packed(ids.take(order)), tick.values.take(order)))
            yield node, ticks


def _add_frames(connection: Connection, by_node: dict[int, list[Accepted]]) -> None:
    now_us = time.time_ns() // 1000
    counts = []
    for node_id, own in by_node.items():
        last_ms = as_last_sample(max(one.last_ms for one in own))
        counts.append({"node": node_id, "now_us": now_us, "count": len(own), "last_ms": last_ms})
    connection.execute(_COUNT_ARRIVALS, counts)
    parts = (connection.execute(_ARRIVALS, {"nodes": some}).all() for some in in_parts(list(by_node)))
    if len(last_arrivals := [row for part in parts for row in part]) < len(by_node):
        raise _NodeDeletedError("a node was deleted while its samples came")
    rows = [
        {"node_id": node_id, "time_ms": at, "arrival": arrival, "series_ids": ids, "data": values.tobytes()}
        for node_id, last in last_arrivals
        for arrival, one in enumerate(by_node[node_id], last - len(by_node[node_id]) + 1)
        for at, ids, values in one.ticks
    ]
    insert_new(connection, frames, rows)
    spans: dict[tuple[int, int], list[str]] = defaultdict(list)
    for own in by_node.values():
        for one in own:
            spans[one.ticks[0].time_ms, one.last_ms].append(one.name)
    note_arrivals(connection, spans=[(*span, names) for span, names in spans.items()])


def _written(accepted: Sequence[Accepted], failures: dict[int, ShardError]) -> Written:
    samples, refusal, failure = 0, None, None
    for one in accepted:
        refusal, failure = refusal or one.refusal, failure or failures.get(one.node_id)
        samples += sum(len(tick.values) for tick in one.ticks) if one.node_id not in failures else 0
    return Written(samples, refusal, failure)
