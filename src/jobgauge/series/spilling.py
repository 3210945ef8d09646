"""Series whose values lie in a temporary file, so that the kernel can drop them when memory is short."""

import mmap
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from jobgauge.series.block import JobSeries, Times

_NO_VALUES = np.empty((0, 0), np.float32)


def spilled(parts: Iterable[JobSeries], folder: Path | None) -> JobSeries:
    """Joins parts that have no node in common. The file has no name, and goes with the last of its blocks."""
    places, topologies, sources = [], {}, {}
    known_times: dict[bytes, Times] = {}  # most blocks have the same
    with TemporaryFile(dir=folder) as file:
        for part in parts:
            topologies |= part.topologies
            sources |= part.sources
            for block in part.blocks:
                times = block.times_ms.tobytes()
                shared = known_times.setdefault(times, np.frombuffer(times, np.int64))
                places.append((replace(block, times_ms=shared, values=_NO_VALUES), file.tell()))
                file.write(block.values.astype(np.float32, copy=False).tobytes())
        if not file.tell():
            return JobSeries((), topologies, sources)
        file.flush()
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    blocks = (
        replace(block, values=np.ndarray((len(block.ids), len(block.times_ms)), np.float32, mapped, offset))
        for block, offset in places
    )
    return JobSeries(tuple(blocks), topologies, sources)
