"""Memory from Slurm's accounting, which keeps the peaks of tasks and so gives a range, not a number."""

import math
from typing import NamedTuple

from jobgauge.analysis.suggestions.spread import Spread
from jobgauge.analysis.usage import caveats
from jobgauge.analysis.usage.coverage import (
    lacks_main_steps,
    lists_every_step,
    step_is_whole,
    steps_reached_every_node,
)
from jobgauge.analysis.usage.memory_use import MemoryUse
from jobgauge.analysis.usage.steps import (
    highest_sum,
    is_timed,
    known_tasks,
    likely_sum,
    ran_in_turn,
    seconds_of,
    was_killed_for_memory,
)
from jobgauge.model.job import UNNAMED_STEP, Job, Step

_ALIKE = 1.1  # sizes within this factor read as one
_TWO_SAMPLES_S = 60  # at Slurm's default interval


class _Held(NamedTuple):
    """The memory of one step."""

    step: Step
    largest: int  # one task held at least this
    tasks: int  # at most
    likely: float
    at_most: float
    is_counted: bool  # `likely` needs no guess at the number of tasks


def accounted_memory(job: Job, spread: Spread) -> MemoryUse | None:
    held, unsampled = [], []
    for step in job.steps:
        if step.largest_task_memory_bytes or step.mean_task_memory_bytes or step.all_tasks_memory_bytes:
            held.append(_held_by(job, step))
        elif step.step_id != "extern":
            unsampled.append(step)
    if any(map(was_killed_for_memory, unsampled)):
        return None  # killed between two samples: the other steps' figures would make it look small
    # The extern step holds only stray processes, so alone it says nothing about the job.
    if all(one.step.step_id == "extern" for one in held) or lacks_main_steps(job):
        return _from_seff(job)
    return _from_steps(job, spread, held, has_unsampled=bool(unsampled))


def _held_by(job: Job, step: Step) -> _Held:
    counted, largest, mean = known_tasks(step), step.largest_task_memory_bytes, step.mean_task_memory_bytes
    if step.step_id == UNNAMED_STEP:
        likely_tasks = tasks = counted or job.tasks or job.cpus or 1
    else:
        # srun starts as many tasks as the job asked for, or else one for each CPU.
        likely_tasks = counted or job.tasks or step.cpus or job.cpus or 1
        tasks = counted or max(likely_tasks, step.cpus or job.cpus or 1)
    # While a step runs, Slurm's sum and mean are of present use. Only at its end are they of the peaks.
    is_final, total = step.measured_at is None, step.all_tasks_memory_bytes
    if not largest:
        share = mean or (total or 0) // tasks
        return _Held(
            step, share, tasks, total or share * likely_tasks, total or share * tasks, bool(counted or total)
        )
    if total and total >= largest and is_final:
        total = min(total, largest * counted) if counted else total
        # In a brief step, Slurm may never have sampled some tasks, and counts them as 0.
        is_brief = not job.verified and (seconds_of(step) or math.inf) < _TWO_SAMPLES_S
        at_most = max(total, largest * tasks) if is_brief else total
        return _Held(step, largest, max(tasks, math.ceil(total / largest)), total, at_most, True)
    # A task that was never sampled lowers the mean, so that narrows only the estimate.
    each = min(mean, largest) if mean and is_final else largest
    return _Held(step, largest, tasks, max(largest, each * likely_tasks), largest * tasks, bool(counted))


def _from_steps(job: Job, spread: Spread, held: list[_Held], has_unsampled: bool) -> MemoryUse:
    fullest = max(held, key=lambda one: one.largest)
    at_least, given = fullest.largest, job.memory_bytes
    is_untimed = len(held) > 1 and not all(is_timed(o.step) or o.step.measured_at is not None for o in held)
    is_guessed = not all(one.is_counted for one in held)
    in_turn = is_untimed and ran_in_turn(job)
    bound = max(at_least, highest_sum([(one.step, one.at_most) for one in held], in_turn))
    is_exact = not (is_untimed or is_guessed) and all(one.likely == one.at_most for one in held)
    likely = bound if is_exact else _likely(job, held)
    peak = max(at_least, min(likely, given or likely))
    # Where the bound rests on guesses, what the job was given is the better one.
    at_most = max(peak, min(bound, given) if given and (is_guessed or is_untimed) else bound)
    per_node, per_cpu = _on_fullest_node(job, spread, held, bound, in_turn)
    basis = _basis(job, fullest.step, (at_least, peak, at_most), is_guessed, is_untimed)
    doubt = _doubt(job, held, has_unsampled)
    has_bound = likely <= _ALIKE * bound and all(
        one.step.largest_task_memory_bytes and (one.is_counted or job.tasks or job.cpus) for one in held
    )
    return MemoryUse(
        peak=peak,
        at_least=at_least,
        at_most=at_most,
        on_one_node=at_least,
        per_node=per_node,
        per_cpu=per_cpu,
        source="accounting",
        is_whole=doubt is None and has_bound and bool(job.nodes),
        caveat=f"{basis} {doubt}" if doubt else basis,
        assumes_even_spread=(job.nodes or 1) > 1 and not spread.counts,
        largest_task=at_least,
        tasks=fullest.tasks,
        assumes_tasks=not fullest.is_counted and fullest.tasks != job.tasks,
    )


def _likely(job: Job, held: list[_Held]) -> float:
    guessed = [one for one in held if not one.is_counted]
    if guessed and job.fullest_step_memory_bytes:
        return job.fullest_step_memory_bytes  # seff knew the number of tasks
    # A guess that would not have fitted is wrong, and casts doubt on those for the other steps.
    may_guess = all(o.step.step_id != UNNAMED_STEP and o.likely <= (job.memory_bytes or 0) for o in guessed)
    return likely_sum([(o.step, o.likely if o.is_counted or may_guess else o.largest) for o in held])


def _basis(
    job: Job, fullest: Step, figures: tuple[float, float, float], is_guessed: bool, is_untimed: bool
) -> str:
    """What the best estimate is made of."""
    at_least, peak, at_most = figures
    if is_guessed and job.fullest_step_memory_bytes:
        return _seff_caveat(job)
    if not fullest.largest_task_memory_bytes and not fullest.all_tasks_memory_bytes:
        return caveats.MEMORY_MEAN_ONLY
    if is_guessed and (at_most > _ALIKE * at_least or not job.cpus):
        return caveats.MEMORY_TASKS_ASSUMED if peak > _ALIKE * at_least else caveats.MEMORY_LARGEST_TASK
    if is_untimed and at_most > _ALIKE * peak:
        return caveats.MEMORY_STEPS_UNTIMED
    return caveats.MEMORY_SUMMED if at_most > _ALIKE * at_least else caveats.MEMORY_ONE_TASK


def _doubt(job: Job, held: list[_Held], has_unsampled: bool) -> str | None:
    # Slurm samples now and then, so a short step may have no figure, whatever it held.
    if has_unsampled:
        return caveats.MEMORY_STEP_UNSAMPLED
    if not all(step_is_whole(job, one.step) for one in held):
        return caveats.part_of_the_run(job)
    if not lists_every_step(job):
        return caveats.STEPS_MISSING
    return caveats.MEMORY_OTHER_NODES if job.nodes and not steps_reached_every_node(job) else None


def _on_fullest_node(
    job: Job, spread: Spread, held: list[_Held], bound: float, in_turn: bool
) -> tuple[float, float | None]:
    """The most on one node, and the most per CPU."""
    cpus, nodes = job.cpus or 1, job.nodes or 1
    if nodes == 1:
        return bound, bound / cpus if job.cpus else None
    # How many tasks the job has room for, if each node is as full as those of its densest step.
    slots = max(
        job.tasks or 1, *(one.tasks * nodes / (one.step.nodes or _fewest_nodes(job, one)) for one in held)
    )
    # Where the spread over nodes is unknown, a node may hold as little as one task's CPUs.
    counts = spread.counts or (max(1, int(cpus / slots)), math.ceil(cpus / nodes))
    by_count = {}
    for count in counts:
        room = math.ceil(round(slots * count / cpus, 6))
        by_count[count] = highest_sum([(one.step, _on_node(one, room)) for one in held], in_turn)
    per_cpu = max(need / count for count, need in by_count.items()) if job.cpus else None
    return max(by_count.values()), per_cpu


def _fewest_nodes(job: Job, held: _Held) -> int:
    """A step that does not name its nodes may have kept to as few as its CPUs allow."""
    nodes = job.nodes or 1
    if held.step.step_id == UNNAMED_STEP or not held.step.cpus or not job.cpus:
        return nodes
    return min(nodes, math.ceil(held.step.cpus * nodes / job.cpus))


def _on_node(held: _Held, room_for_tasks: int) -> float:
    """A step may fill the node, but leaves a task for each of its other nodes."""
    tasks = max(1, min(room_for_tasks, held.tasks - (held.step.nodes or 1) + 1))
    return min(held.largest * tasks, held.at_most)


def _seff_caveat(job: Job) -> str:
    return caveats.MEMORY_SEFF_BOUND if job.fullest_step_is_one_task is False else caveats.MEMORY_SEFF_STEP


def _from_seff(job: Job) -> MemoryUse | None:
    figure, cpus = job.fullest_step_memory_bytes, job.cpus
    if not figure:
        return None
    # seff picks the step with the largest task, so one of many smaller tasks may have held more.
    # Beside the script, each CPU may have run one.
    largest_at_most = figure if job.fullest_step_is_one_task is not False else figure / 2
    bound = max(figure, largest_at_most * ((cpus or 1) + 1))
    at_least = figure / max(cpus or 1, job.tasks or 1) if job.fullest_step_is_one_task is False else figure
    return MemoryUse(
        peak=figure,
        at_least=at_least,
        at_most=figure,
        on_one_node=at_least / (job.nodes or 1),
        per_node=bound,
        per_cpu=bound / cpus if cpus else None,
        source="accounting",
        is_whole=bool(cpus) and job.nodes == 1 and job.has_ended,
        caveat=_seff_caveat(job),
        is_of_one_step=True,
    )
