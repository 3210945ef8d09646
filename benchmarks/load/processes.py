"""What a server costs, with all the processes below it."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.timing import cpu_seconds

_TICKS_PER_S = os.sysconf("SC_CLK_TCK")
_LOOK_S = 0.25
_IDLE_SHARE = 0.05  # of a core


def family_of(pid: int) -> list[int]:
    family = [pid]
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(FileNotFoundError, ProcessLookupError):  # it has ended meanwhile
            family += (member for child in listing.read_text().split() for member in family_of(int(child)))
    return family


def own_cpu_s(pid: int) -> float:
    """In user and kernel mode, with the children that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return cpu_seconds(pid) + sum(map(int, fields[13:15])) / _TICKS_PER_S


def cpu_s(pid: int) -> float:
    while True:
        with suppress(FileNotFoundError, ProcessLookupError):  # then its time has moved to its parent
            return sum(map(own_cpu_s, family_of(pid)))
        os.kill(pid, 0)


def wait_until_idle(pid: int, patience_s: float = 60) -> None:
    for _ in range(int(patience_s / _LOOK_S)):
        before = cpu_s(pid)
        time.sleep(_LOOK_S)
        if cpu_s(pid) - before <= _IDLE_SHARE * _LOOK_S:
            return
    raise RuntimeError(f"process {pid} was still busy after {patience_s} s")


def peak_bytes(pid: int) -> int:
    """The sum of the kernel's high-water marks of resident memory. Shared pages count in each process."""
    return 1024 * _sum_over_family(pid, "status", "VmHWM")


def written_bytes(pid: int) -> int:
    """That it has sent towards a disk, with those of the children that have ended."""
    return _sum_over_family(pid, "io", "write_bytes")


def _sum_over_family(pid: int, file: str, field: str) -> int:
    total = 0
    for member in family_of(pid):
        with suppress(FileNotFoundError, ProcessLookupError):
            found = re.search(rf"^{field}:\s*(\d+)", Path(f"/proc/{member}/{file}").read_text(), re.MULTILINE)
            total += int(found[1]) if found else 0
    return total


def size_on_disk(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
