"""Writes the agents' raw frames."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from jobgauge.model.batch import Batch
from jobgauge.model.errors import JobgaugeError
from jobgauge.store.database import Database
from jobgauge.store.errors import ShardError, StoreError
from jobgauge.store.samples.arrivals import note_arrivals
from jobgauge.store.samples.bulk import insert_new
from jobgauge.store.samples.nodes import Times, note_times
from jobgauge.store.samples.partitions import by_shard
from jobgauge.store.samples.registry import Registry, Shape, key_of
from jobgauge.store.schema.sample_tables import frames

# A frame from further ahead would pass for a fresh one later on.
MAX_CLOCK_LEAD_MS = 30_000
# Less may be the time that a batch took on its way.
WRONG_CLOCK_FROM_MS = 10_000


class FrameWriter:
    def __init__(self, database: Database) -> None:
        self._database, self._registry = database, Registry(database)

    def add(self, batches: Sequence[Batch]) -> list[JobgaugeError | None]:
        """Gives for each why it was refused or which shard failed, or None once it is committed."""
        if self._registry.is_spent:
            self._registry = Registry(self._database)
        try:
            return self._add(batches, self._registry)
        except StoreError:
            self._registry = Registry(self._database)  # what comes back may be a standby that lagged
            raise

    def _add(self, batches: Sequence[Batch], registry: Registry) -> list[JobgaugeError | None]:
        outcomes: list[JobgaugeError | None] = [*registry.admit(batches)]
        places: dict[int, list[int]] = defaultdict(list)
        for place, batch in enumerate(batches):
            if batch.frames and outcomes[place] is None:
                places[registry.node_ids[key_of(batch)]].append(place)
        for node_ids in by_shard(self._database, places):
            of_shard = [(node_id, batches[place]) for node_id in node_ids for place in places[node_id]]
            try:
                with self._database.write_samples() as connection:
                    _write(connection, of_shard, registry.shapes)
            except ShardError as error:
                for node_id in node_ids:
                    for place in places[node_id]:
                        outcomes[place] = error
        return outcomes


def _write(connection: Connection, batches: list[tuple[int, Batch]], shapes: Mapping[str, Shape]) -> None:
    now_ms = int(time.time() * 1000)
    rows, times, jobs = [], [], dict[int, int]()
    for node_id, batch in batches:
        bound_until_ms = now_ms + MAX_CLOCK_LEAD_MS if batch.is_bound else 0
        last_ms = of_node_ms = 0
        for at, name, data in batch.frames:
            is_bound, shape = at < bound_until_ms, shapes[name]
            rows.append(
                {"node_id": node_id, "time_ms": at, "layout_id": name, "data": data, "is_bound": is_bound}
            )
            if at > last_ms:
                last_ms = at
            if at > of_node_ms and shape.is_of_node:
                of_node_ms = at
            for job in shape.jobs:
                if at <= jobs.get(job, at):
                    jobs[job] = at
        times.append(_times_of(node_id, batch, last_ms, of_node_ms, now_ms))
    insert_new(connection, frames, rows)
    note_times(connection, times)
    note_arrivals(connection, jobs)


def _times_of(node_id: int, batch: Batch, last_ms: int, of_node_ms: int, now_ms: int) -> Times:
    """By the server's clock, and never ahead of it: a wrong clock must neither hide silence nor feign it."""
    offset_ms = batch.sent_ms - (batch.received_ms or now_ms) if batch.sent_ms else 0
    if abs(offset_ms) < WRONG_CLOCK_FROM_MS:
        offset_ms = 0
    latest_ms = of_node_ms and min(of_node_ms - offset_ms, now_ms)
    return Times(node_id, min(last_ms - offset_ms, now_ms), latest_ms, of_node_ms, offset_ms)
