"""What a server costs, with all the processes below it."""

import os
import re
from contextlib import suppress
from pathlib import Path

_TICKS_PER_S = os.sysconf("SC_CLK_TCK")


def family_of(pid: int) -> list[int]:
    family = [pid]
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(FileNotFoundError, ProcessLookupError):  # it has ended meanwhile
            family += (member for child in listing.read_text().split() for member in family_of(int(child)))
    return family


def own_cpu_s(pid: int) -> float:
    """In user and kernel mode, with the children that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / _TICKS_PER_S


def cpu_s(pid: int) -> float:
    return sum(map(own_cpu_s, family_of(pid)))


def peak_bytes(pid: int) -> int:
    """The sum of the kernel's high-water marks of resident memory. Shared pages count in each process."""
    marks = (
        re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{member}/status").read_text()) for member in family_of(pid)
    )
    return 1024 * sum(int(mark[1]) for mark in marks if mark)


def size_on_disk(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
