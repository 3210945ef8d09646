"""Jobs from the text of `scontrol show job`, with or without -d and -o."""

import re
from datetime import tzinfo
from functools import partial

from jobgauge.model.id_list import parse_id_list
from jobgauge.model.job import ENDED_STATES, UNDATED, UNKNOWN_STATE, Job, Placement, is_job_id
from jobgauge.model.request import Request
from jobgauge.slurm.records.controller import (
    parse_gpu_indices,
    queue_state,
    real_times,
    suspended_seconds,
    typed_id,
)
from jobgauge.slurm.records.jobstats import with_jobstats
from jobgauge.slurm.records.recorded_request import recorded_request
from jobgauge.slurm.records.scontrol_fields import Record, split_record
from jobgauge.slurm.records.typed_options import with_typed_options
from jobgauge.slurm.saved.scontrol_lines import RecordText, take_record
from jobgauge.slurm.saved.sections import Mark, Section
from jobgauge.slurm.spelling.hostlist import expand_hosts
from jobgauge.slurm.spelling.tres import Resources, count_gres_gpus, parse_tres, requested_gpus, resources
from jobgauge.slurm.spelling.values import (
    LATEST_TIME,
    Fields,
    parse_count,
    parse_mebibytes,
    parse_state,
    parse_time,
    parse_user_text,
    parse_whole_seconds,
)

_OWNER = re.compile(r"([^()\s]+)(?:\((\d{1,10})\b.*)?")
_EXCERPT = (
    "The saved text has only some lines of the job's record, so the rest is unknown. "
    "A job's name can imitate such lines: check them with sacct."
)


def read_record(mark: Mark) -> Section:
    record = take_record(mark.text, mark.start)
    if not record.has_body and record.text.endswith("\n"):  # a job script's own echo, or a line of a log
        return Section(mark.start)
    return Section(record.end, [parse_record(record, mark.zone)])


def parse_record(text: RecordText, zone: tzinfo | None) -> Job:
    record = split_record(text.text, text.ends_the_text)
    fields = record.fields
    in_zone = partial(parse_time, zone=zone)
    state = queue_state(fields.read("JobState", parse_state)) if "JobState" in fields else UNKNOWN_STATE
    node_names = fields.read("NodeList", expand_hosts) if state != "PENDING" else ()
    # Accounting starts a new record at each resize, and dates it so.
    submit = fields.read("ResizeTime", in_zone) or fields.read("SubmitTime", in_zone)
    elapsed = fields.read("RunTime", parse_whole_seconds)
    has_nodes = bool(node_names) or ("NodeList" not in fields and (bool(elapsed) or state == "RUNNING"))
    start, end = real_times(
        state, has_nodes, fields.read("StartTime", in_zone), fields.read("EndTime", in_zone)
    )
    switched_at = fields.read("SuspendTime", in_zone) if start else None
    suspended = suspended_seconds(state, start, switched_at, fields.read("SecsPreSuspend", parse_count))
    counted_until = max(start + (elapsed or 0) + (suspended or 0), switched_at or 0) if start else None
    user, uid = fields.read("UserId", _parse_owner) if "UserId" in fields else (None, None)
    raw_id = fields.read("JobId", parse_count) or 0
    request = _request(fields)
    job = Job(
        job_id=_job_id(raw_id, fields),
        raw_id=raw_id,
        state=state,
        # The text has no date of its own, but cannot be older than what it tells.
        observed_at=min(end or counted_until or submit or UNDATED, LATEST_TIME),
        name=fields.read("JobName", parse_user_text),
        user=user,
        uid=uid,
        account=fields.text("Account"),
        qos=fields.text("QOS"),
        partition=fields.text("Partition"),
        reason=fields.text("Reason"),
        exit_code=fields.text("ExitCode") if state in ENDED_STATES else None,
        derived_exit_code=fields.text("DerivedExitCode") if state in ENDED_STATES else None,
        restarts=fields.read("Restarts", parse_count),
        submit_time=submit,
        start_time=start,
        end_time=end,
        elapsed_s=elapsed,
        suspended_s=suspended if "SuspendTime" in fields else None,
        time_limit_s=fields.read("TimeLimit", parse_whole_seconds),
        **_resources(fields, has_started=has_nodes and state != "PENDING"),
        tasks=fields.read("NumTasks", parse_count) or None,
        memory_per_cpu_bytes=fields.read("MinMemoryCPU", parse_mebibytes) or None,
        memory_per_node_bytes=fields.read("MinMemoryNode", parse_mebibytes) or None,
        whole_nodes=True if request.is_exclusive and node_names else None,
        request=request,
        node_list=fields.text("NodeList") if node_names else None,
        node_names=node_names,
        placements=tuple(map(_placement, record.placements)),
        command=fields.read("Command", parse_user_text),
        work_dir=fields.read("WorkDir", parse_user_text),
        stdout_path=fields.read("StdOut", parse_user_text),
        stderr_path=fields.read("StdErr", parse_user_text),
        notes=_notes(record),
    )
    return with_jobstats(job, fields.text("AdminComment"))


def _notes(record: Record) -> tuple[str, ...]:
    notes = tuple(
        f"{name}= stands more than once in the saved text. A job's name or comment can imitate "
        "Slurm's fields, so check this one with sacct."
        for name in record.repeated
    )
    return (*notes, _EXCERPT) if record.is_excerpt else notes


def _job_id(raw_id: int, fields: Fields) -> str:
    kind = "Pack" if "PackJobId" in fields else "Het"  # renamed in 20.02
    array, leader = fields.read("ArrayJobId", parse_count), fields.read(f"{kind}JobId", parse_count)
    job_id = typed_id(
        raw_id,
        (array, fields.text("ArrayTaskId") or "") if array else None,
        (leader, fields.read(f"{kind}JobOffset", parse_count) or 0) if leader else None,
    )
    if not is_job_id(job_id):
        raise ValueError("ArrayTaskId is neither an index nor a range")
    return job_id


def _parse_owner(text: str) -> tuple[str, int | None]:
    found = _OWNER.fullmatch(text)
    if found is None:
        raise ValueError("is not a user such as name(1001)")
    return found.group(1), int(found.group(2)) if found.group(2) else None


def _resources(fields: Fields, has_started: bool) -> Resources:
    # Before 23.02 one TRES= is the request at first and the allocation later.
    either = fields.read("TRES", parse_tres)
    nodes, cpus = fields.read("NumNodes", parse_count), fields.read("NumCPUs", parse_count)
    return resources(
        requested=fields.read("ReqTRES", parse_tres) or ({} if has_started else either),
        allocated=fields.read("AllocTRES", parse_tres) or (either if has_started else {}),
        nodes=nodes,
        cpus=cpus,
        gres_gpus=count_gres_gpus(fields.text("JOB_GRES"))
        or requested_gpus(
            fields.text("TresPerJob"),
            fields.text("TresPerNode") or fields.text("Gres"),
            fields.text("TresPerTask"),
            nodes,
            fields.read("NumTasks", parse_count),
        ),
    )


def _request(fields: Fields) -> Request:
    def count(name: str) -> int | None:
        first = (fields.text(name) or "").partition(":")[0]
        return int(first) if first.isdecimal() and len(first) < 8 else None

    tres_per = {unit: fields.text(f"TresPer{unit}") for unit in ("job", "node", "socket", "task")}
    tres_per["node"] = tres_per["node"] or fields.text("Gres")
    recorded = recorded_request(
        tres_per,
        fields.text("CpusPerTres"),
        fields.text("MemPerTres"),
        # All of a node's memory: by --mem=0, or where a site has no default. The text does not tell which.
        sets_memory=False if fields.text("MinMemoryNode") == "0" else None,
        is_exclusive=_is_exclusive(fields),
        tasks_per_node=count("NtasksPerN:B:S:C"),
        tasks_per_gpu=count("NtasksPerTRES"),
        names_nodes=bool(fields.text("ReqNodeList")),
    )
    return with_typed_options(recorded, fields.text("SubmitLine"))


def _is_exclusive(fields: Fields) -> bool | None:
    # Since 26.05, OverSubscribe=NO no longer means that the job has its nodes alone.
    if exclusive := fields.text("Exclusive"):
        return exclusive in ("NODE", "TOPO")
    sharing = fields.text("OverSubscribe") or fields.text("Shared")
    return None if sharing is None else sharing in ("NO", "0")


def _placement(fields: Fields) -> Placement:
    return Placement(
        node_list=fields.text("Nodes") or "",
        cpus=len(fields.read("CPU_IDs", _parse_cpu_ids)) or None,
        cpu_ids=fields.text("CPU_IDs"),
        memory_bytes=fields.read("Mem", parse_mebibytes) or None,
        gpu_indices=fields.read("GRES", parse_gpu_indices),
    )


def _parse_cpu_ids(text: str) -> tuple[int, ...]:
    try:
        return parse_id_list(text)
    except ValueError as error:
        raise ValueError("is not a list such as 0-3,8") from error
