"""What one run of a command costs, and what a process has cost so far."""

import os
import resource
import subprocess
import time
from typing import NamedTuple


class Timing(NamedTuple):
    wall_s: float
    cpu_s: float  # with its children. A busy machine changes this much less


def run_timed(command: list[str]) -> tuple[Timing, str]:
    wall, cpu = time.perf_counter(), _children_cpu_s()
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return Timing(time.perf_counter() - wall, _children_cpu_s() - cpu), output


def cpu_seconds(pid: int) -> float:
    """With the threads that have ended. /proc counts in 10 ms, and would call a short task free."""
    try:
        return time.clock_gettime(~pid << 3 | 2)  # the number that clock_getcpuclockid gives
    except OSError as error:
        raise ProcessLookupError(f"there is no process {pid}") from error


def print_load() -> None:
    print(f"Load average over the last minute: {os.getloadavg()[0]:.1f}, on {os.cpu_count()} CPUs")


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
