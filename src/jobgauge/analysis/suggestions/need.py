"""What a run needed, whether or not that led to a finding. A request for several runs must cover it."""

from dataclasses import dataclass

from jobgauge.analysis.measured import MeasuredJob


@dataclass(frozen=True)
class MemoryNeed:
    per_node_bytes: int  # at most, on the fullest node
    per_cpu_bytes: int | None  # at most, on the node with the most for each CPU
    is_whole: bool  # measured on every node, to the run's end


def memory_need_of(measured: MeasuredJob) -> MemoryNeed | None:
    use = measured.memory
    return MemoryNeed(round(use.per_node), round(use.per_cpu or 0) or None, use.is_whole) if use else None
