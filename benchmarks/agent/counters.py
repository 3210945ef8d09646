"""What the counter sources cost on 256 busy threads: python -m benchmarks counters

Software events on this machine's own CPUs stand in for a Xeon's, so it needs root but no counters.
"""

import os
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.agent.big_node import THREADS, BigNode
from benchmarks.agent.stand_in_counters import stand_in_counter_sources
from jobgauge.agent.node import NodeState
from jobgauge.agent.readings import Readings
from jobgauge.agent.sources.cpufreq import Cpufreq
from jobgauge.agent.sources.proc_stat import CpuSeconds
from jobgauge.agent.sources.topology import read_topology

_SAMPLES = 15


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def main(root: str) -> None:
    BigNode(Path(root))
    topology = read_topology(root)
    threads, _, memory = stand_in_counter_sources()
    for source in (threads, memory, Cpufreq()):
        before, costs = resident_mb(), []
        for now in range(_SAMPLES):
            node = NodeState(
                "n", root, now, topology, dict.fromkeys(range(THREADS), CpuSeconds(now, now)), {}
            )
            readings, started = Readings(node), time.thread_time()
            source.read(node, readings)
            costs.append(1e3 * (time.thread_time() - started))
            time.sleep(0.3)
        known = sum(value == value for value in readings.values.values())
        print(
            f"{source.name}: {known} values, {statistics.median(costs):.1f} ms of CPU a sample, "
            f"{costs[0]:.0f} ms at first, {resident_mb() - before:.1f} MB"
        )
        source.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
