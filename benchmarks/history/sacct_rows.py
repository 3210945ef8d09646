"""A made-up history in the columns that slurm2sql reads. Each job has two or three steps."""

import csv
import random
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from benchmarks.history.made_up_job import made_up_job
from tests.support.spelling import slurm_duration, slurm_time

_COLUMNS = """JobName User Group Account SubmitLine State Timelimit Elapsed Submit Start End Partition
ExitCode NodeList Priority ReqNodes NNodes AllocNodes ReqTRES NTasks AllocTRES TRESUsageInTot TRESUsageOutTot
NCPUS ReqCPUS AllocCPUS CPUTime TotalCPU UserCPU SystemCPU MinCPU MinCPUNode MinCPUTask ReqMem AveRSS MaxRSS
MaxRSSNode MaxRSSTask MaxPages MaxVMSize AveDiskRead AveDiskWrite MaxDiskRead MaxDiskWrite Comment JobID
JobIDRaw ConsumedEnergyRaw TRESUsageInAve"""
_FIRST_SUBMIT = 1_735_689_600


def write_history(path: Path, rows: int) -> int:
    """Returns the number of jobs."""
    chance = random.Random(1)
    jobs = 0
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, _COLUMNS.split(), lineterminator="\n")
        writer.writeheader()
        for row in islice((row for number in count(1_000_000) for row in _job(number, chance)), rows):
            jobs += "User" in row
            writer.writerow(row)
    return jobs


def _job(number: int, chance: random.Random) -> Iterator[dict[str, object]]:
    user, submit = chance.randrange(300), _FIRST_SUBMIT + 20 * (number - 1_000_000)
    job = made_up_job(submit, chance)
    nodes, cpus, gib, start, elapsed, busy_s = (
        job.nodes,
        job.cpus,
        job.gib,
        job.start,
        job.elapsed_s,
        job.cpu_seconds,
    )
    first_node = chance.randrange(1, 900)
    node_list = f"n[{first_node:03}-{first_node + nodes - 1:03}]" if nodes > 1 else f"n{first_node:03}"
    tres = f"cpu={cpus},{'gres/gpu=1,' if chance.random() < 0.2 else ''}mem={gib}G,node={nodes}"
    # Four in ten are tasks of arrays of 40.
    job_id = f"{number - number % 100}_{number % 100}" if number % 100 < 40 else str(number)
    shared: dict[str, object] = {
        **dict.fromkeys(("NNodes", "AllocNodes", "ReqNodes"), nodes),
        **dict.fromkeys(("NCPUS", "AllocCPUS", "ReqCPUS"), cpus),
        "Account": f"project{user % 40}",
        "State": "CANCELLED by 1001" if job.state == "CANCELLED" else job.state,
        "ExitCode": "1:0" if job.state == "FAILED" else "0:0",
        "Submit": slurm_time(start),
        "Start": slurm_time(start),
        "End": slurm_time(start + elapsed),
        "Elapsed": slurm_duration(elapsed),
        "CPUTime": slurm_duration(elapsed * cpus),
        "NodeList": node_list,
        "AllocTRES": tres,
        "ConsumedEnergyRaw": elapsed * nodes * chance.randrange(100, 400),
    }
    yield {
        **shared,
        **_cpu(busy_s),
        **dict.fromkeys(("ReqTRES", "AllocTRES"), f"billing={cpus},{tres}"),
        **dict.fromkeys(("User", "Group"), f"user{user}"),
        "JobID": job_id,
        "JobIDRaw": number,
        "JobName": job.name,
        "SubmitLine": f"sbatch run-{user}.sh",
        "Submit": slurm_time(submit),
        "Partition": "main",
        "Priority": chance.randrange(100_000),
        "Timelimit": slurm_duration(job.limit_s),
        "ReqMem": f"{gib}G",
    }
    steps = [("batch", 1, busy_s), ("extern", nodes, 0.002)]
    if nodes > 1 or chance.random() < 0.3:
        steps = [("batch", 1, chance.random()), ("extern", nodes, 0.002), ("0", cpus, busy_s)]
    for step, tasks, seconds in steps:
        ids = {"JobID": f"{job_id}.{step}", "JobIDRaw": f"{number}.{step}", "JobName": step}
        kib = chance.randrange(500, 1500 if step == "extern" else 500 + (gib << 20) // tasks)
        yield {**shared, **ids, **_cpu(seconds), **_usage(tasks, seconds, kib, f"n{first_node:03}", chance)}


def _usage(tasks: int, seconds: float, kib: int, node: str, chance: random.Random) -> dict[str, object]:
    read, written = chance.randrange(1 << 30), chance.randrange(1 << 28)

    def taken_in(share: int) -> str:
        cpu = slurm_duration(int(seconds * share / tasks))
        return f"cpu={cpu},energy=0,fs/disk={read * share},mem={kib * share}K,pages=0,vmem={2 * kib * share}K"

    return {
        **dict.fromkeys(("AveRSS", "MaxRSS"), f"{kib}K"),
        **dict.fromkeys(("AveDiskRead", "MaxDiskRead"), f"{read / 2**20:.2f}M"),
        **dict.fromkeys(("AveDiskWrite", "MaxDiskWrite"), f"{written / 2**20:.2f}M"),
        **dict.fromkeys(("MinCPUNode", "MaxRSSNode"), node),
        **dict.fromkeys(("MinCPUTask", "MaxRSSTask", "MaxPages"), 0),
        "NTasks": tasks,
        "MaxVMSize": f"{2 * kib}K",
        "MinCPU": slurm_duration(int(seconds / tasks)),
        "TRESUsageInTot": taken_in(tasks),
        "TRESUsageInAve": taken_in(1),
        "TRESUsageOutTot": f"energy=0,fs/disk={written * tasks}",
    }


def _cpu(seconds: float) -> dict[str, object]:
    shares = {"TotalCPU": 1.0, "UserCPU": 0.97, "SystemCPU": 0.03}
    return {name: _cpu_time(seconds * share) for name, share in shares.items()}


def _cpu_time(seconds: float) -> str:
    minutes, rest = divmod(int(seconds * 1000), 60_000)
    return slurm_duration(int(seconds)) if minutes >= 60 else f"{minutes:02}:{rest / 1000:06.3f}"
