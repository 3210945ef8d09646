"""The series of ended jobs, kept with the job so that they outlive the nodes' raw frames."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, union

from jobgauge.series.block import Block, BlockKey, JobSeries, Span
from jobgauge.series.codec import (
    SHARED_PART,
    DamagedError,
    decode,
    encode_parts,
    part_of,
    parts_with,
    sizes_of,
)
from jobgauge.series.pieces import Piece
from jobgauge.store.database import Database
from jobgauge.store.samples.reading import topology_in
from jobgauge.store.schema.derived_tables import archived_blocks, archived_topologies
from jobgauge.store.schema.run_tables import runs

# Series wait in memory for their commit, and samples wait while it writes them.
WEIGHT_PER_COMMIT = 4 << 20


class PackedSeries(NamedTuple):
    """The rows of a job's series, without its run's id. Each begins with its node."""

    blocks: list[tuple[str, int, bytes]]
    topologies: list[tuple[str, str]]

    @property
    def size(self) -> int:
        return sum(len(data) for _, _, data in self.blocks)


def write_archive(connection: Connection, run_id: int, series: JobSeries) -> None:
    write_packed(connection, run_id, packed(series))


def packed(series: JobSeries, quickly: bool = False) -> PackedSeries:
    by_node: dict[str, list[Piece]] = defaultdict(list)
    for block in series.blocks:
        if block.values.size:
            label = (*block.key[1:], series.sources.get(block.key[:2], ""))
            by_node[block.key.node].append(Piece(label, block.ids, block.times_ms, block.values))
    return PackedSeries(
        [(node, *part) for node, pieces in by_node.items() for part in encode_parts(pieces, quickly).items()],
        [(node, msgspec.json.encode(topology).decode()) for node, topology in series.topologies.items()],
    )


def unpacked(
    rows: Iterable[tuple[str, int, bytes]], metrics: Collection[str] = (), span_ms: Span | None = None
) -> JobSeries:
    by_node: dict[str, dict[int, bytes]] = defaultdict(dict)
    for node, part, data in rows:
        by_node[node][part] = data
    blocks, sources = [], {}
    for node, parts in by_node.items():
        for part in parts_with(metrics, parts):
            for piece in decode(parts[part], lambda label: not metrics or label[0] in metrics):
                *key, source = piece.label
                block = Block(BlockKey(node, *key), *piece[1:])
                if span_ms and not span_ms[0] <= block.times_ms[0] <= block.times_ms[-1] <= span_ms[1]:
                    block = block.during(span_ms)
                blocks.append(block)
                if source:
                    sources[node, block.key.metric] = source
    filled = sorted((block for block in blocks if len(block.times_ms)), key=lambda block: block.key)
    return JobSeries(tuple(filled), sources=sources)


def write_packed(connection: Connection, run_id: int, series: PackedSeries, is_new: bool = False) -> None:
    for table, rows in ((archived_blocks, series.blocks), (archived_topologies, series.topologies)):
        if not is_new:
            connection.execute(delete(table).where(table.c.run_id == run_id))
        if rows:
            names = table.c.keys()
            connection.execute(insert(table), [dict(zip(names, (run_id, *row), strict=True)) for row in rows])


def weight_of(blocks: Iterable[Block]) -> int:
    """In bytes of values. A row takes as long to write as a few thousand of those."""
    return sum(block.values.nbytes + 4000 for block in blocks)


def is_bulky(series: JobSeries) -> bool:
    return weight_of(series.blocks) > WEIGHT_PER_COMMIT


def write_in_pieces(database: Database, run_id: int, series: JobSeries) -> None:
    """Whole nodes at a time, so that samples never wait long. While a run is stale, readers add the rest."""
    nodes, weight = [], 0
    for node in (every := series.nodes):
        nodes.append(node)
        weight += weight_of(series.of_nodes([node]).blocks)
        if weight >= WEIGHT_PER_COMMIT or node == every[-1]:
            piece = packed(series.of_nodes(nodes))
            with database.write() as connection:
                if not connection.scalar(select(runs.c.id).filter_by(id=run_id)):
                    return  # it was deleted meanwhile
                for table in (archived_blocks, archived_topologies):
                    connection.execute(delete(table).where(table.c.run_id == run_id, table.c.node.in_(nodes)))
                write_packed(connection, run_id, piece, is_new=True)
            nodes, weight = [], 0


def archived_nodes(connection: Connection, run_id: int) -> list[str]:
    of_each = (
        select(table.c.node).filter_by(run_id=run_id) for table in (archived_blocks, archived_topologies)
    )
    return sorted(connection.scalars(union(*of_each)))


def read_archive(
    connection: Connection,
    run_id: int,
    metrics: Collection[str] = (),
    span_ms: Span | None = None,
    node: str | None = None,
) -> JobSeries:
    """Of all metrics and nodes, unless some are named."""
    which = {"run_id": run_id} if node is None else {"run_id": run_id, "node": node}
    stored = archived_blocks.c
    query = select(stored.node, stored.part, stored.data).filter_by(**which)
    try:
        series = unpacked(connection.execute(query.where(*_holding(metrics))), metrics, span_ms)
    except DamagedError as error:
        raise error.of(f"the series of run {run_id}") from error
    topologies = connection.execute(select(archived_topologies).filter_by(**which))
    return JobSeries(
        series.blocks, {row.node: topology_in(row.topology) for row in topologies}, series.sources
    )


def _holding(metrics: Collection[str]) -> list[ColumnElement[bool]]:
    """A node's shared part is large, and is read only if some of the metrics have no part of their own."""
    if not (own := list({part_of(metric) for metric in metrics})):
        return []
    stored, other = archived_blocks.c, archived_blocks.alias().c
    present = select(func.count()).where(
        other.run_id == stored.run_id, other.node == stored.node, other.part.in_(own)
    )
    is_wanted = (stored.part != SHARED_PART) | (present.scalar_subquery() < len(own))
    return [stored.part.in_([SHARED_PART, *own]), is_wanted]


def archived_metrics(connection: Connection, run_id: int) -> Iterator[tuple[str, str]]:
    """Each with its source, or with an empty one. They may repeat."""
    for data in connection.scalars(select(archived_blocks.c.data).filter_by(run_id=run_id)).all():
        yield from ((label[0], label[3]) for label, _ in sizes_of(data))
