"""The steps that a job's charts mark on their time axis."""

import heapq
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from jobgauge.analysis.history.step_table import StepUsage
from jobgauge.model.text import printable

MAX_MARKS = 200
_WHOLE_JOB = ("batch", "extern", "interactive")


def step_marks(steps: Sequence[StepUsage]) -> list[dict[str, Any]]:
    """For steps.js: the longest, in the order of their starts."""
    timed = [
        (step.start_time, step.elapsed_s, step)
        for step in steps
        if step.start_time and step.elapsed_s is not None and step.step_id not in _WHOLE_JOB
    ]
    return [
        {
            "start": start,
            "end": start + seconds,
            "label": printable(f"step {step.step_id} {step.name or ''}"[:40].strip()),
        }
        for start, seconds, step in sorted(heapq.nlargest(MAX_MARKS, timed, itemgetter(1)), key=itemgetter(0))
    ]
