"""The table of a job's steps, in words, for the terminal and the page."""

import heapq
from collections.abc import Callable, Sequence
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from jobgauge.analysis.history.step_table import StepUsage
from jobgauge.analysis.usage.steps import SLURMS_OWN_STEPS
from jobgauge.analysis.wording import counted, duration, number, percent, size

_Value = TypeVar("_Value")
_UNKNOWN = "-"
_LONGEST_TEXT = 24


class StepColumn(NamedTuple):
    title: str
    cells: list[str]
    importance: int  # the lowest gives way first in a narrow terminal
    is_text: bool = False


def step_table(steps: Sequence[StepUsage], most_rows: int) -> tuple[list[StepColumn], str | None]:
    """The columns that hold anything, and a sentence about the steps that were left out."""
    shown = steps if len(steps) <= most_rows else _most_telling(steps, most_rows)

    def column(
        title: str, importance: int, values: list[_Value | None], spell: Callable[[_Value], str]
    ) -> StepColumn:
        cells = [_UNKNOWN if value is None else spell(value) for value in values]
        return StepColumn(title, cells, importance, is_text=title in ("Step", "Name", "State", "Exit"))

    columns = [
        column("Step", 13, [step.step_id for step in shown], _cut),
        column(
            "Name", 7, [step.name if step.step_id not in SLURMS_OWN_STEPS else None for step in shown], _cut
        ),
        column("State", 12, [step.state for step in shown], _cut),
        column("Exit", 6, [step.exit_code if step.exit_code != "0:0" else None for step in shown], _cut),
        column("Run time", 11, [step.elapsed_s for step in shown], duration),
        column("Nodes", 3, [step.nodes if _spans_nodes(shown) else None for step in shown], number),
        column("Tasks", 8, [step.tasks for step in shown], number),
        column("CPUs", 4, [step.cpus for step in shown], number),
        column("CPU time", 9, [step.cpu_seconds for step in shown], duration),
        column("CPU use", 5, list(map(_cpu_share, shown)), percent),
        column("Largest task", 10, [step.largest_task_memory_bytes for step in shown], size),
        column("Mean task", 10, [_mean_only(step) for step in shown], size),
        column("GPUs busy", 2, [step.busy_gpus_at_most for step in shown], lambda busy: f"<= {number(busy)}"),
        column("GPU memory", 1, [step.gpu_memory_peak_bytes for step in shown], size),
        column("Read", 0, [step.disk_read_bytes for step in shown], size),
        column("Written", 0, [step.disk_written_bytes for step in shown], size),
    ]
    left_out = (
        f"{len(shown)} of {counted(len(steps), 'step')}, with the fullest, the longest and failed ones."
    )
    filled = [column for column in columns if any(cell != _UNKNOWN for cell in column.cells)]
    return filled if len(filled) > 1 else [], f"{left_out} The JSON has all." if len(shown) < len(
        steps
    ) else None


def _most_telling(steps: Sequence[StepUsage], count: int) -> list[StepUsage]:
    """In their own order."""
    places, few = range(len(steps)), count // 4
    own = (place for place in places if steps[place].step_id in ("batch", "interactive"))
    failed = (place for place in places if steps[place].state not in (None, "COMPLETED", "RUNNING"))
    fullest = heapq.nlargest(few, places, key=lambda place: steps[place].largest_task_memory_bytes or 0)
    longest = heapq.nlargest(count, places, key=lambda place: steps[place].elapsed_s or 0)
    chosen = dict.fromkeys(chain(own, islice(failed, few), fullest, longest))
    return [steps[place] for place in sorted(islice(chosen, count))]


def _spans_nodes(steps: Sequence[StepUsage]) -> bool:
    return any((step.nodes or 1) > 1 for step in steps)


def _mean_only(step: StepUsage) -> int | None:
    return None if step.largest_task_memory_bytes else step.mean_task_memory_bytes


def _cpu_share(step: StepUsage) -> float | None:
    # The script and the extern step hold the CPUs that the other steps use, so theirs would read as idle.
    if step.cpu_seconds is None or not step.cpus or not step.elapsed_s or step.step_id in SLURMS_OWN_STEPS:
        return None
    return step.cpu_seconds / (step.cpus * step.elapsed_s)


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "~"
