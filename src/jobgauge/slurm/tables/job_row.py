"""A job, from the parsed cells of its own row. Any column may be missing."""

from collections.abc import Collection
from typing import Any

from jobgauge.model.job import ENDED_STATES, UNDATED, UNKNOWN_STATE, Job, Jobstats, Step
from jobgauge.slurm.records.jobstats import parse_jobstats
from jobgauge.slurm.records.typed_options import request_in_command
from jobgauge.slurm.spelling.tres import Resources, count_gres_gpus, resources
from jobgauge.slurm.tables.step_row import cpu_seconds_at_exit

Values = dict[str, Any]

# The columns that fill the steps' rows, and say nothing in a job's own.
NOT_OF_JOBS = ("Ave", "Max", "TRESUsage", "NTasks")


def job_from(
    job_id: str,
    raw_id: int | None,
    row: Values,
    columns: Collection[str],
    steps: tuple[Step, ...],
    notes: list[str],
    asked_at: int | None,
) -> Job:
    """`asked_at` is set where Slurm was asked just now, in a form that users cannot forge."""
    get = row.get
    state = get("State") or UNKNOWN_STATE
    node_list, node_names = get("NodeList") or (None, ())
    has_started = _has_started(state, row, columns)
    has_ended = state in ENDED_STATES or (state == UNKNOWN_STATE and get("End") is not None)
    submit, start, end = (
        get("Submit"),
        get("Start") if has_started else None,
        get("End") if has_ended else None,
    )
    suspended, elapsed = get("Suspended"), get("ElapsedRaw", get("Elapsed"))
    if elapsed is None and start and end:
        elapsed = max(0, end - start - (suspended or 0))
    # Saved output has no date of its own, but cannot be older than what it tells.
    latest = end or (start + (elapsed or 0) + (suspended or 0) if start else submit)
    # Where a short job's end overtakes its start, accounting holds a stand-in for some seconds.
    is_stand_in = get("UID") == 0 and get("JobName") == "allocation" and not get("Partition")
    size, per = get("ReqMem") or (None, "")
    jobstats = _jobstats(get("AdminComment"), notes)
    return Job(
        job_id=job_id,
        raw_id=raw_id,
        state=state,
        observed_at=asked_at or latest or UNDATED,
        verified=asked_at is not None,
        cluster=get("Cluster"),
        name=None if is_stand_in else get("JobName"),
        user=get("User"),
        uid=None if is_stand_in else get("UID"),
        account=get("Account"),
        qos=get("QOS"),
        partition=get("Partition"),
        exit_code=get("ExitCode") if has_ended else None,
        derived_exit_code=get("DerivedExitCode") if has_ended else None,
        restarts=get("Restarts"),
        submit_time=submit,
        start_time=start,
        end_time=end,
        elapsed_s=elapsed,
        suspended_s=suspended,
        time_limit_s=get("Timelimit") or get("TimelimitRaw"),
        **_resources(row, has_started, len(node_names)),
        memory_per_cpu_bytes=size if per == "c" else None,
        memory_per_node_bytes=size if per == "n" else None,
        request=request_in_command(row["SubmitLine"]) if "SubmitLine" in row else None,
        node_list=node_list if node_names and has_started else None,
        node_names=node_names if has_started else (),
        work_dir=get("WorkDir"),
        stdout_path=get("StdOut"),
        stderr_path=get("StdErr"),
        steps=steps,
        # It is 0 until a step ends, with `sacct -X`, and where accounting gathers nothing.
        cpu_seconds=cpu_seconds_at_exit(row) or None,
        energy_joules=get("ConsumedEnergyRaw") or get("ConsumedEnergy"),
        jobstats=jobstats,
        notes=tuple(notes),
    )


def _has_started(state: str, row: Values, columns: Collection[str]) -> bool:
    """Slurm may give a start time to a job that was cancelled in the queue, but gives it no nodes."""
    if state == "PENDING":
        return False
    if row.get("NodeList"):
        return bool(row["NodeList"][1])
    has_no_allocation = ("AllocTRES" in columns and "AllocTRES" not in row) or row.get("AllocCPUS") == 0
    return not (state == "CANCELLED" and has_no_allocation and not row.get("ElapsedRaw", row.get("Elapsed")))


def _resources(row: Values, has_started: bool, listed_nodes: int) -> Resources:
    get = row.get
    nodes = get("NNodes") or get("AllocNodes") or listed_nodes or get("ReqNodes")
    allocated = (get("AllocTRES") if has_started else None) or {}
    gres = get("AllocGRES"), get("ReqGRES")
    given = resources(
        get("ReqTRES") or {},
        allocated,
        nodes,
        get("NCPUS") or get("AllocCPUS") or get("ReqCPUS"),
        count_gres_gpus(gres[0]) or count_gres_gpus(gres[1]) * (nodes or 1) if any(gres) else 0,
    )
    if not allocated and has_started:  # ReqTRES is only the request, where these are the allocation
        given["cpus"] = get("NCPUS") or get("AllocCPUS") or given["cpus"]
        given["nodes"] = get("NNodes") or get("AllocNodes") or listed_nodes or given["nodes"]
    if not allocated.get("mem") and get("ReqMem"):
        size, per = row["ReqMem"]
        count = {"": 1, "c": given["cpus"], "n": given["nodes"] or (1 if given["cpus"] == 1 else None)}[per]
        given["memory_bytes"] = size * count if count and size * count < 2**62 else given["memory_bytes"]
    return given


def _jobstats(comment: str | None, notes: list[str]) -> Jobstats | None:
    try:
        return parse_jobstats(comment) if comment else None
    except ValueError as error:
        notes.append(f"AdminComment {error}.")
        return None
