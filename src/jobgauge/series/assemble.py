"""Frames, whose layout changes with every job's start and end, to blocks."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from jobgauge.model.catalogue import CATALOGUE, REMEDY
from jobgauge.model.frames import Frame, Layout
from jobgauge.series.block import Block, BlockKey
from jobgauge.series.frame_pieces import GroupedLayout
from jobgauge.series.pieces import Label, Piece, merged

# The node's figure for these is not a job's, even while the job has none of its own.
_NEVER_LENT = {name for name, metric in CATALOGUE.items() if not metric.shared} | {REMEDY}


def blocks_from_frames(
    node: str, frames: Iterable[Frame], layouts: Mapping[str, Layout], job: int | None
) -> list[Block]:
    """The series of one job and of the node itself. Other jobs' columns are left behind."""
    by_layout: dict[tuple[str, int], list[Frame]] = defaultdict(list)
    repeats: Counter[tuple[str, int]] = Counter()
    for frame in frames:
        # A repeated frame goes into a piece of its own, so that it only fills what the first lacks.
        repeats[frame.layout_id, frame.time_ms] += 1
        by_layout[frame.layout_id, repeats[frame.layout_id, frame.time_ms]].append(frame)
    pieces = []
    for (layout_id, _), same in by_layout.items():
        times, _, values = zip(*sorted(same), strict=True)
        pieces += GroupedLayout.of(layouts[layout_id].keys).pieces(times, values, is_bound=False)
    return blocks_from_pieces(node, merged(piece for piece in pieces if belongs_to(job, piece.label)))


def belongs_to(job: int | None, label: Label) -> bool:
    """A job has its own series, and what only the node as a whole can measure.

    The node itself has its own, and all hardware threads: a thread's value is sent once, as its job's.
    """
    metric, scope, _, owner, _ = label
    if job is None:
        return bool(scope == "hwthread" if owner else metric != REMEDY)
    return bool(owner == job if owner else scope == "node" and metric not in _NEVER_LENT)


def blocks_from_pieces(node: str, pieces: Iterable[Piece]) -> list[Block]:
    """Where they overlap, what a bound token sent stands, and then the figure of the whole node.

    Otherwise any agent's token could hide a node's own frame, by sending one for the same time.
    """
    ordered = sorted(pieces, key=lambda piece: (not piece.label[4], piece.label[3], piece.ids))
    return join_blocks(Block(BlockKey(node, *piece.label[:3]), *piece[1:]) for piece in ordered)


def join_blocks(pieces: Iterable[Block]) -> list[Block]:
    """One block per key. Where pieces overlap, the first known value stands."""
    by_key: dict[BlockKey, list[Block]] = defaultdict(list)
    for piece in pieces:
        by_key[piece.key].append(piece)
    joined = (_join(key, same) for key, same in by_key.items())
    return [block for block in joined if block.times_ms.size]


def _is_tidy(piece: Block) -> bool:
    is_ordered = (piece.times_ms[1:] > piece.times_ms[:-1]).all()
    is_known = np.isfinite(piece.values)
    return bool(
        is_ordered and (is_known.all() or (is_known.any(axis=0).all() and not np.isinf(piece.values).any()))
    )


def _join(key: BlockKey, pieces: Sequence[Block]) -> Block:
    ids = sorted({name for piece in pieces for name in piece.ids}, key=lambda name: (len(name), name))
    if len(pieces) == 1 and pieces[0].ids == tuple(ids) and _is_tidy(pieces[0]):
        return pieces[0]  # the usual case, and most of a large job's page would go into copying it
    rows = {name: row for row, name in enumerate(ids)}
    times = np.unique(np.concatenate([piece.times_ms for piece in pieces]))
    values = np.full((len(ids), len(times)), np.nan, np.float32)
    for piece in reversed(pieces):
        own_rows, columns = np.array([rows[name] for name in piece.ids]), times.searchsorted(piece.times_ms)
        first, last = columns[[0, -1]] if len(columns) else (0, 0)
        is_unbroken = last - first + 1 == len(columns) and (columns[1:] > columns[:-1]).all()
        cells = (own_rows, slice(first, last + 1)) if is_unbroken else np.ix_(own_rows, columns)
        values[cells] = np.where(np.isfinite(piece.values), piece.values, values[cells])
    known = ~np.isnan(values).all(axis=0)
    return Block(key, tuple(ids), times[known], values[:, known])
