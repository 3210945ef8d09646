"""Long lists of values for a query's IN, whose length databases limit."""

from collections.abc import Iterable
from typing import TypeVar

_Item = TypeVar("_Item")


def in_parts(items: Iterable[_Item], size: int = 500) -> list[list[_Item]]:
    listed = list(items)
    return [listed[start : start + size] for start in range(0, len(listed), size)]
