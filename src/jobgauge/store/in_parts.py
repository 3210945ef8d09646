"""Long lists of values for a query's IN, whose length databases limit."""

from collections.abc import Sequence
from typing import TypeVar

_Item = TypeVar("_Item")


def in_parts(items: Sequence[_Item], size: int = 500) -> list[Sequence[_Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
