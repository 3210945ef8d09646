"""Takes the lines of one record of `scontrol show job` out of the text around it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_MAX_RECORD_CHARACTERS = 4 << 20
_MAX_NAME = 1024  # Slurm's limits
_MAX_PATH = 4096
_MAX_PREFIX = 100

_HEAD = r"\d++(?:\s++(?:Array|Het|Pack)\w++=\S++){0,4}"
RECORD_START = re.compile(
    rf"JobId=(?<![\w=]JobId=){_HEAD}\s++(?:Job)?Name=|^JobId={_HEAD}(?:\s++\Z|\s*+\S*+\Z)",
    re.IGNORECASE | re.MULTILINE,
)
PAGE_TITLE = re.compile(r"JOB DETAILS FOR JOB +(\d\S*)", re.IGNORECASE)
OWNER = re.compile(r"(?<!\S)UserId=[^=\n]{1,400}+=", re.IGNORECASE)
# The keys that may follow StdOut=, after which all else is other text.
_LAST_KEYS = r"StdErr|Power|Switches|(?:Tres|Cpus|Mem)Per\w++|Mail(?:User|Type)"
# Those with which Slurm starts a line.
_KEYS = (
    r"SLUID|(?:Het|Pack)JobIdSet|UserId|Priority|Account|JobState|Requeue|(?:Derived)?ExitCode|RunTime"
    r"|(?:Submit|Accrue|Resize|Start|End|Preempt|PreemptEligible|Suspend)Time|TimeLimit|LastSchedEval"
    r"|Partition|(?:Req)?NodeList|BatchHost|FedOrigin|Num(?:Nodes|CPUs)|(?:Req|Alloc)?TRES|Socks/Node"
    r"|JOB_GRES|Nodes|MinCPUsNode|Features|Gres|Reservation|OverSubscribe|Shared|Command|SubmitLine|WorkDir"
    rf"|(?:Admin|System)?Comment|Extra|StdIn|StdOut|{_LAST_KEYS}"
)
_KEY, _LAST_KEY = (re.compile(rf"(?<!\S)(?:{keys})=", re.IGNORECASE) for keys in (_KEYS, _LAST_KEYS))
_STDOUT = re.compile(r"(?<!\S)StdOut=", re.IGNORECASE)
_CUT_KEY = re.compile(r"\s*+[A-Za-z_/]++")  # at the very end, where a prompt would have more than letters
_NOTHING_MORE = re.compile(r"\s*+[A-Za-z_/]*+\Z")
_TASK_LABEL = re.compile(r"[ \t]*+\d++: ?")  # of `srun --label`
_LINE = re.compile(r"[^\n]++\n?|\n")


@dataclass(frozen=True)
class RecordText:
    text: str
    end: int
    has_body: bool  # more than the line with the job's id and name
    ends_the_text: bool


def take_record(text: str, start: int, head: str = "") -> RecordText:
    """The lines up to the last that holds a key of Slurm's. `head` stands in for a start that is missing.

    Other lines between them are kept, since a name, a path or a comment may hold line breaks.
    """
    lines = _unprefixed_lines(text, start)
    first, end = next(lines, ("", start))
    taken, gap = [head + first], list[str]()
    has_body, is_closed = bool(OWNER.search(taken[0])), bool(_STDOUT.search(first))
    may_be_name = True  # one line that starts another record, straight after the first
    for line, line_end in lines:
        if RECORD_START.search(line):
            if has_body or not may_be_name or _same_id(first, line):
                break
            may_be_name = False
        elif _is_own(line, is_closed, follows_blank=bool(gap) and gap[-1].isspace()):
            taken += (*gap, line)
            gap, end, has_body = [], line_end, True
            is_closed = bool(_STDOUT.search(line)) or (is_closed and not OWNER.search(line))
            continue
        if line_end - end > (_MAX_PATH if has_body else _MAX_NAME) or (has_body and PAGE_TITLE.search(line)):
            break
        gap.append(line)
    else:
        if not is_closed and _CUT_KEY.fullmatch("".join(gap)):
            taken += gap
    return RecordText("".join(taken), end, has_body, ends_the_text=bool(_NOTHING_MORE.match(text, end)))


def _is_own(line: str, is_closed: bool, follows_blank: bool) -> bool:
    if OWNER.search(line):
        return True
    key = _LAST_KEY if is_closed else _KEY
    # After a blank line, a key within a line is a mention in someone's message.
    return bool(key.match(line.lstrip()) if follows_blank else key.search(line))


def _same_id(first: str, line: str) -> bool:
    return first.split()[0] in line.split()


def _unprefixed_lines(text: str, start: int) -> Iterator[tuple[str, int]]:
    """Each line with its end, and without what a log puts before it. Other tasks' lines are left out."""
    prefix = text[max(0, start - _MAX_PREFIX) : start].rpartition("\n")[2]
    is_labelled = _TASK_LABEL.fullmatch(prefix) is not None
    own_prefix = _prefix_pattern(prefix, is_labelled) if prefix.strip() else None
    for line in _LINE.finditer(text, start, start + _MAX_RECORD_CHARACTERS):
        content = line.group()
        if own_prefix and line.start() > start:
            if found := own_prefix.match(content):
                content = content[found.end() :] or "\n"
            elif is_labelled and _TASK_LABEL.match(content):
                content = "\n"
        yield content, line.end()


def _prefix_pattern(prefix: str, is_labelled: bool) -> re.Pattern[str]:
    """A task's label stays the same, while the digits of a timestamp move on."""
    words = (
        r"\d++" if word.isdecimal() and not is_labelled else re.escape(word)
        for word in re.findall(r"\d+|[^\d\s]+", prefix)
    )
    return re.compile("".join(rf"[ \t]*+{word}" for word in words))
