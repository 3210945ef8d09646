"""A job from the report of seff, whose layout many sites have altered."""

import re
from dataclasses import replace

from jobgauge.model.job import UNDATED, UNKNOWN_STATE, Job, is_job_id
from jobgauge.slurm.saved.sections import Mark, Section
from jobgauge.slurm.spelling.values import (
    MIB,
    Fields,
    parse_count,
    parse_duration,
    parse_state,
    parse_whole_seconds,
)

REPORT_START = re.compile(r"Job(?<!\wJob)(?<!Array Job) ?ID[ \t]*+:[ \t]*+\d", re.IGNORECASE)
_MAX_GAP = 300  # characters between two of its lines, for what a site adds
_SPELLINGS = {
    "Array Job ID": r"Array Job ?ID",
    "Job ID": r"Job ?ID",
    "Cluster": r"Cluster",
    "User/Group": r"User(?: ?/ ?Group)?",
    "State": r"(?:Job ?)?State",
    "Nodes": r"Nodes",
    "Cores per node": r"(?:Cores|CPUs) per node",
    "Cores": r"Cores|CPUs",
    "CPU Utilized": r"CPU Utili[sz]ed",
    "CPU Efficiency": r"CPU Efficiency",
    "Wall-clock time": r"(?:Job )?Wall[- ]?(?:clock[- ]?)?time",
    "Memory Utilized": r"Mem(?:ory)? Utili[sz]ed",
    "Memory Efficiency": r"Mem(?:ory)? Efficiency",
}
_LABELS = tuple(_SPELLINGS)
_LABEL = re.compile(
    rf"(?<![\w/-])(?:{'|'.join(f'({spelling})' for spelling in _SPELLINGS.values())})[ \t]*+:", re.IGNORECASE
)
_OTHER_RECORD = re.compile(r'\{\s*+"|JobId=|JOB DETAILS FOR JOB|JS1:', re.IGNORECASE)
_VALUE = re.compile(r"[^\n]{0,200}")
_SIZE = r"(\d{1,20}(?:[.,]\d{1,9})?) ?([KMGTPE]?)i?B\b"
_USED = re.compile(_SIZE, re.IGNORECASE)
_GIVEN = re.compile(rf"\bof {_SIZE}(?: \({_SIZE}/(core|node)\))?", re.IGNORECASE)
_CORE_WALLTIME = re.compile(r"\bof (\S+) core-walltime", re.IGNORECASE)
_EXIT_STATUS = re.compile(r"\(exit code (\d{1,3})\)", re.IGNORECASE)
_WRAPPED = "16.00"  # EB, which is 2**64 bytes: Slurm's mark for "not set"
_STILL_RUNNING = "seff counts only steps that have ended, so its figures for an unfinished job were not used."


def read_report(mark: Mark) -> Section:
    values, end = _labelled_values(mark.text, mark.start)
    fields = Fields(values)
    is_pending = values.get("State", "").upper().startswith("PENDING")
    # Job scripts print lines such as "Job ID:" and "Nodes:" too.
    if not ("CPU Utilized" in fields or (is_pending and "Cores" in fields) or _has_heading(fields)):
        return Section(mark.start)
    is_whole = (
        is_pending or "Memory Efficiency" in fields or "estimated maximum" in values[next(reversed(values))]
    )
    if end == len(mark.text) and not is_whole and not _USED.fullmatch(values.get("Memory Utilized", "")):
        raise ValueError("seff's report is cut off in the middle of a line")
    return Section(end, [_job(fields)])


def _has_heading(fields: Fields) -> bool:
    return "State" in fields and "/" in (fields.text("User/Group") or "")


def _labelled_values(text: str, start: int) -> tuple[dict[str, str], int]:
    """A value runs to the end of its line, or to the next label where a web page joined the lines."""
    values: dict[str, str] = {}
    label, end = _LABEL.match(text, start), start
    while label and (name := _LABELS[(label.lastindex or 1) - 1]) not in values:
        other = _OTHER_RECORD.search(text, label.end(), label.end() + _MAX_GAP)
        following = _LABEL.search(text, label.end(), other.start() if other else label.end() + _MAX_GAP)
        line = _VALUE.match(text, label.end(), following.start() if following else len(text))
        values[name], end = (line.group(), line.end()) if line else ("", end)
        values[name] = " ".join(values[name].split()).rstrip(" #|*")
        label = following
    return values, end


def _job(fields: Fields) -> Job:
    number = fields.read("Job ID", _parse_id)
    state = fields.read("State", parse_state) if "State" in fields else UNKNOWN_STATE
    job = Job(
        job_id=fields.read("Array Job ID", _parse_id) if fields.text("Array Job ID") else number,
        raw_id=int(number) if number.isdecimal() else None,
        state=state,
        observed_at=UNDATED,
        cluster=fields.read("Cluster", _first_word) or None,
        user=fields.read("User/Group", _first_word).partition("/")[0] or None,
        exit_code=_exit_code(state, fields.text("State") or ""),
    )
    if state == "PENDING":  # its "Cores: 1" stands for no allocation
        return replace(job, elapsed_s=0)
    job = _with_allocation(job, fields)
    if job.is_active:
        return replace(job, notes=(_STILL_RUNNING,))
    memory = fields.read("Memory Utilized", _parse_used_memory)
    cpu_seconds = fields.read("CPU Utilized", lambda text: parse_duration(_first_word(text)))
    return replace(
        job,
        # Any process holds memory, so two zeros mean that accounting gathered nothing.
        cpu_seconds=cpu_seconds if cpu_seconds or memory else None,
        fullest_step_memory_bytes=memory,
        fullest_step_is_one_task=_is_one_task(fields, job.cpus) if memory else None,
    )


def _with_allocation(job: Job, fields: Fields) -> Job:
    elapsed = fields.read("Wall-clock time", lambda text: parse_whole_seconds(_first_word(text)))
    nodes, cpus, per_node = (fields.read(name, _parse_count) for name in ("Nodes", "Cores", "Cores per node"))
    if elapsed == 0 and cpus == 1:  # also what seff prints for a job that never started
        return replace(job, elapsed_s=0)
    core_seconds = fields.read("CPU Efficiency", _parse_core_seconds)
    if elapsed and core_seconds and core_seconds % elapsed == 0:
        cpus = int(core_seconds // elapsed)  # "Cores per node" is rounded down
    elif cpus is None and nodes and per_node:
        cpus = nodes * per_node
    given = _GIVEN.search(fields.text("Memory Efficiency") or "")
    total, share = (_bytes(*given.group(1, 2)), _bytes(*given.group(3, 4))) if given else (None, None)
    unit = (given.group(5) or "").lower() if given and total and share and share % MIB == 0 else None
    return replace(
        job,
        elapsed_s=elapsed,
        nodes=nodes or (1 if cpus == 1 else None),
        cpus=cpus if cpus and cpus < 2**31 else None,
        # A node whose memory is not configured counts as 1 MiB, which is no real size.
        memory_bytes=total if total and total > (nodes or 1) * MIB else None,
        memory_per_cpu_bytes=share if unit == "core" else None,
        memory_per_node_bytes=share if unit == "node" else None,
    )


def _is_one_task(fields: Fields, cpus: int | None) -> bool:
    """Older releases multiply the largest task's peak by the step's tasks, and newer ones sum the peaks.

    The older mark a step of several tasks with "(estimated maximum)" and a share per core or node.
    The newer print that share always.
    """
    if "estimated" in (fields.text("Memory Utilized") or "").lower():
        return False
    given = (fields.text("Memory Efficiency") or "").upper()
    return cpus == 1 or bool(re.search(r"\bOF [\d.,]+ ?\w?B$", given))


def _exit_code(state: str, text: str) -> str | None:
    """seff leaves out the signal, so its 0 is whole only for a job that completed."""
    found = _EXIT_STATUS.search(text)
    status = int(found.group(1)) if found else None
    return f"{status}:0" if status or (status == 0 and state == "COMPLETED") else None


def _first_word(text: str) -> str:
    return text.partition(" ")[0]


def _parse_id(text: str) -> str:
    if not is_job_id(_first_word(text)):
        raise ValueError("is not a job id such as 123 or 123_4")
    return _first_word(text)


def _parse_count(text: str) -> int | None:
    count = parse_count(_first_word(text))
    return count if count and count < 2**31 else None


def _parse_core_seconds(text: str) -> float | None:
    found = _CORE_WALLTIME.search(text)
    return parse_duration(found.group(1)) if found else None


def _parse_used_memory(text: str) -> int | None:
    found = _USED.match(text)
    if found is None:
        if text.upper() in ("", "N/A"):
            return None
        raise ValueError("is not a size such as 1.50 GB")
    number, prefix = found.groups()
    # Older releases wrap around their list of units, and print less than 1 MB in EB.
    return _bytes(number, "K" if prefix.upper() == "E" and number != _WRAPPED else prefix)


def _bytes(number: str | None, prefix: str) -> int | None:
    """The units are binary. Exabytes, or no unit, are what seff makes of a size that is not set."""
    if number is None or prefix.upper() in ("", "E"):
        return None
    size: int = round(float(number.replace(",", ".")) * 1024 ** ("KMGTP".index(prefix.upper()) + 1))
    return size if 0 < size < 2**62 else None
