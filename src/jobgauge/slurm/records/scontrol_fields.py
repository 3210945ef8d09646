"""Splits one record of `scontrol show job` into named values.

Slurm escapes nothing. A record is a job's name, then fields that Slurm writes, then paths and comments.
Only the middle is searched for Slurm's fields, so a name or a comment cannot stand in for one by accident.
"""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from jobgauge.model.text import quoted
from jobgauge.slurm.saved.scontrol_lines import OWNER
from jobgauge.slurm.spelling.values import Fields

# In the order in which Slurm prints them. Every figure that a report needs comes before the last.
_REQUIRED = ("UserId", "JobState", "RunTime", "SubmitTime", "NumCPUs", "MinTmpDiskNode")
# One key from each line that every release prints up to there.
_LINE_KEYS = (
    *("userid", "priority", "jobstate", "requeue", "runtime", "submittime", "starttime", "partition"),
    *("nodelist", "numnodes", "socks/node", "mincpusnode"),
)
_NAME = re.compile(r"\s(?:Job)?Name=", re.IGNORECASE)
_AFTER_NAME = re.compile(r"(?:SLUID|(?:Het|Pack)JobIdSet)=\S*", re.IGNORECASE)
_KEY = re.compile(r"(?<!\S)([A-Za-z][\w:/]{0,40})=")
_FREE_TEXT_KEY = re.compile(
    r"(?<!\S)(Command|SubmitLine|WorkDir|(?:Admin|System)?Comment|Extra|Std(?:Err|In|Out)|Power|Switches"
    r"|(?:Tres|Cpus|Mem)Per\w{1,10}|Mail(?:User|Type))=",
    re.IGNORECASE,
)
_PLACEMENT = re.compile(
    r"(?<!\S)Nodes=(\S++)\s++CPU_IDs=(\S*+)\s++Mem=(\S*+)(?:\s++GRES(?:_IDX)?=(\S*+))?", re.IGNORECASE
)
_LAST_FIGURE = re.compile(r"\sMinTmpDiskNode=", re.IGNORECASE)
_LINE_START = re.compile(r"\n[ \t]*+(\S+)")
_OMISSION = re.compile(r"--|[\[(<]?(?:\.\.\.+|\N{HORIZONTAL ELLIPSIS}|snip)[\])>]?")
# Fields that end a line with a value that shows its own end.
_LINE_END = re.compile(r"\s(?:Dependency|TimeMin|Deadline|MCS_label)=(?:\(null\)|N/A)\s*+\Z", re.IGNORECASE)
_FORGEABLE = {name.lower(): name for name in ("JobId", "UserId", "JobState", "Account")}


@dataclass(frozen=True)
class Record:
    fields: Fields
    placements: list[Fields]
    repeated: list[str]  # the fields of id, owner, state and account that stand in it more than once
    is_excerpt: bool


def split_record(text: str, ends_the_text: bool) -> Record:
    """Raises ValueError for a record that is cut off or broken within a line."""
    named = _NAME.search(text)
    name_start = named.end() if named else 0
    body_start, tail_start = _find_body(text, name_start)
    body, tail = _pairs(_KEY, text[body_start:tail_start]), _free_texts(text[tail_start:])
    missing = [name for name in _REQUIRED if name.lower() not in body]
    last_figure = _LAST_FIGURE.search(text, body_start, tail_start)
    if missing and ends_the_text and not tail and _skips_no_line(body):
        raise ValueError(f"the job's record is cut off: it has no {missing[0]}=")
    _check_ending(text, missing, body, tail)
    _check_unbroken(text[body_start : last_figure.end() if last_figure else tail_start])
    # No search picks the line of Priority, so this is a record's start, and its last value may be cut.
    is_start = "priority" in body or list(body) == ["userid"]
    if is_start and not (last_figure or tail or _LINE_END.search(text)):
        body.popitem()
        tail_start = text.rstrip().rfind("\n") + 1
    values = {
        **tail,
        **body,
        **_pairs(_KEY, text[: named.start() if named else body_start]),
        "jobname": _name(text[name_start:body_start]) if named else "",
    }
    placements = [
        Fields(dict(zip(("Nodes", "CPU_IDs", "Mem", "GRES"), found, strict=True)))
        for found in _PLACEMENT.findall(text, body_start, tail_start)
    ]
    counts = Counter(key.lower() for key in _KEY.findall(text))
    repeated = sorted(name for key, name in _FORGEABLE.items() if counts[key] > 1)
    return Record(Fields(values), placements, repeated, is_excerpt=bool(missing))


def _find_body(text: str, name_start: int) -> tuple[int, int]:
    """A name or a comment may imitate Slurm's fields. The first of the most complete rows of them counts."""
    starts = [found.start() for found in OWNER.finditer(text, name_start)]
    line_end = text.find("\n", name_start)
    spans = []
    for start, limit in pairwise([*(starts or [len(text) if line_end < 0 else line_end]), len(text)]):
        tail = _FREE_TEXT_KEY.search(text, start, limit)
        spans.append((start, tail.start() if tail else limit))
    return max(spans, key=lambda span: _completeness(text, *span)) if len(spans) > 1 else spans[0]


def _completeness(text: str, start: int, end: int) -> int:
    keys = {key.lower() for key in _KEY.findall(text, start, end)}
    return sum(name.lower() in keys for name in _REQUIRED)


def _name(text: str) -> str:
    """Without the two fields that may stand between it and the owner."""
    for _ in range(2):
        words = text.rsplit(maxsplit=1)
        if words and _AFTER_NAME.fullmatch(words[-1]):
            text = "".join(words[:-1])
    return text.rstrip()


def _free_texts(tail: str) -> dict[str, str]:
    values = _pairs(_FREE_TEXT_KEY, tail)
    keys = [key.lower() for key in _FREE_TEXT_KEY.findall(tail)]
    # Slurm prints AdminComment straight after WorkDir. Anywhere else, it is part of a user's text.
    place = keys.index("admincomment") if "admincomment" in values else 0
    if keys.count("workdir") > 1 or keys[max(0, place - 1) : place] not in ([], ["workdir"]):
        values.pop("admincomment", None)
    return values


def _skips_no_line(body: dict[str, str]) -> bool:
    """What is left of a file that was cut, where an excerpt has picked some lines."""
    present = [key in body for key in _LINE_KEYS]
    return present[0] and present == sorted(present, reverse=True)


def _check_ending(text: str, missing: list[str], body: dict[str, str], tail: dict[str, str]) -> None:
    if missing:
        is_one_line = re.search(r"\bPriority=[^\n]{0,400}?\sJobState=", text, re.IGNORECASE)
        if is_one_line or not (text.endswith("\n") or _LINE_END.search(text)):
            raise ValueError(f"the job's record is cut off: it has no {missing[0]}=")
        return
    last_path = "StdOut" if body.get("batchflag") == "1" else "WorkDir"
    if last_path.lower() not in tail and not text.endswith("\n"):
        raise ValueError(f"the job's record is cut off in the middle of a line, before {last_path}=")


def _check_unbroken(body: str) -> None:
    """A terminal that wraps `mem=96G` after the 9 would otherwise make it 9 MiB."""
    for word in _LINE_START.findall(body):
        if not (_KEY.match(word) or _OMISSION.fullmatch(word)):
            raise ValueError(
                f"a line of the job's record was broken before {quoted(word)}: "
                "save it with `scontrol show job -d ID > FILE`"
            )


def _pairs(key: re.Pattern[str], text: str) -> dict[str, str]:
    """A value runs to the next key or the end of its line. The first of a name counts."""
    _, *parts = key.split(text)
    values: dict[str, str] = {}
    for name, value in zip(parts[::2], parts[1::2], strict=True):
        values.setdefault(name.lower(), value.partition("\n")[0].strip())
    return values
