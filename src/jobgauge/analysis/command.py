"""What is true of one command that `jobgauge run` measured, where that differs from a job.

A command asked for nothing. Inside a job it may be one of many, before, after or beside each other.
"""

from jobgauge.analysis.usage.memory_use import MemoryUse
from jobgauge.model.job import Recording

SOURCE = "agent"
PARTIAL = "Only a part of its work was measured, so it may have used more."
CPU = "Of all its processes, however brief. Busy waiting counts as use."
MEMORY = "Shared pages count once, and page cache is apart."
MEMORY_SPIKE = "A brief peak, from the kernel's record of each process. It can include mapped files."
MEMORY_UNSEEN = "At most this: it ended before it could be looked at."
DISK = "By its read and write calls, so cached files and pipes count too."
CUT_SHORT = "the recording ends before its first sample"


def recorded_memory(recording: Recording) -> MemoryUse | None:
    if (memory := recording.memory) is None:
        return None
    is_spike = memory.peak_bytes == memory.at_most_bytes > 1.1 * memory.at_least_bytes
    caveat = MEMORY_UNSEEN if not memory.at_least_bytes else MEMORY_SPIKE if is_spike else MEMORY
    return MemoryUse(
        peak=memory.peak_bytes,
        at_least=memory.at_least_bytes,
        at_most=memory.at_most_bytes,
        on_one_node=0,
        per_node=memory.fullest_node_bytes,
        per_cpu=None,
        source=SOURCE,
        is_whole=recording.is_whole,
        caveat=caveat if recording.is_whole else PARTIAL,
    )
