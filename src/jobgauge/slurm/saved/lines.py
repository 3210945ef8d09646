"""The lines of a saved file, without what mail programs, browsers and terminals have added."""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO

from jobgauge.model.errors import BadInputError

MAX_LINE_CHARACTERS = 4 << 20
MAX_TEXT_CHARACTERS = 256 << 20  # of JSON and other text, which unlike a table is held whole
_BLOCK = 1 << 18
_QUOTE_MARKS = re.compile(r"^(?:> ?)+", re.MULTILINE)
# Colours in a terminal's log. Those in a job's name are part of it.
_COLOURS = re.compile(r"(Name=.*)|\x1b\[[\d;]{0,40}[mK]")
_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"')


class UnknownKindError(BadInputError):
    """The file holds nothing that Slurm printed."""


class JoblessError(BadInputError):
    """Slurm printed the file, and had no job to tell of."""


def read_lines(file: BinaryIO) -> Iterator[str]:
    """The last line is empty where the file ends with a newline."""
    text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace")
    count, last = 0, ""
    try:
        while block := text.read(_BLOCK):
            if "\0" not in block:
                block += _rest_of_line(text, block, count)
            if "\0" in block:
                kind = BadInputError if count else UnknownKindError
                raise kind("it is binary, or text that was not saved as UTF-8")
            *lines, last = _cleaned(block).split("\n")
            count += len(lines)
            yield from lines
        yield last
    finally:
        if not file.closed:
            text.detach()


def _rest_of_line(text: io.TextIOWrapper, block: str, lines_before: int) -> str:
    start = block.rfind("\n") + 1
    rest = text.readline(MAX_LINE_CHARACTERS + 1)
    limit = MAX_LINE_CHARACTERS
    if len(rest) > limit and _JSON_START.match(block[start:] + rest[:100]):
        limit = MAX_TEXT_CHARACTERS
        rest += "" if rest.endswith("\n") else text.readline(limit)
    if len(block) - start + len(rest) > limit:
        number = lines_before + block.count("\n") + 1
        raise BadInputError(f"line {number} is longer than {limit >> 20} MiB")
    return rest


def _cleaned(block: str) -> str:
    if "\x1b" in block:
        block = _COLOURS.sub(r"\1", block)
    if block.startswith(">") or "\n>" in block:
        block = _QUOTE_MARKS.sub("", block)
    return block.replace("\N{NO-BREAK SPACE}", " ")
