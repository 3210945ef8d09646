"""What one request for a list or a dashboard costs."""

import sys
import time

import httpx2

from benchmarks.timing import Timing, cpu_seconds


def timed(client: httpx2.Client, path: str, pid: int) -> Timing:
    """The CPU time is that of the serving process, with whatever else it does meanwhile."""
    wall, cpu = time.perf_counter(), cpu_seconds(pid)
    answer = client.get(path).raise_for_status()
    timing = Timing(time.perf_counter() - wall, cpu_seconds(pid) - cpu)
    if not any(sign in answer.text for sign in ("<tbody", '"job_id"', '"rows":[{')):
        sys.exit(f"{path} shows nothing")
    return timing
