"""A job from the controller's JSON, as squeue, scontrol and slurmrestd print it."""

from contextlib import suppress

from jobgauge.model.job import ENDED_STATES, UNDATED, Job, Placement, is_job_id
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
from jobgauge.slurm.records.typed_options import with_typed_options
from jobgauge.slurm.spelling.hostlist import expand_hosts
from jobgauge.slurm.spelling.json_values import Entry
from jobgauge.slurm.spelling.tres import Resources, count_gres_gpus, parse_tres, requested_gpus, resources

_ALLOCATED_CORE = ("allocated", "allocated_and_in_use")
_NOT_SET = 2**16 - 2
_MEMORY_FLAGS = {"JOB_MEM_SET", "EXACT_MEMORY_REQUESTED"}  # renamed in 23.02


def parse_controller_job(entry: Entry, now: int | None) -> Job:
    """`now` is when Slurm was asked. Saved JSON has none, and is not verified."""
    raw_id, state = entry.number("job_id"), _state(entry)
    if not raw_id:
        raise ValueError("job_id is not a job's number")
    node_names = entry.read("nodes", expand_hosts) if state != "PENDING" else ()
    has_nodes = bool(node_names) or ("nodes" not in entry and state != "CANCELLED")
    start, end = real_times(state, has_nodes, entry.time("start_time"), entry.time("end_time"))
    # Accounting starts a new record at each resize, and dates it so.
    submit = entry.time("resize_time") or entry.time("submit_time")
    switched_at = entry.time("suspend_time") if start else None
    never_ran = state == "PENDING" or ("nodes" in entry and not node_names)
    request = _request(entry)
    job = Job(
        job_id=_job_id(raw_id, entry),
        raw_id=raw_id,
        state=state,
        observed_at=now or max(moment or UNDATED for moment in (submit, start, switched_at, end)),
        verified=now is not None,
        cluster=entry.text("cluster"),
        name=entry.user_text("name"),
        user=entry.user_text("user_name"),
        uid=entry.number("user_id"),
        account=entry.text("account"),
        qos=entry.text("qos"),
        partition=entry.text("partition"),
        reason=entry.text("state_reason"),
        exit_code=entry.exit_code("exit_code") if end else None,
        derived_exit_code=entry.exit_code("derived_exit_code") if end else None,
        restarts=entry.number("restart_cnt"),
        submit_time=submit,
        start_time=start,
        end_time=end,
        elapsed_s=0 if never_ran else _elapsed(entry, state, start, now),
        suspended_s=suspended_seconds(state, start, switched_at, entry.number("pre_sus_time")),
        time_limit_s=entry.minutes_as_seconds("time_limit"),
        **_resources(entry, has_started=start is not None),
        tasks=entry.count("tasks"),
        memory_per_cpu_bytes=entry.mebibytes_as_bytes("memory_per_cpu"),
        memory_per_node_bytes=entry.mebibytes_as_bytes("memory_per_node"),
        whole_nodes=True if request and request.is_exclusive and node_names else None,
        request=request,
        node_list=entry.text("nodes") if node_names else None,
        node_names=node_names,
        placements=_placements(entry, node_names),
        command=entry.user_text("command"),
        work_dir=entry.user_text("current_working_directory"),
        stdout_path=entry.user_text("stdout_expanded") or entry.user_text("standard_output"),
        stderr_path=entry.user_text("stderr_expanded") or entry.user_text("standard_error"),
    )
    return with_jobstats(job, entry.user_text("admin_comment"))


def _state(entry: Entry) -> str:
    state = entry.state("job_state")
    # A requeued job is PENDING at once, but keeps its old run's times until that has been cleaned up.
    is_cleaned_up = "COMPLETING" not in entry.texts("job_state")
    return queue_state(state) if state != "PENDING" or is_cleaned_up else "COMPLETING"


def _job_id(raw_id: int, entry: Entry) -> str:
    array, task = entry.number("array_job_id"), entry.number("array_task_id")
    tasks = entry.text("array_task_string") or ("" if task is None else str(task))
    leader = entry.number("het_job_id")
    job_id = typed_id(
        raw_id,
        (array, tasks) if array and tasks else None,
        (leader, entry.number("het_job_offset") or 0) if leader else None,
    )
    return job_id if is_job_id(job_id) else str(raw_id)


def _elapsed(entry: Entry, state: str, start: int | None, now: int | None) -> int | None:
    ran_s, resumed = entry.number("pre_sus_time"), entry.time("suspend_time")
    if state == "SUSPENDED":
        return ran_s
    end = entry.time("end_time")  # a forecast until the job stops
    until = end if state in ENDED_STATES else min(end, now) if state == "COMPLETING" and end and now else now
    if start is None or until is None:
        return None
    return max(0, until - resumed + (ran_s or 0) if resumed else until - start)


def _resources(entry: Entry, has_started: bool) -> Resources:
    nodes = entry.count("node_count")
    per_job, per_node, per_task = (entry.text(f"tres_per_{unit}") for unit in ("job", "node", "task"))
    return resources(
        entry.read("tres_req_str", parse_tres),
        entry.read("tres_alloc_str", parse_tres) if has_started else {},
        nodes,
        entry.count("cpus"),
        gres_gpus=sum(map(count_gres_gpus, entry.texts("gres_detail")))
        or requested_gpus(per_job, per_node, per_task, nodes, entry.count("tasks")),
    )


def _request(entry: Entry) -> Request | None:
    # The job is worth having without it.
    with suppress(ValueError):
        flags = entry.texts("flags")
        recorded = recorded_request(
            {unit: entry.text(f"tres_per_{unit}") for unit in ("job", "node", "socket", "task")},
            entry.text("cpus_per_tres"),
            entry.text("memory_per_tres"),
            sets_memory=not _MEMORY_FLAGS.isdisjoint(flags) if "flags" in entry else None,
            is_exclusive="none" in entry.texts("shared") if "shared" in entry else None,
            tasks_per_node=entry.amount("tasks_per_node", _NOT_SET),
            tasks_per_gpu=entry.amount("tasks_per_tres", _NOT_SET),
            names_nodes=bool(entry.text("required_nodes")),
        )
        return with_typed_options(recorded, entry.user_text("submit_line"))
    return None


def _placements(entry: Entry, node_names: tuple[str, ...]) -> tuple[Placement, ...]:
    # This part changes most between releases, and the job is worth having without it.
    with suppress(ValueError):
        nodes, gres = _held_nodes(entry.part("job_resources")), entry.texts("gres_detail")
        if nodes and len(nodes) == len(node_names):
            shares, cpus = [_cpu_share(node) for node in nodes], entry.count("cpus") or 0
            # The shares are CPUs or cores, by release; a whole ratio to the job's CPUs is threads per core.
            scale = cpus // sum(shares) if all(shares) and cpus % sum(shares) == 0 else 0
            return tuple(
                Placement(
                    node_list=node.text("name") or node.text("nodename") or node_names[place],
                    cpus=shares[place] * scale or None,
                    memory_bytes=_memory(node),
                    gpu_indices=parse_gpu_indices(gres[place]) if len(gres) == len(nodes) else (),
                )
                for place, node in enumerate(nodes)
            )
    return ()


def _held_nodes(held: Entry) -> list[Entry]:
    if isinstance(held.values.get("nodes"), dict):
        return held.part("nodes").parts("allocation")
    if isinstance(held.values.get("allocated_nodes"), dict):
        return _numbered(held.part("allocated_nodes"))
    return held.parts("allocated_nodes")


def _numbered(listing: Entry) -> list[Entry]:
    return [listing.part(index) for index in listing.values]


def _cpu_share(node: Entry) -> int:
    if isinstance(node.values.get("cpus"), dict):
        return node.part("cpus").count("count") or 0
    return node.count("cpus") or sum(
        use in _ALLOCATED_CORE
        for socket in _numbered(node.part("sockets"))
        for use in socket.part("cores").values.values()
    )


def _memory(node: Entry) -> int | None:
    if isinstance(node.values.get("memory"), dict):
        return node.part("memory").mebibytes_as_bytes("allocated")
    return node.mebibytes_as_bytes("memory_allocated") or node.mebibytes_as_bytes("memory")
