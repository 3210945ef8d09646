"""Reads a node's samples, whether they are still raw or already in chunks.

A chunk's `time_ms` is the start of its period. Where one chunk cannot hold a period, the next has the next
millisecond. Its `part` names a group of metrics, and is negative where the samples were thinned.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import Connection, Row, Table, select

from jobgauge.series.block import Span
from jobgauge.series.codec import SHARED_PART, DamagedError, decode, part_of, parts_with, usual_decimals
from jobgauge.series.pieces import Label, Piece, during, merged
from jobgauge.store.engines.in_parts import in_parts
from jobgauge.store.samples.period_statements import Statements, statements_on
from jobgauge.store.shards.placement import reaching

PERIOD_MS = 3_600_000
_NODES_PER_QUERY = 16

RawRow: TypeAlias = Row[*tuple[Any, ...]]


class Source(NamedTuple):
    """One kind of sender: its tables, and what its raw rows mean."""

    senders: str  # as progress names them
    nodes: Table
    frames: Table
    chunks: Table
    # Takes whole raw rows of one node in ascending time, and metrics or none for all. Gives the values
    # that stand first. It leaves out those that name what the snapshot lacks.
    pieces_of: Callable[[Connection, Sequence[RawRow], Collection[str]], list[Piece]]
    are_whole: Callable[[Sequence[RawRow], Sequence[Piece]], bool]  # nothing of the rows was left out
    keeps_highest: Callable[[Label], bool]  # when it is thinned; else the mean
    # Of two values for one series and time, the earlier stands, unless this takes it out.
    without_replaced: Callable[[Sequence[list[Piece]]], list[list[Piece]]] = list
    decimals_of: Callable[[Piece], int] = usual_decimals

    @property
    def statements(self) -> Statements:
        return statements_on(self.frames, self.chunks)

    def merged(self, oldest_first: Sequence[list[Piece]]) -> list[Piece]:
        return merged(piece for pieces in self.without_replaced(oldest_first) for piece in pieces)


def period_of(time_ms: int) -> int:
    return time_ms - time_ms % PERIOD_MS


def read_pieces(
    connection: Connection,
    source: Source,
    node_ids: Sequence[int],
    span_ms: Span,
    metrics: Collection[str] = (),
    wanted: Callable[[Label], bool] = bool,
    also_thinned: bool = False,
) -> Iterator[tuple[int, list[Piece]]]:
    """Of each node that has any, with one piece for each label with the same ids.

    `metrics` and `wanted` may narrow them. A job must not be measured by thinned samples.
    """

    def is_wanted(label: Label) -> bool:
        return (not metrics or label[0] in metrics) and wanted(label)

    for some in in_parts(node_ids, _NODES_PER_QUERY):
        with reaching(connection, some):
            raw = _raw_rows(connection, source.frames, some, span_ms)
            stored = _chunk_rows(connection, source.chunks, some, span_ms, metrics, also_thinned)
        for node_id in some:
            with naming_damage(connection, source, node_id):
                whole = [_decoded(parts, metrics, is_wanted) for parts in stored[node_id, False].values()]
                thinned = [_decoded(parts, metrics, is_wanted) for parts in stored[node_id, True].values()]
                if rows := raw.pop(node_id, None):
                    of_rows = source.pieces_of(connection, rows, metrics)
                    whole.append([piece for piece in of_rows if wanted(piece.label)])
            pieces = source.merged(whole)
            if thinned:
                pieces = merged([*pieces, *source.merged(thinned)])
            if pieces := during(pieces, span_ms):
                yield node_id, pieces


@contextmanager
def naming_damage(connection: Connection, source: Source, node_id: int) -> Iterator[None]:
    try:
        yield
    except DamagedError as error:
        name = connection.scalar(select(source.nodes.c.name).filter_by(id=node_id))
        raise error.of(f"the samples of node {name}") from error


def _decoded(
    parts: dict[int, bytes], metrics: Collection[str], wanted: Callable[[Label], bool]
) -> list[Piece]:
    return [piece for part in parts_with(metrics, parts) for piece in decode(parts[part], wanted)]


def _raw_rows(
    connection: Connection, frames: Table, node_ids: Sequence[int], span_ms: Span
) -> dict[int, list[RawRow]]:
    query = select(frames).where(frames.c.node_id.in_(node_ids), frames.c.time_ms.between(*span_ms))
    found: dict[int, list[RawRow]] = defaultdict(list)
    for row in connection.execute(query.order_by(frames.c.node_id, frames.c.time_ms)).all():
        found[row[0]].append(row)
    return found


def _chunk_rows(
    connection: Connection,
    chunks: Table,
    node_ids: Sequence[int],
    span_ms: Span,
    metrics: Collection[str],
    also_thinned: bool,
) -> dict[tuple[int, bool], dict[int, dict[int, bytes]]]:
    """By node and whether they are thinned, then by time, then by part."""
    periods = period_of(span_ms[0]), period_of(span_ms[1]) + PERIOD_MS - 1
    query = select(chunks).where(chunks.c.node_id.in_(node_ids), chunks.c.time_ms.between(*periods))
    if metrics:
        parts = [SHARED_PART, *map(part_of, metrics)]
        query = query.where(chunks.c.part.in_(parts + [~part for part in parts if also_thinned]))
    elif not also_thinned:
        query = query.where(chunks.c.part >= 0)
    found: dict[tuple[int, bool], dict[int, dict[int, bytes]]] = defaultdict(lambda: defaultdict(dict))
    for node_id, time_ms, part, data in connection.execute(
        query.order_by(chunks.c.node_id, chunks.c.time_ms)
    ):
        found[node_id, part < 0][time_ms][max(part, ~part)] = data
    return found
