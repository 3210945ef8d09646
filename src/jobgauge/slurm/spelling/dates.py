"""Dates as Slurm prints them, and as spreadsheets spell them again."""

import re
from contextlib import suppress
from datetime import datetime

_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(?:Z|[+-]\d\d:?\d\d)?", re.ASCII)
_SPELLED = re.compile(r"(.{6,30}?),?[ T](\d\d?):(\d\d)(?::(\d\d))? ?([AP]M)?", re.ASCII)
_YEAR_LAST = re.compile(r"(\d\d?)[/-](\d\d?)[/-](\d\d|\d{4})", re.ASCII)
_DAY_FORMATS = ("%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", "%d-%b-%Y", "%d-%b-%y")
_WORDED_FORMATS = ("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y")
_NOT_A_TIME = "is not a time such as 2025-11-12T02:28:22: unset SLURM_TIME_FORMAT and save it again"


def parse_date_and_time(text: str) -> datetime:
    text = text.upper()
    if _ISO.fullmatch(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    elif found := _SPELLED.fullmatch(text):
        day_text, hour, minute, second, half = found.groups()
        day = _parse_day(day_text)
        hours = int(hour) % 12 + (12 if half == "PM" else 0) if half else int(hour)
        with suppress(ValueError):
            return day.replace(hour=hours, minute=int(minute), second=int(second or 0))
    raise ValueError(_NOT_A_TIME)


def _parse_day(text: str) -> datetime:
    formats: tuple[str, ...] = _DAY_FORMATS + _WORDED_FORMATS
    if found := _YEAR_LAST.fullmatch(text):
        year = "%Y" if len(found.group(3)) == 4 else "%y"
        text, formats = text.replace("-", "/"), (f"%m/%d/{year}", f"%d/%m/{year}")
    days = set()
    for day_format in formats:
        with suppress(ValueError):
            days.add(datetime.strptime(text, day_format))  # noqa: DTZ007 - the caller places it in a zone
    if len(days) > 1:
        raise ValueError("is ambiguous, as its day or its month may come first: save dates as 2025-11-12")
    if not days:
        raise ValueError(_NOT_A_TIME)
    return days.pop()
