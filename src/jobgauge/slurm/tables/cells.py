"""Parsers for the cells that only tables have. Each gives None for "not set", and ValueError for nonsense."""

import re
from typing import NamedTuple

from jobgauge.model.state_codes import STATE_CODES
from jobgauge.slurm.spelling.tres import known_count
from jobgauge.slurm.spelling.values import (
    MIB,
    parse_count,
    parse_duration,
    parse_size,
    parse_state,
    parse_text,
)

CUT_MARK = "+"
_LONGEST_RANGE = 100_000
ROW_ID = re.compile(
    rf"(\d{{1,10}}(?:[_+]\d{{1,10}}|_\[[\d,:%.-]{{0,{_LONGEST_RANGE}}}\]?)?|\d{{1,10}}[_+](?=\+$))"
    r"(?:\.(\d{1,10}(?:\+\d{1,4})?|[A-Za-z]{1,12}(?:\+\d{1,4})?|(?=\+$)))?(\+)?",
    re.ASCII,
)
_STATE = re.compile(r"(\w+)(?: by \S+)?", re.IGNORECASE)
# A spreadsheet takes 1:0 for a time of day, and writes 01:00 or 01:00:00.
_EXIT_CODE = re.compile(r"(\d{1,3}):(\d{1,3})(?::00)?", re.ASCII)
_GROUPED_DIGITS = re.compile(r"\d{1,3}(?:[,.' ]\d{3})+", re.ASCII)
_SCIENTIFIC = re.compile(r"(\d)(?:[.,](\d{1,20}))?E\+?(\d\d?)", re.ASCII | re.IGNORECASE)
_ENERGY = re.compile(r"(\d{1,20}(?:\.\d{1,9})?)([KMGT]?)", re.ASCII | re.IGNORECASE)
_TRES = re.compile(r"[\w/:.+-]++=[^,=]*+(?:,[\w/:.+-]++=[^,=]*+)*+")
_USAGE_NAMES = ("cpu", "fs/disk", "gres/gpumem", "gres/gpuutil", "mem")
# The order that most sites have. One match takes a third of the time of splitting, on every step's row.
_USUAL_USAGE = re.compile(
    r"(?:cpu=([\d:-]++),)?energy=\d++,fs/disk=(\d++)(?:,gres/gpumem=(\w++),gres/gpuutil=(\d++))?"
    r"(?:,mem=(\w++),pages=\w++,vmem=\w++)?"
)
_NO_VALUE = 2**32 - 2


class RowId(NamedTuple):
    job: str
    step: str | None
    is_cut: bool


class MemoryRequest(NamedTuple):
    size: int
    per: str  # "n" for each node, "c" for each CPU, "" for the whole job


class Usage(NamedTuple):
    """One of the TRESUsage columns."""

    cpu_seconds: float | None = None
    memory_bytes: int | None = None
    disk_bytes: int | None = None
    gpu_percent: int | None = None
    gpu_memory_bytes: int | None = None


def parse_row_id(text: str) -> RowId:
    found = ROW_ID.fullmatch(text)
    if found is None:
        if "_[" in text and len(text) > _LONGEST_RANGE:
            raise ValueError(f"is a range of more than {_LONGEST_RANGE:,} characters")
        raise ValueError("is not the id of a job or a step")
    job, step, mark = found.groups()
    return RowId(job, step and step.lower(), mark is not None)


def parse_word(text: str) -> str | None:
    """The name of a user, an account and the like."""
    if text.endswith(CUT_MARK) or not text.isprintable():
        raise ValueError("is not a name")
    return parse_text(text)


def parse_row_state(text: str) -> str:
    """There are few states, so the start of one mostly proves which it is."""
    if text.endswith(CUT_MARK):
        start = text[:-1].partition(" ")[0].upper()
        states = [state for state in STATE_CODES.values() if state.startswith(start)]
    else:
        state = parse_state(text) if len(text) > 1 else text.upper()
        states = [known for known in STATE_CODES.values() if known == STATE_CODES.get(state, state)]
    if len(states) != 1 or not (text.endswith(CUT_MARK) or _STATE.fullmatch(text)):
        raise ValueError("is not a job state")
    return states[0]


def parse_number(text: str) -> int | None:
    if _GROUPED_DIGITS.fullmatch(text):
        return parse_count(re.sub(r"\D", "", text))
    if found := _SCIENTIFIC.fullmatch(text):
        if int(found.group(3)) > len(found.group(2) or ""):
            raise ValueError("may have been rounded by a spreadsheet: format its column as whole numbers")
        text = f"{float(text.replace(',', '.')):.15g}"
    return parse_count(re.sub(r"[.,]00?$", "", text))


def parse_resource_count(text: str) -> int | None:
    return known_count(parse_number(text))


def parse_amount(text: str) -> int | None:
    """A size that was used. Slurm rounds these itself, so a spreadsheet may too."""
    if "+" in text and _SCIENTIFIC.fullmatch(text):
        text = f"{float(text.replace(',', '.')):.0f}"
    return parse_size(text)


def parse_limit_minutes(text: str) -> int | None:
    """In seconds."""
    if text[0].isalpha() and parse_duration(text) is None:
        return None
    minutes = parse_number(text)
    return minutes * 60 if minutes and minutes < _NO_VALUE else None


def parse_exit_code(text: str) -> str:
    found = _EXIT_CODE.fullmatch(text)
    if found is None:
        raise ValueError("is not an exit code such as 1:0")
    return f"{int(found.group(1))}:{int(found.group(2))}"


def parse_memory_request(text: str) -> MemoryRequest | None:
    """Before 21.08, as `16000Mn` or `2Gc`. Since then the job's total, or `0?` for the node's all."""
    per = text[-1].lower() if text[-1] in "ncNC" and text[0].isdigit() else ""
    size = parse_size(text[:-1] if per else text.removesuffix("?"), MIB)
    return MemoryRequest(size, per) if size else None


def parse_joules(text: str) -> int | None:
    """Unlike sizes, in powers of 1000. Without an energy plugin, Slurm prints 0."""
    if text.isdecimal() and len(text) <= 20:
        joules = int(text)
    elif found := _ENERGY.fullmatch(text):
        joules = round(float(found.group(1)) * 1000 ** " KMGT".index(found.group(2).upper() or " "))
    elif _SCIENTIFIC.fullmatch(text):
        joules = parse_amount(text) or 0
    else:
        joules = parse_number(text) or 0
    return joules if 0 < joules < 2**53 and joules != _NO_VALUE else None


def split_tres_cell(text: str) -> dict[str, str]:
    if parse_text(text) is None:
        return {}
    if _TRES.fullmatch(text) and not text.endswith(CUT_MARK):
        parts = text.lower().replace("=", ",").split(",")
        values = dict(zip(parts[::2], parts[1::2], strict=True))
        if 2 * len(values) == len(parts):
            return values
    raise ValueError("is not a list such as cpu=8,mem=32G")


def parse_usage(text: str) -> Usage:
    if found := _USUAL_USAGE.fullmatch(text):
        cpu, disk, gpu_memory, gpu, memory = found.groups()
    else:
        cpu, disk, gpu_memory, gpu, memory = map(split_tres_cell(text).get, _USAGE_NAMES)
    return Usage(
        parse_duration(cpu) if cpu else None,
        parse_size(memory) if memory else None,
        parse_size(disk) if disk else None,
        parse_size(gpu) if gpu else None,
        parse_size(gpu_memory) if gpu_memory else None,
    )


def parse_memory_usage(text: str) -> Usage:
    """For a column whose other figures are not needed."""
    found = _USUAL_USAGE.fullmatch(text)
    return Usage(None, parse_size(found[5])) if found and found[5] else parse_usage(text)
