"""The kinds of step, their lengths, and sums over those that ran at the same time."""

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate

from jobgauge.model.job import ENDED_STATES, UNNAMED_STEP, Job, Step

# The batch script, the interactive shell and the holder of stray processes: one task each.
SLURMS_OWN_STEPS = ("batch", "interactive", "extern")
_NOT_LAUNCHED = (*SLURMS_OWN_STEPS, UNNAMED_STEP)


def launched_steps(job: Job) -> list[Step]:
    """Those that srun started."""
    return [step for step in job.steps if step.step_id not in _NOT_LAUNCHED]


def known_tasks(step: Step) -> int | None:
    return step.tasks or (1 if step.step_id in SLURMS_OWN_STEPS else None)


def has_ended(job: Job, step: Step) -> bool:
    return step.end_time is not None or step.state in ENDED_STATES or (job.has_ended and not step.state)


def was_killed_for_memory(step: Step) -> bool:
    return step.state == "OUT_OF_MEMORY" or step.exit_code == "0:125"


def seconds_of(step: Step) -> int | None:
    if step.elapsed_s is not None or step.start_time is None or step.end_time is None:
        return step.elapsed_s
    return max(0, step.end_time - step.start_time)


def ran_in_turn(job: Job) -> bool:
    """For steps without times: no two had room on the job's CPUs, and they fit its run end to end."""
    launched = launched_steps(job)
    if len(launched) < 2 or not job.cpus or job.elapsed_s is None:
        return False
    if any(
        s.start_time is not None or s.elapsed_s is None or 2 * (s.cpus or 0) <= job.cpus for s in launched
    ):
        return False
    return sum(step.elapsed_s or 0 for step in launched) <= job.elapsed_s


def highest_sum(amounts: Iterable[tuple[Step, float]], in_turn: bool = False) -> float:
    """The most that concurrent steps add up to. A step without times may overlap all others."""
    changes: list[tuple[float, float]] = []
    throughout = highest_in_turn = 0.0
    for step, amount in amounts:
        if in_turn and step.step_id not in _NOT_LAUNCHED:
            highest_in_turn = max(highest_in_turn, amount)
        elif step.start_time is None:
            throughout += amount
        else:
            # Times are whole seconds: a step that starts as another ends follows it.
            end = max(_end_of(step) or math.inf, step.start_time + 0.5)
            changes += ((step.start_time, amount), (end, -amount))
    changes.sort()
    return throughout + highest_in_turn + max(accumulate([change for _, change in changes], initial=0.0))


def likely_sum(amounts: Sequence[tuple[Step, float]]) -> float:
    """Like `highest_sum`, but adds only steps that are known to have overlapped: by times, or in sstat."""
    placed = [(step, amount) for step, amount in amounts if step.measured_at is not None or is_timed(step)]
    if len(placed) == len(amounts):
        return highest_sum(placed)
    return max(highest_sum(placed), *[amount for _, amount in amounts])


def is_timed(step: Step) -> bool:
    return step.start_time is not None and (_end_of(step) is not None or step.state == "RUNNING")


def _end_of(step: Step) -> int | None:
    if (
        step.end_time is None
        and step.start_time
        and step.elapsed_s is not None
        and step.state in ENDED_STATES
    ):
        return step.start_time + step.elapsed_s
    return step.end_time
