"""Slurm's JSON spellings of single values, which change with each release."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from jobgauge.model.text import quoted
from jobgauge.slurm.spelling.values import LATEST_TIME, MIB, parse_state, parse_text, parse_user_text

_T = TypeVar("_T")

_NO_VAL, _INFINITE = 2**32 - 2, 2**32 - 1  # old releases print these for "not set"
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Entry:
    """One JSON object. Whatever it lacks is unknown, and a ValueError names the key of a wrong value."""

    def __init__(self, value: object, path: str = "") -> None:
        if value is not None and not isinstance(value, dict):
            raise ValueError(f"{path.rstrip('.') or 'the entry'} is not a JSON object")
        self.values: dict[str, Any] = value or {}
        self._path = path

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def part(self, key: str) -> "Entry":
        return Entry(self.values.get(key), f"{self._path}{key}.")

    def parts(self, key: str) -> list["Entry"]:
        return [Entry(item, f"{self._path}{key}[].") for item in self._list(key)]

    def read(self, key: str, parse: Callable[[str], _T]) -> _T:
        text = self._string(key, self.values.get(key))
        try:
            return parse(text)
        except ValueError as error:
            raise ValueError(f"{self._path}{key}={quoted(text)} {error}") from error

    def text(self, key: str) -> str | None:
        return self.read(key, parse_text)

    def user_text(self, key: str) -> str | None:
        return self.read(key, parse_user_text)

    def texts(self, key: str) -> list[str]:
        """A string in old releases, and a list of them in new ones."""
        value = self.values.get(key)
        return [self._string(key, item) for item in ([value] if isinstance(value, str) else self._list(key))]

    def state(self, key: str) -> str:
        """Since 23.11 flags may follow it."""
        return Entry({key: next(iter(self.texts(key)), "")}, self._path).read(key, parse_state)

    def amount(self, key: str, below: int = 2**62) -> int | None:
        """Bare before 23.02, and wrapped more often since. Slurm marks "not set" as negative or huge."""
        value = self.values.get(key)
        if isinstance(value, dict):
            value = value.get("number") if value.get("set", True) and not value.get("infinite") else None
        if value is None:
            return None
        if type(value) not in (int, float):
            raise ValueError(f"{self._path}{key} is not a number")
        return int(value) if 0 <= value < below and value not in (_NO_VAL, _INFINITE) else None

    def number(self, key: str) -> int | None:
        """An id, or a span of seconds."""
        return self.amount(key, 2**32)

    def count(self, key: str) -> int | None:
        """Of things that a job cannot have none of."""
        return self.amount(key, 2**31) or None

    def time(self, key: str) -> int | None:
        return self.amount(key, LATEST_TIME) or None

    def minutes_as_seconds(self, key: str) -> int | None:
        return (self.amount(key, LATEST_TIME // 60) or 0) * 60 or None

    def mebibytes_as_bytes(self, key: str) -> int | None:
        return (self.amount(key, 2**40) or 0) * MIB or None

    def exit_code(self, key: str) -> str | None:
        """As `status:signal`."""
        value = self.values.get(key)
        if not isinstance(value, dict) or "number" in value:
            waited = self.number(key)  # as wait(2) gives it
            return None if waited is None else f"{waited >> 8 & 0xFF}:{waited & 0x7F}"
        code = self.part(key)
        status, signal = code.number("return_code"), code.part("signal")
        signal_id = signal.number("id") or signal.number("signal_id")
        return None if status is None and signal_id is None else f"{status or 0}:{signal_id or 0}"

    def _list(self, key: str) -> list[Any]:
        value = self.values.get(key) or []
        if not isinstance(value, list):
            raise ValueError(f"{self._path}{key} is not a list")
        return value

    def _string(self, key: str, value: object) -> str:
        if isinstance(value, str):
            return _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", value)
        if isinstance(value, dict | list):
            raise ValueError(f"{self._path}{key} is not text")
        return "" if value is None else str(value)


def reported_error(document: Entry) -> str | None:
    """The first error of Slurm's answer, in which the list of jobs is then empty or short."""
    for error in document.parts("errors"):
        causes = dict.fromkeys(filter(None, (error.text("description"), error.text("error"))))
        return ": ".join(causes) or "an error without a description"
    return None
