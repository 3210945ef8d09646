"""Stores the layouts and nodes that frames name, and remembers them, so that a usual batch needs no query.

They get a commit of their own, before the frames: a shard commits before the database that holds them.
"""

import json
import time
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import Connection

from jobgauge.model.batch import Batch
from jobgauge.model.errors import BadInputError
from jobgauge.model.frames import layout_id_of
from jobgauge.series.latest import Outline, outline_of
from jobgauge.store.database import Database
from jobgauge.store.samples.gaps import add_gaps
from jobgauge.store.samples.layouts import TRUSTED_S, add_layouts, keep_layouts, packed
from jobgauge.store.samples.nodes import NodeKey, add_nodes, set_topologies
from jobgauge.store.samples.outlines import add_outlines, checked_layout, read_outlines

MOST_REMEMBERED = 300_000  # nodes, layouts and the jobs in them: about 40 MB


class UnknownLayoutError(BadInputError):
    """The sender must repeat the batch with its layouts."""


class Shape(NamedTuple):
    """All that is kept of a layout."""

    frame_bytes: int
    jobs: tuple[int, ...]
    is_of_node: bool

    @classmethod
    def of(cls, outline: Outline) -> "Shape":
        return cls(outline.frame_bytes, outline.jobs, outline.is_of_node)


class _Sent(NamedTuple):
    packed: bytes
    outline: Outline


class Registry:
    """Holds only what is committed. Replace it once it is spent, as retention frees layouts that rest."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._trusted_until = time.monotonic() + TRUSTED_S
        self._size = 0
        self.shapes: dict[str, Shape] = {}
        self.node_ids: dict[NodeKey, int] = {}

    @property
    def is_spent(self) -> bool:
        return self._size > MOST_REMEMBERED or time.monotonic() > self._trusted_until

    def admit(self, batches: Sequence[Batch]) -> list[BadInputError | None]:
        """Why each is refused. Afterwards it knows the node and the layouts of all the others."""
        refusals = [_fault_in(batch, self.shapes) for batch in batches]
        with_news = [
            place
            for place, (batch, refusal) in enumerate(zip(batches, refusals, strict=True))
            if refusal
            or batch.gaps
            or (batch.frames and (batch.topology or key_of(batch) not in self.node_ids))
        ]
        if with_news:
            for place, refusal in zip(with_news, self._learn([batches[at] for at in with_news]), strict=True):
                refusals[place] = refusal
        return refusals

    def _learn(self, batches: list[Batch]) -> list[BadInputError | None]:
        checked: dict[str, _Sent] = {}
        sent = [self._new_layouts(batch, checked) for batch in batches]  # before the lock is taken
        unknown = {
            frame.layout_id
            for batch in batches
            for frame in batch.frames
            if frame.layout_id not in self.shapes
        }
        refusals: list[BadInputError | None] = []
        new: dict[str, _Sent] = {}
        with self._database.write_samples() as connection:
            stored = _stored_shapes(connection, unknown - checked.keys())
            for batch, own in zip(batches, sent, strict=True):
                if isinstance(own, BadInputError):
                    refusals.append(own)
                    continue
                refusals.append(_fault_in(batch, ChainMap(self.shapes, stored, _shapes_of(own))))
                new |= {} if refusals[-1] else own
            add_layouts(connection, {name: one.packed for name, one in new.items()})
            add_outlines(connection, {name: one.outline for name, one in new.items()})
            accepted = [batch for batch, refusal in zip(batches, refusals, strict=True) if not refusal]
            node_ids = self._add_nodes(connection, accepted)
        shapes = stored | _shapes_of(new)
        self.shapes |= shapes
        self.node_ids |= node_ids
        self._size += len(node_ids) + sum(2 + len(shape.jobs) for shape in shapes.values())
        return refusals

    def _new_layouts(self, batch: Batch, checked: dict[str, _Sent]) -> dict[str, _Sent] | BadInputError:
        """The nodes of a job often send the same, which `checked` holds."""
        wanted = {frame.layout_id for frame in batch.frames if frame.layout_id not in self.shapes}
        found = {}
        for name, text in _layouts_in(batch, wanted):
            if name not in checked:
                try:
                    layout = checked_layout(text)
                except BadInputError as refusal:
                    return refusal
                checked[name] = _Sent(packed(layout), outline_of(layout))
            found[name] = checked[name]
        return found

    def _add_nodes(self, connection: Connection, batches: list[Batch]) -> dict[NodeKey, int]:
        new = add_nodes(connection, {key for key in map(key_of, batches) if key not in self.node_ids})
        ids = [new.get(key) or self.node_ids[key] for key in map(key_of, batches)]
        pairs = list(zip(ids, batches, strict=True))
        set_topologies(connection, {node_id: batch.topology for node_id, batch in pairs if batch.topology})
        add_gaps(connection, [(node_id, gap) for node_id, batch in pairs for gap in batch.gaps])
        return new


def key_of(batch: Batch) -> NodeKey:
    return batch.node, batch.cluster or ""


def _fault_in(batch: Batch, shapes: Mapping[str, Shape]) -> BadInputError | None:
    for time_ms, layout_id, values in batch.frames:
        if (shape := shapes.get(layout_id)) is None:
            return UnknownLayoutError(f"layout {layout_id} is unknown: send it with the batch")
        if len(values) != shape.frame_bytes:
            return BadInputError(f"the frame at {time_ms} has not one value for each series of its layout")
    return None


def _layouts_in(batch: Batch, wanted: set[str]) -> Iterator[tuple[str, bytes]]:
    yield from ((layout.id, bytes(layout.as_json())) for layout in batch.layouts if layout.id in wanted)
    used = {frame.layout_id for frame in batch.frames}
    for text in batch.unchecked_layouts if wanted else ():
        if (name := layout_id_of(text)) not in used:  # its JSON may be spaced in another way
            with suppress(ValueError, RecursionError):
                text = json.dumps(json.loads(text)).encode()
                name = layout_id_of(text)
        if name in wanted:
            yield name, text


def _stored_shapes(connection: Connection, ids: set[str]) -> dict[str, Shape]:
    found = read_outlines(connection, keep_layouts(connection, sorted(ids))) if ids else {}
    return {name: Shape.of(outline) for name, outline in found.items()}


def _shapes_of(sent: Mapping[str, _Sent]) -> dict[str, Shape]:
    return {name: Shape.of(one.outline) for name, one in sent.items()}
