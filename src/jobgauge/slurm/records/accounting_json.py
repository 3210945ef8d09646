"""A job and its steps from accounting's JSON, as sacct and slurmrestd print it."""

import re
from typing import NamedTuple

from jobgauge.model.job import ENDED_STATES, UNDATED, Job, Step, is_job_id
from jobgauge.slurm.records.controller import real_times, typed_id
from jobgauge.slurm.records.jobstats import with_jobstats
from jobgauge.slurm.records.typed_options import request_in_command
from jobgauge.slurm.spelling.hostlist import expand_hosts
from jobgauge.slurm.spelling.json_values import Entry
from jobgauge.slurm.spelling.tres import resources
from jobgauge.slurm.spelling.values import LATEST_TIME, MIB

_TASK_MASK = re.compile(r"0x([0-9A-F]{1,1000001})", re.IGNORECASE)  # Slurm allows 4,000,001 tasks


class _Usage(NamedTuple):
    """One figure over a step's tasks. Memory and disk are in bytes, CPU time in ms, GPU use in percent."""

    most: int | None
    mean: int | None
    total: int | None


def parse_accounted_job(entry: Entry) -> Job:
    raw_id, time, required = entry.number("job_id"), entry.part("time"), entry.part("required")
    if not raw_id:
        raise ValueError("job_id is not a job's number")
    state = entry.part("state").state("current")
    node_names = entry.read("nodes", expand_hosts) if state != "PENDING" else ()
    has_nodes = bool(node_names) or ("nodes" not in entry and bool(time.number("elapsed")))
    start, end = real_times(state, has_nodes, time.time("start"), time.time("end"))
    submit, elapsed, suspended = time.time("submission"), time.number("elapsed"), time.number("suspended")
    counted_until = min(start + (elapsed or 0) + (suspended or 0), LATEST_TIME) if start else None
    allocated = _held(entry.part("tres"), "allocated") if start else {}
    job = Job(
        job_id=_job_id(raw_id, entry),
        raw_id=raw_id,
        state=state,
        observed_at=end or counted_until or submit or UNDATED,
        cluster=entry.text("cluster"),
        name=entry.user_text("name"),
        user=entry.user_text("user") or entry.part("association").user_text("user"),
        account=entry.text("account"),
        qos=entry.text("qos"),
        partition=entry.text("partition"),
        # Later it is only what the job last waited for.
        reason=entry.part("state").text("reason") if state == "PENDING" else None,
        exit_code=_exit_code(entry, "exit_code", state),
        derived_exit_code=_exit_code(entry, "derived_exit_code", state),
        restarts=entry.number("restart_cnt"),
        submit_time=submit,
        start_time=start,
        end_time=end,
        elapsed_s=elapsed,
        suspended_s=suspended if start else None,
        time_limit_s=time.minutes_as_seconds("limit"),
        **resources(
            _held(entry.part("tres"), "requested"),
            allocated,
            entry.count("allocation_nodes"),
            required.count("CPUs"),
        ),
        # Older releases have only "memory", which does not say of which it is.
        memory_per_cpu_bytes=required.mebibytes_as_bytes("memory_per_cpu"),
        memory_per_node_bytes=required.mebibytes_as_bytes("memory_per_node"),
        request=request_in_command(entry.user_text("submit_line")),
        node_list=entry.text("nodes") if node_names else None,
        node_names=node_names,
        work_dir=entry.user_text("working_directory"),
        stdout_path=entry.user_text("stdout_expanded"),
        stderr_path=entry.user_text("stderr_expanded"),
        steps=tuple({step.step_id: step for step in map(_step, entry.parts("steps"))}.values()),
        cpu_seconds=_cpu_seconds_at_exit(time) or None,
        energy_joules=allocated.get("energy") or None,
    )
    return with_jobstats(job, entry.part("comment").user_text("administrator"))


def _job_id(raw_id: int, entry: Entry) -> str:
    array, het = entry.part("array"), entry.part("het")
    parent, task, leader = array.number("job_id"), array.number("task_id"), het.number("job_id")
    tasks = _waiting_tasks(array) or ("" if task is None else str(task))
    job_id = typed_id(
        raw_id,
        (parent, tasks) if parent and tasks else None,
        (leader, het.number("job_offset") or 0) if leader else None,
    )
    return job_id if is_job_id(job_id) else str(raw_id)


def _waiting_tasks(array: Entry) -> str | None:
    """Accounting keeps them as a mask: 0x1D with a throttle of 2 is `0,2-4%2`."""
    tasks = array.text("task")
    mask = _TASK_MASK.fullmatch(tasks or "")
    if mask is None:
        return tasks
    runs = [run.span() for run in re.finditer("1+", f"{int(mask.group(1), 16):b}"[::-1])]
    ranges = ",".join(
        str(first) if beyond == first + 1 else f"{first}-{beyond - 1}" for first, beyond in runs
    )
    throttle = array.part("limits").part("max").part("running").count("tasks")
    if len(runs) == 1 and "-" not in ranges and not throttle:
        return f"{ranges}-{ranges}"  # still a range, and without a raw id of its own
    return f"{ranges}%{throttle}" if ranges and throttle else ranges


def _exit_code(entry: Entry, key: str, state: str | None) -> str | None:
    code = entry.exit_code(key) if state in ENDED_STATES else None
    # Before 23.11, which made the status a list, every exit without a signal could be printed as 0.
    value = entry.values.get(key)
    is_doubtful = code == "0:0" and isinstance(value, dict) and isinstance(value.get("status"), str)
    return None if is_doubtful and (state != "COMPLETED" or key != "exit_code") else code


def _counts(holder: Entry, key: str) -> dict[str, int]:
    counts = {}
    for tres in holder.parts(key):
        name, count = "/".join(filter(None, (tres.text("type"), tres.text("name")))), tres.amount("count")
        if count is not None:
            counts[name.lower()] = count
    return counts


def _held(tres: Entry, key: str) -> dict[str, int]:
    """What is asked for or given counts memory in MiB."""
    counts = _counts(tres, key)
    if "mem" in counts:
        counts["mem"] *= MIB
    return {name: count for name, count in counts.items() if count < 2**62}


def _cpu_seconds_at_exit(time: Entry) -> float:
    total = time.part("total")
    return (total.amount("seconds", 2**46) or 0) + (total.amount("microseconds") or 0) / 1e6


def _step(entry: Entry) -> Step:
    time, tres, tasks = entry.part("time"), entry.part("tres"), entry.part("tasks").count("count")
    state = entry.state("state") if entry.values.get("state") else None
    # Despite their names, "requested" is sacct's TRESUsageIn, and "consumed" its TRESUsageOut.
    taken_in, put_out = _usage(tres.part("requested"), tasks), _usage(tres.part("consumed"), tasks)
    memory, cpu, read, gpu, gpu_memory = (
        taken_in.get(name, _Usage(None, None, None))
        for name in ("mem", "cpu", "fs/disk", "gres/gpuutil", "gres/gpumem")
    )
    # Any process holds memory and has read its libraries, so these are 0 only without a sample.
    written = put_out.get("fs/disk") if read.total or read.mean else None
    sampled_s = None if cpu.total is None else cpu.total / 1000
    # A task that Slurm never sampled reads 0, which would make the sum too small.
    every_task_was_sampled = tasks == 1 or bool(_counts(tres.part("requested"), "min").get("mem"))
    return Step(
        _step_id(entry.part("step")),
        name=entry.part("step").user_text("name"),
        state=state,
        start_time=time.time("start"),
        end_time=time.time("end"),
        elapsed_s=time.number("elapsed"),
        exit_code=_exit_code(entry, "exit_code", state),
        nodes=entry.part("nodes").count("count"),
        tasks=tasks,
        cpus=resources({}, _held(tres, "allocated"), None, None)["cpus"],
        memory_bytes=_held(tres, "allocated").get("mem") or None,
        # The time at exit is 0 while a step runs, and for ever where accounting gathers nothing.
        cpu_seconds=max(_cpu_seconds_at_exit(time), sampled_s or 0) or (sampled_s if memory.most else None),
        largest_task_memory_bytes=memory.most or None,
        mean_task_memory_bytes=memory.mean or None,
        all_tasks_memory_bytes=(memory.total or None) if every_task_was_sampled else None,
        disk_read_bytes=read.total or None,
        disk_read_bytes_per_task=read.mean or None,
        disk_written_bytes=written.total if written else None,
        disk_written_bytes_per_task=written.mean if written else None,
        energy_joules=entry.part("statistics").part("energy").amount("consumed") or None,
        largest_task_gpu_busy=None if gpu.most is None else gpu.most / 100,
        all_tasks_gpu_busy=None if gpu.total is None else gpu.total / 100,
        largest_task_gpu_memory_bytes=gpu_memory.most,
        all_tasks_gpu_memory_bytes=gpu_memory.total,
    )


def _usage(statistics: Entry, tasks: int | None) -> dict[str, _Usage]:
    maxima, means, totals = (_counts(statistics, key) for key in ("max", "average", "total"))
    usage = {}
    for name in maxima.keys() | totals.keys():
        most, total = maxima.get(name), totals.get(name)
        if most is None and (tasks == 1 or total == 0):  # newer releases may leave out a maximum of 0
            most = total
        # A total from the last sample may lie below one task's highest.
        usage[name] = _Usage(most, means.get(name), None if total is None else max(total, most or 0))
    return usage


def _step_id(step: Entry) -> str:
    """`"id": "batch"` before 23.02, then an object, and `"id": "123.batch"` since 23.11."""
    if isinstance(step.values.get("id"), dict):
        name, component = step.part("id").text("step_id"), step.part("id").number("step_het_component")
    else:
        name, component = step.text("id"), step.part("het").number("component")
    name = (name or "").rpartition(".")[2]
    if not name:
        raise ValueError("a step has no id")
    return name if component is None else f"{name}+{component}"
