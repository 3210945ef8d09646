"""One metric's latest value on many nodes, from what their collectors sent."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from jobgauge.series.block import Block, JobSeries, Times, Values
from jobgauge.series.collected import Ids, NodeSent, Sent, SentSeries, Tick, blocks_from_sent, node_totals
from jobgauge.series.views import over_devices, view_at


def latest_of_each(
    nodes: Sequence[Sequence[Tick]], series: Mapping[int, SentSeries], metric: str
) -> dict[int, float]:
    """By place in `nodes`. Ticks come in order of time, and those with equal ids share the array."""
    wanted = np.array([number for number, one in series.items() if one.metric == metric], np.int64)
    columns: dict[int, Ids] = {}
    alike: dict[bytes, dict[int, Values]] = defaultdict(dict)
    for place, ticks in enumerate(nodes):
        if ticks:
            ids, values = _newest(ticks, wanted, columns)
            alike[ids.tobytes()][place] = values
    found: dict[int, float] = {}
    for same_ids, by_place in alike.items():
        own = [series[number] for number in np.frombuffer(same_ids, np.int64).tolist()]
        # Whether these are rates or running totals shows only in a node's history.
        if not own or any(one.may_count for one in own):
            continue
        # Nodes that sent the same series stand in for the times of one node, and so convert in one go.
        for block in _of_whole_node(own, np.array(list(by_place)), np.stack([*by_place.values()], 1), metric):
            found.update(zip(block.times_ms.tolist(), block.values[0].tolist(), strict=True))
    return found


def _newest(ticks: Sequence[Tick], wanted: Ids, columns: dict[int, Ids]) -> tuple[Ids, Values]:
    """Of the wanted ids that these ticks have. `columns` remembers where they are in an array of ids."""
    ids, values = [], []
    for tick in reversed(ticks):
        if (own := columns.get(id(tick.ids))) is None:
            own = columns[id(tick.ids)] = np.isin(tick.ids, wanted).nonzero()[0]
        ids.append(tick.ids[own])
        values.append(tick.values[own])
    distinct, firsts = np.unique(np.concatenate(ids), return_index=True)
    return distinct, np.concatenate(values)[firsts]


def _of_whole_node(series: list[SentSeries], times: Times, values: Values, metric: str) -> Iterator[Block]:
    rows: dict[str, list[int]] = defaultdict(list)
    for row, one in enumerate(series):
        rows[one.name].append(row)
    by_name = {name: Sent([series[row] for row in own], times, values[own]) for name, own in rows.items()}
    node = NodeSent("", "", by_name)
    blocks = blocks_from_sent(node)
    yield from over_devices(view_at(JobSeries((*blocks, *node_totals(node, blocks))), metric, "node"))
