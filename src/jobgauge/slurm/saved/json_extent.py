"""Finds where a JSON document amid other text ends, without decoding it."""

import re
from enum import Enum, auto

MAX_NESTING = 32  # Slurm's own goes 12 deep
DOCUMENT_START = re.compile(
    rf'\{{\s*+"|\[(?:\s*+\[){{0,{MAX_NESTING - 1}}}+\s*+(?:\[|\{{\s*+")|\A\s*+\[\s*+\]\s*+\Z'
)
# A line break in a string is damage, such as a terminal's wrapping.
_TO_BRACKET = re.compile(r'(?:[\s\w,:.+-]++|"(?:[^"\\\n]++|\\.)*+")*+([\[\]{}]?)')
_OPEN_STRING = re.compile(r'(?:"(?:[^"\\\n]++|\\.)*+\\?)?\s*+\Z')


class Ending(Enum):
    CLOSED = auto()
    CUT_OFF = auto()
    DAMAGED = auto()


def find_end(text: str, start: int) -> tuple[int, Ending]:
    """Raises ValueError for nesting beyond MAX_NESTING, which would exhaust a decoder's stack."""
    depth, end = 0, start
    for found in _TO_BRACKET.finditer(text, start):
        bracket, end = found.group(1), found.end()
        if not bracket:
            break
        depth += 1 if bracket in "[{" else -1
        if depth == 0:
            return end, Ending.CLOSED
        if depth > MAX_NESTING:
            raise ValueError(f"the JSON is nested more than {MAX_NESTING} deep")
    return end, Ending.CUT_OFF if _OPEN_STRING.match(text, end) else Ending.DAMAGED


def last_sure_end(text: str, start: int, end: int) -> int:
    """Of a document that never closes: the words after its last string or bracket may be other text."""
    return max(text.rfind(sign, start, end) for sign in '"[]{}') + 1
