"""Samples as a collector sends them: under its names, in its units and without a job id."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from jobgauge.model.catalogue import CATALOGUE, SCOPES
from jobgauge.model.topology import Topology
from jobgauge.series.assemble import join_blocks
from jobgauge.series.block import Block, BlockKey, Times, Values, typical_step_ms
from jobgauge.series.pieces import Piece
from jobgauge.series.scopes import combine_groups, combine_rows

MAX_SERIES_PER_NODE = 50_000  # in one day
_LEAST_SAMPLES_OF_A_COUNTER = 3
_OVERFULL_PERCENT = 110
# By metric and stated factor: the highest value that fits, and the collector's own unit, which it is in then.
_MISLABELLED = {
    ("mem_used", 1e9): (65_536, 2.0**10),
    ("acc_mem_used", 1e9): (500, 2.0**20),
    **{(name, 1.0): (2, 0.01) for name, metric in CATALOGUE.items() if metric.unit == "share"},
}

Ids: TypeAlias = NDArray[np.int64]


class SentSeries(NamedTuple):
    name: str
    type: str = "node"
    type_id: str = ""
    subtype: str = ""  # the kind of device, if the series is of one
    subtype_id: str = ""
    # What it is to us.
    metric: str = ""
    device: str = ""
    factor: float = 1.0
    aggregation: str = ""  # `sum` or `avg`. Where it is unknown, devices are summed and ids averaged
    may_count: bool = False  # some sites send a rate under this name, and others a running total


class Tick(NamedTuple):
    """Some or all of one node's values at one time."""

    time_ms: int
    ids: Ids  # of the series, without repeats
    values: Values


class NodeTicks(NamedTuple):
    cluster: str
    node: str
    series: Sequence[SentSeries]  # which the ticks' ids index. It may hold others, and grow
    ticks: Sequence[Tick]  # in order of time
    topology: Topology | None = None  # by cluster.json


class Sent(NamedTuple):
    """All that one node sent under one name."""

    series: list[SentSeries]
    times_ms: Times
    values: Values  # [series, time]


class NodeSent(NamedTuple):
    cluster: str
    node: str
    by_name: dict[str, Sent]  # each has times of its own, so one table for them all could be nearly empty
    topology: Topology | None = None  # by cluster.json


def sent_by_name(pieces: Iterable[Piece], series: Mapping[int, SentSeries]) -> dict[str, Sent]:
    """The same however the values are spread over pieces. Where they overlap, the first known one stands."""
    by_name: dict[str, list[Piece]] = defaultdict(list)
    for piece in pieces:
        by_name[piece.label[1]].append(piece)
    tables = ((name, _in_one_table(by_name.pop(name), series)) for name in sorted(by_name))
    return {name: sent for name, sent in tables if sent}


def _in_one_table(pieces: list[Piece], series: Mapping[int, SentSeries]) -> Sent | None:
    _, own, times, table = pieces[0]
    ids = np.array(own)
    if len(pieces) > 1:
        ids = np.unique(np.concatenate([piece.ids for piece in pieces]))
        times = np.unique(np.concatenate([piece.times_ms for piece in pieces]))
        table = np.full((len(ids), len(times)), np.nan, np.float32)
        for piece in reversed(pieces):
            cells = np.ix_(ids.searchsorted(piece.ids), times.searchsorted(piece.times_ms))
            table[cells] = np.where(np.isnan(piece.values), table[cells], piece.values)
    is_known = ~np.isnan(table)
    rows = is_known.any(axis=1) & np.array([number in series for number in ids.tolist()], bool)
    columns = is_known[rows].any(axis=0)
    if not rows.any():
        return None
    if not (rows.all() and columns.all()):
        ids, times, table = ids[rows], times[columns], table[rows][:, columns]
    return Sent([series[number] for number in ids.tolist()], *_whole_ticks(times, table))


def blocks_from_sent(node: NodeSent) -> list[Block]:
    """Under our names and in our units, with devices summed. Only file systems stay apart."""
    best: dict[tuple[str, str], list[Block]] = {}
    for name in sorted(node.by_name, key=_preference):
        pieces: dict[tuple[str, str], list[Block]] = defaultdict(list)
        for block in _blocks(node.node, node.by_name[name]):
            pieces[block.key.metric, block.key.device.partition(":")[0]].append(block)
        # Two names for one metric are the same measurement twice.
        best = pieces | best
    return join_blocks(block for same in best.values() for block in same)


def node_totals(node: NodeSent, blocks: Sequence[Block]) -> list[Block]:
    """For a site's own metrics that add up. Their parts would otherwise be averaged, like all of no unit."""
    series = (one for sent in node.by_name.values() for one in sent.series)
    summed = {one.metric for one in series if one.aggregation == "sum" and one.metric not in CATALOGUE}
    summed -= {block.key.metric for block in blocks if block.key.scope == "node"}
    return [
        Block(
            block.key._replace(scope="node"), ("",), block.times_ms, combine_rows(block.values, False)[None]
        )
        for block in blocks
        if block.key.metric in summed
    ]


def without_parts_of_wholes(sent: Sent, rows: list[int]) -> list[int]:
    """A GPU's figure includes those of its MIG slices, and a node's those of its devices."""
    wholes = {sent.series[row][1:3] for row in rows if not sent.series[row].subtype}
    return [row for row in rows if not sent.series[row].subtype or sent.series[row][1:3] not in wholes]


def _preference(name: str) -> tuple[bool, bool, str]:
    """A collector that sends both `ib_recv` and `ib_recv_bw` has the rate in the second."""
    return name not in CATALOGUE, not name.endswith("_bw"), name


def _blocks(node: str, sent: Sent) -> Iterator[Block]:
    groups: dict[tuple[BlockKey, float, bool], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    is_counter = sent.series[0].may_count and _only_rises(sent.values)
    for row in without_parts_of_wholes(sent, _telling_rows(sent)):
        one = sent.series[row]
        scope, scope_id = (one.type, one.type_id) if one.type in SCOPES else ("node", "")
        key = BlockKey(node, *((one.name, scope) if is_counter else (one.metric, scope, one.device)))
        groups[key, one.factor, one.aggregation == "avg"][scope_id].append(row)
    for (key, factor, is_averaged), by_id in groups.items():
        if (key.metric, factor) in _MISLABELLED:
            most, own_unit = _MISLABELLED[key.metric, factor]
            factor = own_unit if any((sent.values[rows] > most).any() for rows in by_id.values()) else factor
        with np.errstate(over="ignore"):  # joining blocks drops what is not finite
            values = combine_groups(sent.values, list(by_id.values()), is_averaged) * np.float32(factor)
        yield Block(key, tuple(by_id), sent.times_ms, values)


def _telling_rows(sent: Sent) -> list[int]:
    """By release, the collector's share of a node's time is the mean over its threads, or their sum."""
    rows = list(range(len(sent.series)))
    if not sent.series[0].metric.startswith("cpu_") or sent.series[0].aggregation != "avg":
        return rows
    of_parts = [row for row in rows if sent.series[row].type != "node"]
    is_share = sent.series[0].metric in ("cpu_user", "cpu_used")
    is_a_sum = is_share and (sent.values > _OVERFULL_PERCENT).mean() > 0.05
    return of_parts if of_parts or is_a_sum else rows


def _only_rises(values: Values) -> bool:
    highs = np.fmax.accumulate(values, axis=1)
    has_risen = (values < highs[:, -1:]).any()
    return bool(values.shape[1] >= _LEAST_SAMPLES_OF_A_COUNTER and has_risen and not (values < highs).any())


def _whole_ticks(times_ms: Times, values: Values) -> tuple[Times, Values]:
    """A collector may stamp each device on its own. Their sum must not dip where a second turns."""
    is_known = ~np.isnan(values)
    if is_known.all():
        return times_ms, values
    step_ms = typical_step_ms(times_ms[is_known[is_known.sum(axis=1).argmax()]]) or 6000
    (starts,) = np.nonzero(np.diff(times_ms, prepend=times_ms[0] - step_ms) * 3 >= step_ms)
    return times_ms[starts], np.fmax.reduceat(values, starts, axis=1)
