"""What collectors' raw rows mean to those that read, compact and thin samples."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
from sqlalchemy import Connection

from jobgauge.series.collected import Ids, Tick
from jobgauge.series.collected_pieces import decimals_in, pieces_from_ticks, without_replaced
from jobgauge.series.pieces import Piece
from jobgauge.series.thinning import keeps_highest
from jobgauge.store.samples.chunks import RawRow, Source
from jobgauge.store.samples.collected_series import read_series, union_of, unpacked
from jobgauge.store.schema.sample_tables import collected_chunks, collected_frames, collected_nodes


def ticks_in(rows: Iterable[RawRow], layouts: dict[bytes, Ids]) -> list[Tick]:
    """Of one node, in order of time and arrival. Equal ids share an array, which `layouts` gains."""
    ticks = []
    for _, time_ms, _, series_ids, data in sorted(map(tuple, rows)):
        if series_ids not in layouts:
            layouts[series_ids] = unpacked(series_ids)
        ticks.append(Tick(time_ms, layouts[series_ids], np.frombuffer(data, "<f4")))
    return ticks


def _pieces_of(connection: Connection, rows: Sequence[RawRow], metrics: Collection[str]) -> list[Piece]:
    layouts: dict[bytes, Ids] = {}
    ticks = ticks_in(rows, layouts)
    ids = union_of(layouts.values())
    pieces = pieces_from_ticks(ticks, ids, read_series(connection, ids.tolist()))
    return [piece for piece in pieces if not metrics or piece.label[0] in metrics]


def _are_whole(rows: Sequence[RawRow], pieces: Sequence[Piece]) -> bool:
    sent = union_of(map(unpacked, {row.series_ids for row in rows}))
    return len(sent) == len({number for piece in pieces for number in piece.ids})


COLLECTORS = Source(
    "collectors",
    collected_nodes,
    collected_frames,
    collected_chunks,
    _pieces_of,
    _are_whole,
    keeps_highest,
    without_replaced=without_replaced,
    decimals_of=decimals_in,
)
