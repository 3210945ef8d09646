"""A step, from the parsed cells of its row in sacct or sstat. Any column may be missing."""

from typing import Any

from jobgauge.model.job import ENDED_STATES, Step
from jobgauge.slurm.spelling.tres import known_count
from jobgauge.slurm.spelling.values import MIB
from jobgauge.slurm.tables.cells import Usage

# The columns that repeat the job's row or stay empty.
NOT_OF_STEPS = (
    *("User", "UID", "Account", "QOS", "Partition", "Submit", "Timelimit", "TimelimitRaw", "Restarts"),
    *("ReqMem", "ReqTRES", "ReqGRES", "AllocGRES", "ReqNodes", "NodeList", "DerivedExitCode", "Suspended"),
    *("WorkDir", "StdOut", "StdErr", "AdminComment", "SubmitLine"),
)
_NO_USAGE = Usage()
_READ = ("TRESUsageInTot", "TRESUsageInAve", "AveDiskRead", "MaxDiskRead")
_WRITTEN = ("TRESUsageOutTot", "TRESUsageOutAve", "AveDiskWrite", "MaxDiskWrite")


def step_from(step_id: str, row: dict[str, Any], measured_at: int | None) -> Step:
    """`measured_at` is set for a row of sstat."""
    get = row.get
    total, most = get("TRESUsageInTot", _NO_USAGE), get("TRESUsageInMax", _NO_USAGE)
    mean, allocated = get("TRESUsageInAve", _NO_USAGE), get("AllocTRES", {})
    state, nodes = get("State"), get("NNodes") or get("AllocNodes") or known_count(allocated.get("node"))
    tasks = get("NTasks") or (1 if step_id == "batch" else None)
    # Any process holds memory and has read its libraries, so these are 0 only without a sample.
    largest = get("MaxRSS") or most.memory_bytes or None
    mean_memory = get("AveRSS") or mean.memory_bytes or (tasks and (total.memory_bytes or 0) // tasks) or None
    if tasks == 1 and not largest and measured_at is None:
        largest = total.memory_bytes or mean_memory
    read = _disk(row, _READ, tasks, measured_at)
    written = _disk(row, _WRITTEN, tasks, measured_at) if read[0] or read[1] else (None, None)
    # TotalCPU is 0 while a step runs, and for ever where accounting gathers nothing.
    sampled = total.cpu_seconds
    if sampled is None:
        sampled = _of_all(get("AveCPU", mean.cpu_seconds), tasks)
    cpu_seconds = max(cpu_seconds_at_exit(row) or 0, sampled or 0) or (sampled if largest else None)
    gpu_percent = _highest_total(total.gpu_percent, mean.gpu_percent, most.gpu_percent, tasks)
    has_ended = state is None or state in ENDED_STATES
    return Step(
        step_id,
        name=get("JobName"),
        state=state,
        start_time=get("Start"),
        end_time=get("End"),
        elapsed_s=get("ElapsedRaw", get("Elapsed")),
        exit_code=get("ExitCode") if has_ended else None,
        nodes=nodes,
        tasks=tasks,
        cpus=get("NCPUS") or get("AllocCPUS") or known_count(allocated.get("cpu")) or get("ReqCPUS"),
        memory_bytes=allocated.get("mem") or None,
        cpu_seconds=cpu_seconds,
        largest_task_memory_bytes=largest,
        mean_task_memory_bytes=mean_memory,
        # sstat's total is of the moment, and so no bound on the tasks' peaks.
        all_tasks_memory_bytes=_sum_of_peaks(row, total, mean_memory, tasks) if measured_at is None else None,
        disk_read_bytes=read[0] or None,
        disk_read_bytes_per_task=read[1] or None,
        disk_written_bytes=written[0],
        disk_written_bytes_per_task=written[1],
        energy_joules=get("ConsumedEnergyRaw") or get("ConsumedEnergy"),
        largest_task_gpu_busy=None if most.gpu_percent is None else most.gpu_percent / 100,
        all_tasks_gpu_busy=None if gpu_percent is None else gpu_percent / 100,
        largest_task_gpu_memory_bytes=most.gpu_memory_bytes,
        all_tasks_gpu_memory_bytes=_highest_total(
            total.gpu_memory_bytes, mean.gpu_memory_bytes, most.gpu_memory_bytes, tasks
        ),
        measured_at=measured_at,
    )


def cpu_seconds_at_exit(row: dict[str, Any]) -> float | None:
    seconds: float | None = row.get("TotalCPU")
    user, system = row.get("UserCPU"), row.get("SystemCPU")
    return seconds if seconds is not None or user is None or system is None else round(user + system, 3)


def _of_all(per_task: Any, tasks: int | None) -> Any:
    return None if per_task is None or tasks is None or per_task * tasks >= 2**62 else per_task * tasks


def _sum_of_peaks(row: dict[str, Any], total: Usage, mean: int | None, tasks: int | None) -> int | None:
    # A task that Slurm never sampled reads 0, which would make the sum too small.
    if "TRESUsageInMin" in row and not row["TRESUsageInMin"].memory_bytes:
        return None
    return total.memory_bytes or _of_all(mean, tasks)


def _highest_total(total: int | None, mean: int | None, most: int | None, tasks: int | None) -> int | None:
    """While a step runs, the total is of the latest sample, and may lie below one task's highest."""
    if total is None:
        total = _of_all(mean, tasks)
    if total is None:
        return most if tasks == 1 else None
    return max(total, most or 0)


def _disk(
    row: dict[str, Any], names: tuple[str, ...], tasks: int | None, measured_at: int | None
) -> tuple[int | None, int | None]:
    """Of all tasks, and of each on average."""
    total = row.get(names[0], _NO_USAGE).disk_bytes
    mean = row.get(names[1], _NO_USAGE).disk_bytes
    if total is None and mean is None:
        # The last resort: sacct rounds these to 0.01 MiB, and sstat prints one byte as 1.00M.
        mean = row.get(names[2], row.get(names[3]) if tasks == 1 else None)
        if mean == MIB and measured_at is not None:
            mean = None
    if total is None:
        return _of_all(mean, tasks), mean
    return total, total // tasks if mean is None and tasks else mean
