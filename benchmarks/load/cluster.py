"""A seeded cluster: its jobs, and what each node's agent would send at each tick."""

import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.load.node_series import JOB_TOTALS, TOPOLOGY, series_of
from benchmarks.load.schedule import CLUSTER, Booking, busy_schedule, node_name
from benchmarks.load.values import table_of
from jobgauge.model.batch import Batch
from jobgauge.model.frames import Frame, Layout
from jobgauge.model.job import Job

INTERVAL_S = 30


class Stretch(NamedTuple):
    """Samples of one node that share a layout."""

    layout: Layout
    times: NDArray[np.int64]  # in seconds
    values: NDArray[np.float32]  # a row for each time


class Cluster:
    """Its nodes sample at each of `ticks`. The same arguments give the same values.

    Without `bookings` it is busy, with jobs that begin no earlier than its samples.
    """

    def __init__(
        self, nodes: int, ticks: range, bookings: list[Booking] | None = None, seed: int = 1
    ) -> None:
        self.nodes, self.ticks, self._seed = range(nodes), ticks, seed
        start = ticks[0] - INTERVAL_S
        if bookings is None:
            busy = busy_schedule(nodes, start, ticks[-1], seed)
            bookings = [booking._replace(start=max(booking.start, start)) for booking in busy]
        self.bookings = bookings
        self._on_node: dict[int, list[Booking]] = defaultdict(list)
        for booking in self.bookings:
            for node in booking.nodes:
                self._on_node[node].append(booking)

    def jobs(self, now: int) -> list[Job]:
        return [booking.as_job(now) for booking in self.bookings if booking.start <= now]

    def stretches(self, node: int, ticks: range | None = None) -> Iterator[Stretch]:
        """In the order of time. The noise depends on the first of `ticks`."""
        ticks = self.ticks if ticks is None else ticks
        near = [one for one in self._on_node[node] if one.start < ticks[-1] and one.end >= ticks[0]]
        for running, group in groupby(ticks, lambda at: tuple(b for b in near if b.start < at <= b.end)):
            times = np.array(list(group))
            layout, columns, scales = series_of(running)
            exact = table_of(node, running, times, self._seed)[:, columns]
            values = (np.rint(exact * scales) / scales).astype("<f4", order="C")
            yield Stretch(layout, times, values)
            for booking in sorted(running, key=lambda booking: booking.end):
                if times[-1] < booking.end < min(times[-1] + INTERVAL_S, ticks[-1]):
                    yield _last_words(booking, layout, values)

    def batches(self, node: int, ticks: range | None = None) -> Iterator[Batch]:
        """One for each tick. Each has its layouts and the topology, which a sender may leave out."""
        frames: list[Frame] = []
        layouts: dict[str, Layout] = {}
        for layout, times, values in self.stretches(node, ticks):
            for moment, row in zip(times.tolist(), values, strict=True):
                frames.append(Frame(1000 * moment, layout.id, row.tobytes()))
                layouts[layout.id] = layout
                if moment % INTERVAL_S == 0:
                    yield Batch(node_name(node), tuple(frames), CLUSTER, tuple(layouts.values()), TOPOLOGY)
                    frames, layouts = [], {}


def ticks_before(end: float, count: int) -> range:
    last = int(end) // INTERVAL_S * INTERVAL_S
    return range(last - (count - 1) * INTERVAL_S, last + 1, INTERVAL_S)


def ticks_of_past_hours(count: int) -> range:
    """They end with an hour, as what is compacted does."""
    return ticks_before(time.time() // 3600 * 3600 - 1, count)


def joined(batches: list[Batch]) -> Batch:
    """As an agent sends what has waited in its spool."""
    layouts = {layout.id: layout for batch in batches for layout in batch.layouts}
    frames = tuple(frame for batch in batches for frame in batch.frames)
    return batches[0]._replace(frames=frames, layouts=tuple(layouts.values()))


def _last_words(booking: Booking, layout: Layout, values: NDArray[np.float32]) -> Stretch:
    """An agent sends a job's totals when it ends, in a frame of their own between two ticks."""
    places = [n for n, key in enumerate(layout.keys) if key.job == booking.id and key.metric in JOB_TOTALS]
    return Stretch(Layout.of(layout.keys[n] for n in places), np.array([booking.end]), values[-1:, places])
