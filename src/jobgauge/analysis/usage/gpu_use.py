"""What is known of a job's use of its GPUs."""

from typing import NamedTuple


class GpuFigure(NamedTuple):
    value: float
    source: str
    caveat: str
    is_whole: bool = False  # of every GPU and the whole run, and no mere bound
    seen: float = 1.0  # the share of the job's GPU time that the agent's samples cover


class GpuUse(NamedTuple):
    share: GpuFigure | None  # of the time, on average over the GPUs
    memory_peak: GpuFigure | None
