"""The series that agents sent."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache

import msgspec
from sqlalchemy import Connection

from jobgauge.model.frames import VALUE_SIZE
from jobgauge.model.topology import Topology
from jobgauge.series.assemble import belongs_to, blocks_from_pieces, join_blocks
from jobgauge.series.block import Block, JobSeries
from jobgauge.series.pieces import Label, Piece
from jobgauge.series.thinning import keeps_highest
from jobgauge.store.samples.chunks import RawRow, Source, read_pieces
from jobgauge.store.samples.layouts import read_grouped
from jobgauge.store.samples.nodes import nodes_named
from jobgauge.store.schema.sample_tables import chunks, frames, nodes


def _pieces_of(connection: Connection, rows: Sequence[RawRow], metrics: Collection[str]) -> list[Piece]:
    alike: dict[tuple[str, bool], dict[int, bytes]] = defaultdict(dict)
    for _, time_ms, layout_id, is_bound, data in rows:
        alike[layout_id, is_bound][time_ms] = data
    layouts = read_grouped(connection, {layout_id for layout_id, _ in alike})
    return [
        piece
        for (layout_id, is_bound), by_time in sorted(alike.items())
        if layout_id in layouts
        for piece in layouts[layout_id].pieces(list(by_time), list(by_time.values()), is_bound, metrics)
    ]


def _are_whole(rows: Sequence[RawRow], pieces: Sequence[Piece]) -> bool:
    return sum(piece.values.size for piece in pieces) * VALUE_SIZE == sum(len(row[-1]) for row in rows)


AGENTS = Source("agents", nodes, frames, chunks, _pieces_of, _are_whole, keeps_highest)


def read_series(
    connection: Connection,
    cluster: str | None,
    names: Sequence[str],
    span_ms: tuple[int, int],
    job: int | None,
    bound_only: bool = False,
    metrics: Collection[str] = (),
) -> JobSeries:
    """One job's series on these nodes, and the nodes' own, within the span. `metrics` may narrow them."""

    def wanted(label: Label) -> bool:
        return belongs_to(job, label) and (label[4] or not bound_only)

    # Slurm may know a node by its full name, and the agent by its short one.
    slurm_names = {**{name.partition(".")[0]: name for name in names}, **{name: name for name in names}}
    found = {
        node.id: node
        for node in nodes_named(connection, list(slurm_names))
        if not (cluster and node.cluster and node.cluster != cluster)
    }
    blocks: list[Block] = []
    topologies = {}
    for node_id, pieces in read_pieces(
        connection, AGENTS, list(found), span_ms, metrics, wanted, job is None
    ):
        name = slurm_names[found[node_id].name]
        blocks += blocks_from_pieces(name, pieces)
        if text := found[node_id].topology:
            topologies[name] = topology_in(text)
    is_each_once = len({slurm_names[node.name] for node in found.values()}) == len(found)
    return JobSeries(tuple(blocks if is_each_once else join_blocks(blocks)), topologies)


@lru_cache(maxsize=64)  # most nodes are alike
def topology_in(text: str) -> Topology:
    return msgspec.json.decode(text, type=Topology)
