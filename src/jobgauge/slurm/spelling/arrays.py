"""Array tasks that wait inside a range, such as `123_[1-9:2,20%4]`, and have no record of their own yet."""

import re
from dataclasses import replace

from jobgauge.model.job import Job

_SPAN = re.compile(r"(\d{1,10})(?:-(\d{1,10})(?::([1-9]\d{0,9}))?)?")


def holds_task(range_id: str, task_id: str) -> bool:
    array, _, spans = range_id.partition("_[")
    parent, _, index = task_id.partition("_")
    if array != parent or not index.isdecimal():
        return False
    return any(
        int(index) in range(int(first), int(last or first) + 1, int(stride or 1))
        for first, last, stride in _SPAN.findall(spans.partition("%")[0])
    )


def as_task(job: Job, task_id: str) -> Job:
    """A range's figures are per task. Its raw id is not: a task gets one when it leaves the range."""
    return replace(job, job_id=task_id, raw_id=None)
