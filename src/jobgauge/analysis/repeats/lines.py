"""A suggestion's lines, by the resource that each is for."""

import re
from functools import lru_cache
from typing import NamedTuple

from jobgauge.analysis.suggestions.rounding import MIB
from jobgauge.analysis.suggestions.suggestion import Suggestion

_MEMORY = re.compile(r"#SBATCH (--mem(?:-per-[cg]pu)?)=(\d+)([MGT])")
_TASKS = re.compile(r"--ntasks=(\d+)")


class Lines(NamedTuple):
    shape: tuple[str, ...]  # on nodes, tasks, CPUs and GPUs
    memory_option: str | None
    memory_amount: int
    tasks: int | None


def lines_of(suggestion: Suggestion) -> Lines:
    return _sorted_out(tuple(suggestion.sbatch))


@lru_cache(maxsize=4096)  # an array's tasks have few different ones
def _sorted_out(lines: tuple[str, ...]) -> Lines:
    shape, option, amount = [], None, 0
    for line in lines:
        if found := _MEMORY.fullmatch(line):
            option, amount = found[1], int(found[2]) * MIB * 1024 ** "MGT".index(found[3])
        elif not line.startswith("#SBATCH --time="):
            shape.append(line)
    tasks = _TASKS.search(" ".join(shape))
    return Lines(tuple(shape), option, amount, int(tasks[1]) if tasks else None)
