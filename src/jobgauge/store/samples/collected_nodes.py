"""The nodes that have a collector: their ids, their hardware, and the limit of their series."""

import time
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import msgspec
import numpy as np
from sqlalchemy import Connection, bindparam, insert, select, update

from jobgauge.model.topology import Topology
from jobgauge.series.block import Values
from jobgauge.series.collected import MAX_SERIES_PER_NODE, Ids, NodeTicks
from jobgauge.store.database import Database
from jobgauge.store.samples.collected_series import includes, packed, union_of, unpacked
from jobgauge.store.schema.sample_tables import collected_nodes as nodes

_DAY_S = 24 * 3600
_MOST_KNOWN = 200_000
_MOST_LEAD_MS = 30_000
_FIND = select(nodes).where(nodes.c.name == bindparam("node"), nodes.c.cluster == bindparam("of"))
_ADD = insert(nodes).values(arrival=0, day=0, series_ids=b"").returning(nodes.c.id)
_CHANGE = update(nodes).where(nodes.c.id == bindparam("node"))


class RawTick(NamedTuple):
    time_ms: int
    series_ids: bytes  # packed
    values: Values


class Accepted(NamedTuple):
    node_id: int  # 0 for a new node without ticks
    name: str
    ticks: list[RawTick]  # in order of time
    refusal: str | None = None

    @property
    def last_ms(self) -> int:
        return self.ticks[-1].time_ms


class _Known(NamedTuple):
    id: int
    day: int
    series_ids: bytes  # other servers may have added more
    topology: Topology | None

    @property
    def facts(self) -> dict[str, object]:
        return {"day": self.day, "series_ids": self.series_ids, "topology": _as_text(self.topology)}


class KnownNodes:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._known: dict[tuple[str, str], _Known] = {}

    def accept(self, arrived: Sequence[tuple[NodeTicks, list[RawTick]]]) -> list[Accepted]:
        """What may be stored of each. Only news of a node costs a commit, in turn with other servers."""
        day = int(time.time()) // _DAY_S
        usual = [self._as_before(node, ticks, day) for node, ticks in arrived]
        if all(usual):
            return list(filter(None, usual))
        learnt: dict[tuple[str, str], _Known] = {}
        with self._database.write() as connection:
            found = [
                one or _register(connection, node, ticks, day, learnt)
                for one, (node, ticks) in zip(usual, arrived, strict=True)
            ]
            # In the order in which other servers lock nodes for their frames.
            if changes := [{"node": one.id, **one.facts} for one in sorted(learnt.values())]:
                connection.execute(_CHANGE, changes)
        if len(self._known) > _MOST_KNOWN:
            self._known = {}
        self._known.update(learnt)
        return found

    def _as_before(self, node: NodeTicks, ticks: list[RawTick], day: int) -> Accepted | None:
        known = self._known.get((node.cluster, node.node))
        if known is None or (known.day, known.topology) != (day, node.topology):
            return None
        has_no_news = all(includes(known.series_ids, tick.series_ids) for tick in ticks)
        return Accepted(known.id, node.node, ticks) if has_no_news else None


def as_last_sample(time_ms: int) -> int:
    """A time far ahead would hide the node's silence, and its fresh values once its clock is right."""
    return min(time_ms, int(time.time() * 1000) + _MOST_LEAD_MS)


def _register(
    connection: Connection,
    node: NodeTicks,
    ticks: list[RawTick],
    day: int,
    learnt: dict[tuple[str, str], _Known],
) -> Accepted:
    """Adds a new node at once, and leaves all other changes in `learnt`."""
    key = node.cluster, node.node
    row = learnt.get(key) or connection.execute(_FIND, {"node": node.node, "of": node.cluster}).first()
    before = unpacked(row.series_ids if row and row.day == day else b"")
    after, refusal = union_of([before, *map(unpacked, {tick.series_ids for tick in ticks})]), None
    if len(after) > MAX_SERIES_PER_NODE:
        refusal = (
            f"node {node.node} has sent over {MAX_SERIES_PER_NODE} series today, so new ones were refused"
        )
        after, ticks = before, _only(ticks, before)
        if not ticks:
            return Accepted(row.id if row else 0, node.node, [], refusal)
    new = {"name": node.node, "cluster": node.cluster, "last_sample_ms": as_last_sample(ticks[-1].time_ms)}
    node_id = row.id if row else connection.execute(_ADD, new).scalar_one()
    learnt[key] = _Known(node_id, day, packed(after), node.topology)
    return Accepted(node_id, node.node, ticks, refusal)


def _only(ticks: list[RawTick], allowed: Ids) -> list[RawTick]:
    kept = []
    for time_ms, series_ids, values in ticks:
        ids = unpacked(series_ids)
        if (is_allowed := np.isin(ids, allowed)).any():
            kept.append(RawTick(time_ms, packed(ids[is_allowed]), values[is_allowed]))
    return kept


@lru_cache(maxsize=64)
def _as_text(topology: Topology | None) -> str | None:
    return msgspec.json.encode(topology).decode() if topology else None
