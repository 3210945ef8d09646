"""A list of jobs for programs and spreadsheets."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import msgspec

from jobgauge.model.job_row import COLUMNS, JobRow
from jobgauge.model.text import printable

_BEYOND_ASCII = re.compile("[^\x00-\x7e]+")
_STARTS_A_FORMULA = re.compile(r"[\t\r\n]|\s*[=+@-]")


def job_json(rows: Sequence[JobRow]) -> str:
    return json_of({"jobs": rows})


def job_csv(rows: Sequence[JobRow], for_terminal: bool = False) -> str:
    columns = (map(value_of, rows) for value_of in COLUMNS.values())
    return csv_of(COLUMNS, zip(*columns, strict=True), for_terminal)


def json_of(document: object) -> str:
    text = msgspec.json.format(msgspec.json.encode(document), indent=2).decode()
    if not text.isascii() or "\x7f" in text:  # so that no name can steer the terminal that shows it
        text = _BEYOND_ASCII.sub(lambda found: json.dumps(found[0])[1:-1], text)
    return text + "\n"


def csv_of(titles: Iterable[str], rows: Iterable[Iterable[Any]], for_terminal: bool) -> str:
    return csv_lines(chain([titles], rows), for_terminal)


def csv_lines(rows: Iterable[Iterable[Any]], for_terminal: bool = False) -> str:
    def as_text(text: str) -> str:
        text = f"'{text}" if _STARTS_A_FORMULA.match(text) else text
        return printable(text) if for_terminal else text

    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerows([as_text(value) if isinstance(value, str) else value for value in row] for row in rows)
    return output.getvalue()
