"""Blocks as one file in NumPy's format, with every sample. docs/job-page.md describes it."""

import io
from collections.abc import Sequence

import numpy as np
from numpy.lib.format import dtype_to_descr, write_array_header_1_0

from jobgauge.model.errors import BadInputError
from jobgauge.series.block import Block

MAX_VALUES = 30_000_000


def as_npy(blocks: Sequence[Block]) -> memoryview:
    """One record of arrays. It reads like an .npz file, whose checksums would cost more than all the rest."""
    distinct = {block.times_ms.tobytes(): block.times_ms for block in blocks}
    times = np.unique(np.concatenate(list(distinct.values())))
    sizes = [len(block.ids) for block in blocks]
    shape = sum(sizes), len(times)
    if shape[0] * shape[1] > MAX_VALUES:
        raise BadInputError(f"that is over {MAX_VALUES:,} values: ask for less time, with start and end")
    axes = {
        "time_ms": times,
        "node": np.repeat([block.key.node for block in blocks], sizes),
        "scope": np.repeat([block.key.scope for block in blocks], sizes),
        "id": np.array([name for block in blocks for name in block.ids]),
        "device": np.repeat([block.key.device for block in blocks], sizes),
    }
    fields = [(name, axis.dtype, axis.shape) for name, axis in axes.items()]
    file, record = _empty_record(np.dtype([*fields, ("values", "<f4", shape)]))
    for name, axis in axes.items():
        record[name] = axis
    for block, rows in zip(blocks, np.split(record["values"], np.cumsum(sizes[:-1])), strict=True):
        if len(block.times_ms) == len(times):
            rows[:] = block.values
        else:
            rows[:] = np.nan
            rows[:, times.searchsorted(block.times_ms)] = block.values
    return file


def _empty_record(kind: np.dtype[np.void]) -> tuple[memoryview, np.ndarray]:
    """A file, and the record inside it, so that the values are copied only once."""
    header = io.BytesIO()
    write_array_header_1_0(header, {"descr": dtype_to_descr(kind), "fortran_order": False, "shape": ()})
    file = np.empty(header.tell() + kind.itemsize, np.uint8).data
    file[: header.tell()] = header.getvalue()
    return file, np.ndarray((), kind, file, header.tell())
