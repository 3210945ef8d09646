"""Writes the agents' raw frames."""

import time

from sqlalchemy import Connection

from jobgauge.model.batch import Batch
from jobgauge.model.errors import BadInputError
from jobgauge.model.frames import VALUE_SIZE
from jobgauge.store.samples.bulk import insert_new
from jobgauge.store.samples.layouts import add_layouts, read_layouts
from jobgauge.store.samples.nodes import note_node
from jobgauge.store.schema import frames

# A frame from further ahead would pass for a fresh one later on.
MAX_CLOCK_LEAD_MS = 30_000


class UnknownLayoutError(BadInputError):
    """The sender must repeat the batch with its layouts."""


def add_batch(connection: Connection, batch: Batch) -> set[int]:
    """Returns the jobs that the frames name. A batch that is refused writes nothing."""
    sent = {layout.id: layout for layout in batch.layouts}
    used = {frame.layout_id for frame in batch.frames}
    known = {**read_layouts(connection, used - sent.keys()), **sent}
    for frame in batch.frames:
        if frame.layout_id not in known:
            raise UnknownLayoutError(f"layout {frame.layout_id} is unknown: send it with the batch")
        if len(frame.values) != len(known[frame.layout_id].keys) * VALUE_SIZE:
            raise BadInputError(
                f"the frame at {frame.time_ms} has not one value for each series of its layout"
            )
    if not batch.frames:
        return set()
    add_layouts(connection, [sent[name] for name in used & sent.keys()])
    node_id = note_node(connection, batch, known)
    bound_until_ms = time.time() * 1000 + MAX_CLOCK_LEAD_MS if batch.is_bound else 0
    rows = [
        {"node_id": node_id, "time_ms": at, "layout_id": name, "data": data, "is_bound": at < bound_until_ms}
        for at, name, data in batch.frames
    ]
    insert_new(connection, frames, rows)
    return {job for name in used for job in known[name].jobs}
