"""Blocks as one file in NumPy's format, with every sample. docs/job-page.md describes it."""

import io
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.lib.format import dtype_to_descr, write_array_header_1_0

from jobgauge.model.errors import BadInputError
from jobgauge.series.block import Block, Times

MAX_VALUES = 30_000_000


def as_npy(blocks: Sequence[Block]) -> tuple[int, Iterator[bytes]]:
    """The size and the bytes of one record of arrays. An .npz file's checksums would double the cost."""
    distinct = {block.times_ms.tobytes(): block.times_ms for block in blocks}
    times = np.unique(np.concatenate(list(distinct.values())))
    sizes = [len(block.ids) for block in blocks]
    shape = sum(sizes), len(times)
    check_size(shape[0] * shape[1])
    axes = {
        "time_ms": times,
        "node": np.repeat([block.key.node for block in blocks], sizes),
        "scope": np.repeat([block.key.scope for block in blocks], sizes),
        "id": np.array([name for block in blocks for name in block.ids]),
        "device": np.repeat([block.key.device for block in blocks], sizes),
    }
    fields = [(name, axis.dtype, axis.shape) for name, axis in axes.items()]
    record, header = np.dtype([*fields, ("values", np.float32, shape)]), io.BytesIO()
    write_array_header_1_0(header, {"descr": dtype_to_descr(record), "fortran_order": False, "shape": ()})
    start = b"".join([header.getvalue(), *(axis.tobytes() for axis in axes.values())])
    return header.tell() + record.itemsize, chain([start], (_rows(block, times) for block in blocks))


def check_size(values: int) -> None:
    if values > MAX_VALUES:
        raise BadInputError(f"that is over {MAX_VALUES:,} values: ask for less time, with start and end")


def _rows(block: Block, times: Times) -> bytes:
    if len(block.times_ms) == len(times):
        return np.asarray(block.values, np.float32).tobytes()
    rows = np.full((len(block.ids), len(times)), np.nan, np.float32)
    rows[:, times.searchsorted(block.times_ms)] = block.values
    return rows.tobytes()
