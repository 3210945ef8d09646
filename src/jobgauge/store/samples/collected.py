"""What collectors send. Nothing else reads or writes its tables."""

import threading
import time
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np
from sqlalchemy import Connection, Row, bindparam, insert, select, update
from sqlalchemy.dialects.sqlite import insert as sqlite_insert

from jobgauge.model.job import Job
from jobgauge.model.topology import Topology
from jobgauge.series.attribution import COLLECTOR, from_source, kernel_threads, share_of
from jobgauge.series.block import Block, JobSeries
from jobgauge.series.collected import (
    MAX_SERIES_PER_NODE,
    Ids,
    NodeTicks,
    SentSeries,
    Tick,
    blocks_from_ticks,
    node_totals,
)
from jobgauge.store.database import Database
from jobgauge.store.run_rows import job_of
from jobgauge.store.samples.nodes import Node
from jobgauge.store.schema import collected_frames as frames
from jobgauge.store.schema import collected_nodes as nodes
from jobgauge.store.schema import collected_series as series
from jobgauge.store.schema import runs

_PER_QUERY = 500
_MAX_KNOWN_SERIES = 500_000
_DAY_S = 24 * 3600
_SPAN_S = 600
_LATEST_MS = 60_000  # a collector sends its metrics in several parts, usually once a minute
_NO_IDS = np.zeros(0, np.int64)
_FIND_NODE = select(nodes).where(nodes.c.name == bindparam("node"), nodes.c.cluster == bindparam("of"))
_CHANGE_NODE = update(nodes).where(nodes.c.id == bindparam("node"))
_FRAMES = select(frames.c.time_ms, frames.c.series_ids, frames.c.data).where(
    frames.c.node_id == bindparam("node")
)
_FRAMES_BETWEEN = _FRAMES.where(frames.c.time_ms.between(bindparam("first"), bindparam("last")))
_FRAMES_AT = _FRAMES.where(frames.c.time_ms.in_(bindparam("times", expanding=True)))
_NEW_FRAME = sqlite_insert(frames)
_PUT_FRAME = _NEW_FRAME.on_conflict_do_update(
    index_elements=list(frames.primary_key),
    set_={"series_ids": _NEW_FRAME.excluded.series_ids, "data": _NEW_FRAME.excluded.data},
)
_ENDED_SINCE = select(runs.c.id, runs.c.facts).where(
    runs.c.end_time >= bindparam("first"), runs.c.start_time <= bindparam("last")
)


class Written(NamedTuple):
    samples: int
    refusal: str | None


class Collected:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._ids: dict[SentSeries, int] = {}
        self._lock = threading.Lock()

    def add(self, bodies: Sequence[Sequence[NodeTicks]]) -> list[Written]:
        """In one commit. A second value for a series and a time replaces the first."""
        with self._lock:
            if len(self._ids) > _MAX_KNOWN_SERIES:
                self._ids = {}
            try:
                with self._database.write() as connection:
                    written = [self._add_body(connection, body) for body in bodies]
                    _note_late_samples(connection, [node for body in bodies for node in body])
            except BaseException:
                self._ids = {}  # some were never committed
                raise
        return written

    def _add_body(self, connection: Connection, body: Sequence[NodeTicks]) -> Written:
        if not body:
            return Written(0, None)
        sent = body[0].series  # the same for all nodes of a body
        if len(ids := [found for found in map(self._ids.get, sent) if found]) < len(sent):
            self._register(connection, [one for one in sent if one not in self._ids])
            ids = [self._ids[one] for one in sent]
        numbers = np.array(ids)
        written = [_add_node(connection, node, numbers) for node in body]
        refusal = next((one.refusal for one in written if one.refusal), None)
        return Written(sum(one.samples for one in written), refusal)

    def _register(self, connection: Connection, new: list[SentSeries]) -> None:
        # In order, so that the ids of a tick are mostly a run, which compresses to nothing.
        texts = [msgspec.json.encode(one).decode() for one in sorted(new)]
        connection.execute(sqlite_insert(series).on_conflict_do_nothing(), [{"series": one} for one in texts])
        for some in _in_parts(texts):
            rows = connection.execute(select(series).where(series.c.series.in_(some)))
            self._ids.update({_series_of(row.series): row.id for row in rows})


def read_latest(
    connection: Connection, names: Sequence[str] | None, fresh_ms: int
) -> tuple[list[tuple[Node, list[Tick]]], dict[int, SentSeries]]:
    """All nodes or those named, each with its last minute if that is fresh, and the series of those."""
    is_last = frames.c.time_ms.between(nodes.c.last_sample_ms - _LATEST_MS, nodes.c.last_sample_ms)
    joined = nodes.outerjoin(
        frames, (frames.c.node_id == nodes.c.id) & is_last & (nodes.c.last_sample_ms >= fresh_ms)
    )
    named = nodes.c.name, nodes.c.cluster, nodes.c.last_sample_ms
    query = select(*named, frames.c.time_ms, frames.c.series_ids, frames.c.data).select_from(joined)
    found: dict[tuple[str, str, int], list[Tick]] = {}
    ids: dict[bytes, Ids] = {}
    for name, cluster, last_ms, at, packed, data in connection.execute(
        query if names is None else query.where(nodes.c.name.in_(names))
    ):
        ticks = found.setdefault((name, cluster, last_ms), [])
        if at is not None:
            ticks.append(Tick(at, ids.setdefault(packed, _decoded(packed)), np.frombuffer(data, "<f4")))
    used = np.unique(np.concatenate([_NO_IDS, *ids.values()])).tolist()
    parts = (connection.execute(select(series).where(series.c.id.in_(some))) for some in _in_parts(used))
    known = {row.id: _series_of(row.series) for part in parts for row in part}
    return [(Node(*node), sorted(ticks, key=itemgetter(0))) for node, ticks in found.items()], known


def read_ticks(
    connection: Connection,
    cluster: str | None,
    names: Sequence[str],
    span_ms: tuple[int, int],
) -> Iterator[NodeTicks]:
    """Of each of these nodes that has any, under the name that was asked for."""
    # Slurm may know a node by its full name, and the collector by its short one.
    asked = {**{name.partition(".")[0]: name for name in names}, **{name: name for name in names}}
    known: dict[int, SentSeries] = {}
    for some in _in_parts(list(asked)):
        for node in connection.execute(select(nodes).where(nodes.c.name.in_(some))).all():
            if cluster and node.cluster and node.cluster != cluster:
                continue
            wanted_frames = {"node": node.id, "first": span_ms[0], "last": span_ms[1]}
            if ticks := _ticks_in(connection.execute(_FRAMES_BETWEEN, wanted_frames)):
                # Ticks with the same series share one array of ids.
                layouts = {id(tick.ids): tick.ids for tick in ticks}
                distinct = np.unique(np.concatenate(list(layouts.values())))
                used = distinct.tolist()
                for missing in _in_parts([one for one in used if one not in known]):
                    rows = connection.execute(select(series).where(series.c.id.in_(missing)))
                    known.update({row.id: _series_of(row.series) for row in rows})
                places = {key: np.searchsorted(distinct, ids) for key, ids in layouts.items()}
                ticks = [Tick(at, places[id(ids)], values) for at, ids, values in ticks]
                sent, topology = [known[one] for one in used], _topology_in(node.topology)
                yield NodeTicks(node.cluster, asked[node.name], sent, ticks, topology)


def read_job_series(
    connection: Connection, job: Job, span_ms: tuple[int, int], of_agents: JobSeries
) -> JobSeries:
    # An agent tells user mode apart just on the threads that no other job can use.
    cpusets = {
        one.key.node: set(one.ids)
        for one in of_agents.at_any_scope("cpu_user")
        if one.key.scope == "hwthread"
    }
    blocks, topologies = [], {}
    for node in read_ticks(connection, job.cluster, job.node_names, span_ms):
        whole = blocks_from_ticks(node)
        if topology := of_agents.topologies.get(node.node) or _checked_topology(node, whole):
            topologies[node.node] = topology
        own = share_of(job, node.node, whole, topology, cpusets.get(node.node, set()))
        blocks += own + node_totals(node, own)
    return replace(from_source(COLLECTOR, blocks), topologies=topologies)


def node_series(found: Iterable[NodeTicks]) -> JobSeries:
    blocks, topologies = [], {}
    for node in found:
        whole = blocks_from_ticks(node)
        blocks += whole + node_totals(node, whole)
        if topology := _checked_topology(node, whole):
            topologies[node.node] = topology
    return replace(from_source(COLLECTOR, blocks), topologies=topologies)


def _checked_topology(node: NodeTicks, blocks: Sequence[Block]) -> Topology | None:
    """A cluster.json may describe other hardware than the node has today."""
    threads = kernel_threads(blocks)
    return node.topology if node.topology and threads in (set(), set(node.topology.parents("core"))) else None


def _add_node(connection: Connection, node: NodeTicks, ids: Ids) -> Written:
    ticks = [Tick(at, ids[own], values) for at, own, values in node.ticks]
    day, latest = int(time.time()) // _DAY_S, ticks[-1].time_ms
    row = connection.execute(_FIND_NODE, {"node": node.node, "of": node.cluster}).first()
    before = _decoded(row.series_ids) if row and row.day == day else _NO_IDS
    after, refusal = np.union1d(before, np.concatenate([tick.ids for tick in ticks])), None
    if len(after) > MAX_SERIES_PER_NODE:
        refusal = (
            f"node {node.node} has sent over {MAX_SERIES_PER_NODE} series today, so new ones were refused"
        )
        after, masks = before, [np.isin(tick.ids, before) for tick in ticks]
        ticks = [Tick(t.time_ms, t.ids[m], t.values[m]) for t, m in zip(ticks, masks, strict=True) if m.any()]
        if not ticks:
            return Written(0, refusal)
    facts: dict[str, object] = {"day": day, "series_ids": _encoded(after), "last_sample_ms": latest}
    facts["topology"] = _topology_as_text(node.topology)
    if row is None:
        named = {"name": node.node, "cluster": node.cluster, **facts}
        node_id, stored = connection.execute(insert(nodes).returning(nodes.c.id), named).scalar_one(), {}
    else:
        node_id, facts["last_sample_ms"] = row.id, max(latest, row.last_sample_ms)
        connection.execute(_CHANGE_NODE, {"node": node_id, **facts})
        repeated = [tick.time_ms for tick in ticks if tick.time_ms <= row.last_sample_ms]
        parts = (
            connection.execute(_FRAMES_AT, {"node": node_id, "times": some}) for some in _in_parts(repeated)
        )
        stored = {tick.time_ms: tick for part in parts for tick in _ticks_in(part)}
    merged = (_merged(tick, stored.get(tick.time_ms)) for tick in ticks)
    rows = [
        {"node_id": node_id, "time_ms": at, "arrival": 0}
        | {"series_ids": _encoded(own), "data": data.astype("<f4").tobytes()}
        for at, own, data in merged
    ]
    connection.execute(_PUT_FRAME, rows)
    return Written(sum(len(tick.ids) for tick in ticks), refusal)


def _merged(new: Tick, old: Tick | None) -> Tick:
    both = (new,) if old is None else (new, old)
    ids, first = np.unique(np.concatenate([tick.ids for tick in both]), return_index=True)
    return Tick(new.time_ms, ids, np.concatenate([tick.values for tick in both])[first])


def _note_late_samples(connection: Connection, arrived: Sequence[NodeTicks]) -> None:
    """Samples that come after their job has ended complete its archive and its findings."""
    # Nodes whose times differ are looked up apart, or one wrong clock would make every run since then stale.
    alike: dict[tuple[int, int], list[NodeTicks]] = defaultdict(list)
    for node in arrived:
        alike[node.ticks[0].time_ms // (_SPAN_S * 1000), node.ticks[-1].time_ms // (_SPAN_S * 1000)].append(
            node
        )
    late = set()
    for some in alike.values():
        first = min(node.ticks[0].time_ms for node in some) // 1000
        last = max(node.ticks[-1].time_ms for node in some) // 1000
        names = {node.node.partition(".")[0] for node in some}
        for run_id, facts in connection.execute(_ENDED_SINCE, {"first": first, "last": last}):
            if any(name.partition(".")[0] in names for name in job_of(facts).node_names):
                late.add(run_id)
    for run_ids in _in_parts(list(late)):
        connection.execute(update(runs).where(runs.c.id.in_(run_ids)).values(stale=runs.c.stale + 1))


def _ticks_in(rows: Iterable[Row[*tuple[Any, ...]]]) -> list[Tick]:
    return [Tick(at, _decoded(ids), np.frombuffer(data, "<f4")) for at, ids, data in sorted(map(tuple, rows))]


def _encoded(ids: Ids) -> bytes:
    return zlib.compress(np.diff(ids, prepend=0).astype("<u4").tobytes(), 1)


@lru_cache(maxsize=256)
def _decoded(data: bytes) -> Ids:
    return np.frombuffer(zlib.decompress(data), "<u4").cumsum(dtype=np.int64)


@lru_cache(maxsize=64)
def _topology_as_text(topology: Topology | None) -> str | None:
    return msgspec.json.encode(topology).decode() if topology else None


@lru_cache(maxsize=64)
def _topology_in(text: str | None) -> Topology | None:
    return msgspec.json.decode(text, type=Topology) if text else None


def _series_of(text: str) -> SentSeries:
    return msgspec.json.decode(text, type=SentSeries)


def _in_parts(items: Sequence[object]) -> list[Sequence[object]]:
    return [items[start : start + _PER_QUERY] for start in range(0, len(items), _PER_QUERY)]
