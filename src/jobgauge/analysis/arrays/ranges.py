"""The tasks that wait together under one id, such as `123_[1-9:2,20%4]`. They are counted, never listed."""

import re

_RANGE = re.compile(r"\d+_\[([\d,:-]+)(?:%(\d{1,10}))?\]", re.ASCII)
_SPAN = re.compile(r"(\d{1,10})(?:-(\d{1,10})(?::([1-9]\d{0,9}))?)?", re.ASCII)


def is_range(job_id: str) -> bool:
    return "_[" in job_id


def count_tasks(job_id: str) -> int | None:
    """None for any other id, and for a range that was cut."""
    found = _RANGE.fullmatch(job_id)
    if found is None:
        return None
    count = 0
    for text in found.group(1).split(","):
        span = _SPAN.fullmatch(text)
        if span is None:
            return None
        first, last, stride = span.groups()
        count += len(range(int(first), int(last or first) + 1, int(stride or 1)))
    return count or None


def most_at_once(job_id: str) -> int | None:
    found = _RANGE.fullmatch(job_id)
    return int(found.group(2) or 0) or None if found else None
