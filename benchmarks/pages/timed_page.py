"""What one request for a list or a dashboard costs."""

import ctypes
import sys
import time

import httpx2

from benchmarks.timing import Timing


def cpu_clock_of(pid: int) -> int:
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        sys.exit("cannot read the server's CPU time")
    return clock.value


def timed(client: httpx2.Client, path: str, clock: int) -> Timing:
    """The CPU time is that of the serving process, with whatever else it does meanwhile."""
    wall, cpu = time.perf_counter(), time.clock_gettime(clock)
    answer = client.get(path).raise_for_status()
    timing = Timing(time.perf_counter() - wall, time.clock_gettime(clock) - cpu)
    if not any(sign in answer.text for sign in ("<tbody", '"job_id"', '"rows":[{')):
        sys.exit(f"{path} shows nothing")
    return timing
