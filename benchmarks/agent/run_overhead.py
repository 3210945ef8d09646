"""What `jobgauge run` adds to a command of one minute, start-up and the final report included.

Run it as `python -m benchmarks run [SECONDS]`. Each command times itself, so every ratio comes from
one run, and a busy machine slows both of its sides.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.installation import build_wheel, install

_TARGET = 0.01
_WORK = """
import json, os, resource, sys, time
seconds, workers, mebibytes = map(int, sys.argv[1:])
table, end = bytearray(b"x") * (mebibytes << 20), time.monotonic() + seconds
for _ in range(workers):
    if not os.fork():
        time.sleep(seconds)
        os._exit(0)
while time.monotonic() < end:
    sum(range(10_000))
for _ in range(workers):
    os.wait()
del table
with open("/proc/self/stat") as stat:
    born = int(stat.read().rpartition(")")[2].split()[19]) / os.sysconf("SC_CLK_TCK")
used = time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
print(json.dumps([time.clock_gettime(time.CLOCK_BOOTTIME) - born, used]), flush=True)
os._exit(0)
"""
# Idle workers, and the MiB that they share.
_CASES = {"one busy process": (0, 100), "with 32 forked workers on 2 GiB": (32, 2048)}


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def added_by(run: list[str], arguments: list[int]) -> tuple[float, float, float]:
    """The command's own seconds, the seconds that it was waited for beyond those, and `run`'s CPU seconds."""
    command = [*run, "--", sys.executable, "-c", _WORK, *map(str, arguments)]
    cpu_before, start = cpu_of_children(), time.perf_counter()
    result = subprocess.run(command, check=True, capture_output=True, text=True)
    wall_s, cpu_s = time.perf_counter() - start, cpu_of_children() - cpu_before
    if "Completed in" not in result.stderr:
        raise SystemExit(f"no report was made: {result.stderr}")
    own_wall_s, own_cpu_s = json.loads(result.stdout)
    return own_wall_s, wall_s - own_wall_s, cpu_s - own_cpu_s


def main(seconds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        run = [str(install(build_wheel(folder), Path(folder) / "venv")), "run", "--output", f"{folder}/out"]
        added_by(run, [0, 0, 0])  # fills the page cache
        print(f"{f'target: under {_TARGET:.0%}':<34}{'command':>9}{'added wait':>20}{'own CPU time':>20}")
        for name, case in _CASES.items():
            own_s, *added = added_by(run, [seconds, *case])
            figures = "".join(f"{amount:>10.3f} s{amount / own_s:>8.2%}" for amount in added)
            print(f"{name:<34}{own_s:>7.1f} s{figures}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 60)
