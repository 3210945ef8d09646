"""Which lines and heat-map rows of a chart are a finding's evidence."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from jobgauge.analysis.drawing.chart_lines import MAX_HEATMAP_ROWS, MAX_LINES, Line
from jobgauge.analysis.drawing.scope_names import part_name
from jobgauge.analysis.findings.finding import Place
from jobgauge.model.topology import Topology
from jobgauge.series.block import Block, Values

_ON_THE_CPU = ("hwthread", "core", "memoryDomain", "socket")


@dataclass(frozen=True)
class Highlight:
    finding: str
    lines: list[int] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)  # of the heat map
    line: Line | None = None  # the mean of the marked parts, where no part has a line of its own


def highlight_of(
    finding: str,
    places: Sequence[Place],
    blocks: Sequence[Block],
    rows: Values,
    topologies: Mapping[str, Topology],
) -> Highlight:
    """`rows` are those of the blocks, on one grid. Where all of them are meant, none stands out."""
    from jobgauge.series.grid import to_list
    from jobgauge.series.levels import runs_of
    from jobgauge.series.scopes import combine_rows

    marked = _marked_rows(places, blocks, topologies)
    if len(marked) in (0, len(rows)):
        return Highlight(finding)
    if len(rows) <= MAX_LINES:
        return Highlight(finding, lines=list(marked))
    if any(block.key.device for block in blocks):  # each line is a file system, over all nodes
        return Highlight(finding)
    bands = runs_of(len(rows), MAX_HEATMAP_ROWS)
    label = next(iter(marked.values())) if len(marked) == 1 else f"Mean of the {len(marked):,} marked"
    return Highlight(
        finding,
        rows=[place for place, band in enumerate(bands) if not marked.keys().isdisjoint(band)],
        line=Line(label, to_list(combine_rows(rows[list(marked)], averaged=True))),
    )


def _marked_rows(
    places: Sequence[Place], blocks: Sequence[Block], topologies: Mapping[str, Topology]
) -> dict[int, str]:
    """With their names."""
    by_node: dict[str, list[Place]] = defaultdict(list)
    for place in places:
        by_node[place.node].append(place)
    marked, first_row = {}, 0
    for block in blocks:
        node, scope = block.key.node, block.key.scope
        ids = {part for place in by_node[node] for part in _ids_in(block, place, topologies.get(node))}
        for row, part in enumerate(block.ids if ids else (), first_row):
            if part in ids:
                marked[row] = f"{node} {part_name(scope, part)}" if part else node
        first_row += len(block.ids)
    return marked


def _ids_in(block: Block, place: Place, topology: Topology | None) -> Sequence[str]:
    """Of the block's parts that lie in the place, or hold some of it."""
    scope = block.key.scope
    if "node" in (scope, place.scope) or not place.ids:
        return block.ids
    if scope == place.scope:
        return place.ids
    if scope not in _ON_THE_CPU or place.scope not in _ON_THE_CPU or topology is None:
        return ()
    named, drawn = (_parts_of_threads(topology, one) for one in (place.scope, scope))
    wanted = set(place.ids)
    return [drawn[thread] for thread, part in named.items() if part in wanted]


def _parts_of_threads(topology: Topology, scope: str) -> dict[str, str]:
    if scope == "hwthread":
        return {str(thread.id): str(thread.id) for thread in topology.threads}
    return topology.parents(scope)
