"""Slurm's spellings of single values. Each parser gives None for "not set", and ValueError for nonsense."""

import re
from collections.abc import Callable, Mapping
from datetime import tzinfo
from functools import lru_cache
from typing import TypeVar

from jobgauge.model.text import quoted
from jobgauge.slurm.spelling.dates import parse_date_and_time

_T = TypeVar("_T")

MIB = 1 << 20
_UNSET = {"", "(null)", "n/a", "none", "none assigned", "unknown"}
_NO_DURATION = _UNSET | {"unlimited", "infinite", "partition_limit", "not_set", "invalid"}
_SIZE = re.compile(r"(\d{1,20}(?:\.\d{1,9})?|\.\d{1,9})([KMGTP]?)", re.IGNORECASE | re.ASCII)
_DURATION = re.compile(r"(?:(\d{1,15})-)?(?:(\d{1,6}):)?(\d{1,6}):(\d\d)(?:[.,](\d{1,6}))?", re.ASCII)
_SLURMS_TIME = re.compile(r"(\d{4}-\d\d-\d\dT\d\d):([0-5]\d):([0-5]\d)", re.ASCII)
_COUNT = re.compile(r"(\d{1,10})(?:-\d{1,10})?", re.ASCII)
_UNSET_SECONDS = 10**14  # sstat prints 2**64 seconds
_UNSET_SIZE = 2**62  # Slurm's marks for "no value" lie just below 2**64
_UNITS = {prefix: 1 << 10 * power for power, prefix in enumerate("KMGTP", 1)}
LATEST_TIME = 2**33


def parse_text(text: str) -> str | None:
    return None if text.strip().lower() in _UNSET else text


def parse_user_text(text: str) -> str | None:
    """A name or a path, where "none" is a value like any other."""
    return None if text in ("", "(null)") else text


def parse_count(text: str) -> int | None:
    """A whole number, or the least of a range such as a pending job's `2-4` nodes."""
    if parse_text(text) is None:
        return None
    if found := _COUNT.fullmatch(text):
        return int(found.group(1))
    if text[-1] in "KM":  # sacct writes 1024 nodes as 1K
        count = parse_size(text) or 0
        if count < 10**10:
            return count
    raise ValueError("is not a whole number")


def parse_size(text: str, bare_unit: int = 1) -> int | None:
    if len(text) < 11 and text[:-1].isdecimal() and text[-1] in "KM":
        return int(text[:-1]) * _UNITS[text[-1]]
    if len(text) < 12 and text.isdecimal() and bare_unit <= MIB:
        return int(text) * bare_unit
    found = _SIZE.fullmatch(text)
    if found is None:
        if parse_text(text) is None:
            return None
        raise ValueError("is not a size such as 500M or 1.5G")
    number, prefix = found.groups()
    unit = _UNITS[prefix.upper()] if prefix else bare_unit
    size = round(float(number) * unit) if "." in number else int(number) * unit
    return size if size < _UNSET_SIZE else None


def parse_mebibytes(text: str) -> int | None:
    """Memory that was asked for or given, in bytes. Without a suffix it is MiB."""
    return parse_size(text, MIB)


def parse_duration(text: str) -> float | None:
    """Seconds, from `[D-][HH:]MM:SS[.mmm]`."""
    found = _DURATION.fullmatch(text)
    if found is None:
        if text.strip().lower() in _NO_DURATION:
            return None
        raise ValueError("is not a duration such as 01:30:00 or 2-00:00:00")
    days, hours, minutes, seconds, fraction = found.groups("0")
    whole = ((int(days) * 24 + int(hours)) * 60 + int(minutes)) * 60 + int(seconds)
    if whole > _UNSET_SECONDS:
        return None
    return float(whole if fraction == "0" else f"{whole}.{fraction}")


def parse_whole_seconds(text: str) -> int | None:
    """A run time or a limit. One of centuries is as good as none."""
    seconds = parse_duration(text)
    return None if seconds is None or seconds > LATEST_TIME else int(seconds)


def parse_time(text: str, zone: tzinfo | None = None) -> int | None:
    """Epoch seconds. Slurm's text has no zone, so it is read in `zone`, or else in this machine's."""
    if len(text) == 10 and text.isdecimal() and int(text) < LATEST_TIME:
        return int(text) or None
    if found := _SLURMS_TIME.fullmatch(text):  # placing a time in a zone is slow, so it is done once an hour
        hour, minute, second = found.groups()
        return _start_of_hour(hour, zone) + int(minute) * 60 + int(second)
    return _parse_any_time(text, zone)


@lru_cache(maxsize=4096)
def _start_of_hour(hour: str, zone: tzinfo | None) -> int:
    return _parse_any_time(f"{hour}:00:00", zone) or 0


def _parse_any_time(text: str, zone: tzinfo | None) -> int | None:
    if parse_text(text) is None:
        return None
    if text.isdecimal() and len(text) <= 10:
        seconds = int(text)
    else:
        moment = parse_date_and_time(text)
        is_plausible = 1970 < moment.year < 2300
        seconds = int(moment.replace(tzinfo=moment.tzinfo or zone).timestamp()) if is_plausible else -1
    if not 0 <= seconds < LATEST_TIME:
        raise ValueError("is not a time at which a job can run")
    return seconds or None


def parse_state(text: str) -> str:
    """`CANCELLED by 1001` is CANCELLED."""
    state = text.partition(" ")[0].upper()
    if not re.fullmatch(r"[A-Z_]{2,30}", state):
        raise ValueError("is not a job state")
    return state


class Fields:
    """Slurm's named values, in any letter case. Errors name the field."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = {name.lower(): value for name, value in values.items()}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._values

    def read(self, name: str, parse: Callable[[str], _T]) -> _T:
        value = self._values.get(name.lower(), "")
        try:
            return parse(value)
        except ValueError as error:
            raise ValueError(f"{name}={quoted(value)} {error}") from error

    def text(self, name: str) -> str | None:
        return self.read(name, parse_text)
