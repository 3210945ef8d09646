"""InfluxDB's line protocol: one line with all its escapes."""

import re
from typing import NamedTuple

from jobgauge.model.text import quoted

MAX_HEAD_BYTES = 4096
MAX_FIELDS = 1000
_WORD = rb"(?:\\[ ,=]|[^ ,=\n])++"
_HEAD = re.compile(rb"(?:[^ \n\\]++|\\ ?)++")
_NAME = re.compile(rb"(?:\\[ ,]|[^ ,\n])++")
_TAG = re.compile(rb",(%s)=((?:\\[ ,=]|[^ ,\n])*+)" % _WORD)
_FIELD = re.compile(rb'(%s)=("(?:\\.|[^"\\])*+"|[^ ,\r\n"]++)' % _WORD, re.DOTALL)
_END = re.compile(rb"(?: ++([^ \r\n]++))? *+\r?(?:\n|\Z)")
_BLANKS = re.compile(rb"[ \t]*+")
_NUMBER = re.compile(rb"([-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?|(?i:[-+]?inf|nan))[iu]?")
_NO_NUMBER = re.compile(rb'"|(?i:t|true|f|false)\Z')
_NO_LINES = re.compile(rb"(?:\s++|#[^\n]*+)*+")
_TIME = re.compile(rb"\d{1,19}")
_ESCAPE = re.compile(rb"\\([ ,=])")
_STRING_ESCAPE = re.compile(rb'\\(["\\nrt])')
_SPELLED = {b"n": b"\n", b"r": b"\r", b"t": b"\t"}


class Line(NamedTuple):
    head: bytes  # the measurement and the tags
    fields: dict[bytes, bytes]
    time: int | None

    @property
    def has_valid_fields(self) -> bool:
        return all(_NUMBER.fullmatch(one) or _NO_NUMBER.match(one) for one in self.fields.values())


def next_line(body: bytes, place: int) -> int:
    """Where the next line starts that is neither blank nor a comment."""
    return _end_of(_NO_LINES, body, place)


def read_line(body: bytes, start: int) -> tuple[Line, int]:
    """The line that `next_line` found, and where it ends. Raises ValueError."""
    head = body[start : _end_of(_HEAD, body, start)]
    fields, place = {}, _end_of(_BLANKS, body, start + len(head))
    for _ in range(MAX_FIELDS):
        if (field := _FIELD.match(body, place)) is None:
            raise ValueError(f"a field such as value=1 must follow, not {_shown(body[place : place + 99])}")
        fields[field[1]], place = field[2], field.end()
        if not body.startswith(b",", place):
            break
        place += 1
    else:
        raise ValueError(f"it has more than {MAX_FIELDS} fields")
    end = _END.match(body, place)
    if end is None:
        raise ValueError(f"only a timestamp may follow the fields, not {_shown(body[place : place + 99])}")
    if end[1] and not (_TIME.fullmatch(end[1]) and 0 < int(end[1]) < 2**63):
        raise ValueError(f"{_shown(end[1])} is not a timestamp")
    return Line(head, fields, int(end[1]) if end[1] else None), end.end()


def read_head(head: bytes) -> tuple[str, dict[str, str]]:
    """The measurement and its tags. Raises ValueError."""
    if len(head) > MAX_HEAD_BYTES:
        raise ValueError(f"its name and tags are longer than {MAX_HEAD_BYTES} bytes")
    name = _NAME.match(head)
    if name is None:
        raise ValueError("it has no name")
    tags, place = {}, name.end()
    while tag := _TAG.match(head, place):
        tags[_text(tag[1])], place = _text(tag[2]), tag.end()
    if place < len(head):
        raise ValueError(f"a tag such as hostname=node1 must follow, not {_shown(head[place + 1 :])}")
    return _text(name[0]), tags


def read_number(field: bytes) -> float:
    found = _NUMBER.fullmatch(field)
    if found is None:
        raise ValueError(f"its value {_shown(field)} is not a number")
    return float(found[1])


def read_string(field: bytes) -> bytes:
    if not field.startswith(b'"'):
        raise ValueError(f"{_shown(field)} is not a string in quotes")
    return _STRING_ESCAPE.sub(lambda found: _SPELLED.get(found[1], found[1]), field[1:-1])


def _end_of(pattern: re.Pattern[bytes], body: bytes, place: int) -> int:
    found = pattern.match(body, place)
    return found.end() if found else place


def _text(word: bytes) -> str:
    try:
        return (_ESCAPE.sub(rb"\1", word) if b"\\" in word else word).decode()
    except UnicodeDecodeError:
        raise ValueError(f"{_shown(word)} is not UTF-8") from None


def _shown(text: bytes) -> str:
    line = text[:99].partition(b"\n")[0].strip()
    return quoted(line.decode(errors="replace"), 40) if line else "the end of the line"
