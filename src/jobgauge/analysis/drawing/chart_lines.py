"""What one chart shows of its nodes, parts and devices, however many they are."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from jobgauge.analysis.drawing.scope_names import part_name
from jobgauge.analysis.usage.metrics import type_and_mount
from jobgauge.model.catalogue import metric_named
from jobgauge.series.block import Block, Values

if TYPE_CHECKING:
    from jobgauge.series.grid import Grid

MAX_LINES = 8  # more cannot be told apart, so their lowest, median and highest are drawn
MAX_HEATMAP_ROWS = 256
MAX_HEATMAP_COLUMNS = 60


@dataclass(frozen=True)
class Line:
    label: str
    values: list[float | None]
    secondary: bool = False  # of another metric than the chart's own


@dataclass(frozen=True)
class Heatmap:
    low: float
    high: float
    times: list[float]  # at which each column ends
    labels: list[str]
    levels: list[list[int | None]]  # for each label, from 0 at `low` to 100 at `high`


def lines_of(blocks: Sequence[Block], rows: Values) -> list[Line]:
    """`rows` are those of the blocks, on one grid."""
    from jobgauge.series.grid import band_of, to_list

    if len(rows) <= MAX_LINES:
        return [Line(label, to_list(row)) for label, row in zip(_labels(blocks), rows, strict=True)]
    if any(block.key.device for block in blocks):
        return _lines_by_device(blocks, rows)
    low, median, high = band_of(rows)
    return [Line(f"Median of {len(rows):,}", median), Line("Highest", high), Line("Lowest", low)]


def heatmap_of(blocks: Sequence[Block], rows: Values, grid: "Grid") -> Heatmap:
    """Neighbours in time, and then neighbouring parts, are averaged until it fits."""
    from jobgauge.series.levels import as_levels, runs_of
    from jobgauge.series.scopes import combine_groups

    labels = _labels(blocks)
    bands, columns = runs_of(len(rows), MAX_HEATMAP_ROWS), runs_of(grid.size, MAX_HEATMAP_COLUMNS)
    cells = combine_groups(combine_groups(rows, bands, averaged=True).T, columns, averaged=True).T
    low, high, levels = as_levels(cells, 1 if metric_named(blocks[0].key.metric).unit == "share" else 0)
    return Heatmap(
        low,
        high,
        (grid.times_ms[[column[-1] for column in columns]] / 1000).tolist(),
        [labels[band[0]] + (f" to {labels[band[-1]]}" if len(band) > 1 else "") for band in bands],
        levels,
    )


def _lines_by_device(blocks: Sequence[Block], rows: Values) -> list[Line]:
    """Each device's mean over the nodes. Of too many devices, the quietest share a line."""
    from jobgauge.series.grid import to_list
    from jobgauge.series.scopes import combine_groups, combine_rows

    members: dict[str, list[int]] = defaultdict(list)
    for row, device in enumerate(block.key.device for block in blocks for _ in block.ids):
        members[device].append(row)
    means = combine_groups(rows, list(members.values()), averaged=True)
    labels = [
        type_and_mount(device)[1] + (f" (mean of {len(own):,})" if len(own) > 1 else "")
        for device, own in members.items()
    ]
    places, rest = list(range(len(labels))), []
    if len(labels) > MAX_LINES:
        totals = combine_rows(means.T, averaged=False).tolist()
        busiest = sorted(places, key=lambda place: -totals[place])
        places, others = sorted(busiest[: MAX_LINES - 1]), busiest[MAX_LINES - 1 :]
        averaged = metric_named(blocks[0].key.metric).aggregation == "avg"
        rest = [Line(f"{len(others):,} others", to_list(combine_rows(means[others], averaged)))]
    return [Line(labels[place], to_list(means[place])) for place in places] + rest


def _labels(blocks: Sequence[Block]) -> list[str]:
    has_many_nodes = len({block.key.node for block in blocks}) > 1
    labels = []
    for block in blocks:
        node, mount = block.key.node if has_many_nodes else "", type_and_mount(block.key.device)[1]
        for part in block.ids:
            words = (node, part and part_name(block.key.scope, part), mount)
            labels.append(" ".join(filter(None, words)) or metric_named(block.key.metric).title)
    return labels
