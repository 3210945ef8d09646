"""What a source can tell of a job's memory."""

from typing import NamedTuple


class MemoryUse(NamedTuple):
    peak: float  # the best estimate, over all nodes
    at_least: float
    at_most: float
    on_one_node: float  # at least
    per_node: float  # at most, on the fullest node
    per_cpu: float | None  # at most, on the node with the most per CPU
    source: str
    is_whole: bool  # measured on every node, to the job's end
    caveat: str
    assumes_even_spread: bool = False  # in `per_node`, because the real spread is unknown
    largest_task: int | None = None
    tasks: int | None = None  # how many tasks the upper end allows for
    assumes_tasks: bool = False  # their number is unknown, so there may be one for each CPU
    is_of_one_step: bool = False  # as seff gives it. Only `per_node` and `per_cpu` allow for the others
