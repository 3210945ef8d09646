"""Series whose values lie in a temporary file, of which little is in the process's memory at a time."""

import mmap
import threading
import time
import weakref
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from jobgauge.model.topology import Topology
from jobgauge.series.block import JobSeries, Times

_NO_VALUES = np.empty((0, 0), np.float32)
_MOST_MAPPED_BYTES, _LOOK_S = 16 << 20, 0.01


def spilled(parts: Iterable[JobSeries], folder: Path | None) -> JobSeries:
    """Joins parts that have no node in common. The file has no name, and goes with the last of its blocks."""
    places, topologies, sources = [], dict[str, Topology](), dict[tuple[str, str], str]()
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
    threading.Thread(target=_release_pages, args=(weakref.ref(mapped),), daemon=True).start()
    blocks = (
        replace(block, values=np.ndarray((len(block.ids), len(block.times_ms)), np.float32, mapped, offset))
        for block, offset in places
    )
    return JobSeries(tuple(blocks), topologies, sources)


def _release_pages(mapping: "weakref.ref[mmap.mmap]") -> None:
    """Hands pages back to the kernel's cache. Else all that were ever read would count as this process's."""
    least = _bytes_of_files()
    while (mapped := mapping()) is not None:
        if _bytes_of_files() > least + _MOST_MAPPED_BYTES:
            mapped.madvise(mmap.MADV_DONTNEED)
            least = _bytes_of_files()
        del mapped
        time.sleep(_LOOK_S)


def _bytes_of_files() -> int:
    """Of those that are mapped and resident."""
    return int(Path("/proc/self/statm").read_bytes().split()[2]) * mmap.PAGESIZE
