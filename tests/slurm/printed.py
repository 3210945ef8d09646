"""Writes a job as each of Slurm's tools prints it, and reads such text."""

import base64
import gzip
import json
from datetime import UTC

from jobgauge.model.job import Job
from jobgauge.slurm.saved.text import read_text
from tests.support.jobs import MIB
from tests.support.spelling import slurm_duration, slurm_time

# The versions of Slurm's JSON: v0.0.37 came with 21.08, and v0.0.44 with 25.11.
VERSIONS = range(37, 45)


def found(text, first_line=1):
    return list(read_text(text, UTC, first_line))


def jobs_in(text):
    jobs = found(text)
    assert [skipped for skipped in jobs if not isinstance(skipped, Job)] == []
    return jobs


def job_in(text):
    (job,) = jobs_in(text)
    return job


def wrapped(number=None, infinite=False):
    return {"set": number is not None, "infinite": infinite, "number": number or 0}


def answer(entries, version=44, errors=(), **layout):
    meta = {"plugin": {"type": f"openapi/v0.0.{version}"}, "Slurm" if version < 40 else "slurm": {}}
    return json.dumps({"meta": meta, "errors": list(errors), "jobs": entries}, **layout)


def summary_blob(summary):
    content = summary if isinstance(summary, bytes) else json.dumps(summary).encode()
    return "JS1:" + base64.b64encode(gzip.compress(content, mtime=0)).decode()


def controller_entry(job, version):
    def count(value):
        return value if version < 39 else wrapped(value)

    def moment(value):
        return value or 0 if version < 40 else wrapped(value or 0)

    array, task, leader, offset = _id_parts(job)
    status, signal = _exit_parts(job)
    return {
        "account": job.account,
        "array_job_id": count(array),
        "array_task_id": count(task),
        "cpus": count(job.cpus),
        "end_time": moment(job.end_time or job.submit_time + 86400),
        "exit_code": count(status << 8 | signal) if version < 40 else _exit_object(job, version),
        "het_job_id": count(leader),
        "het_job_offset": count(offset),
        "job_id": job.raw_id,
        "job_state": job.state if version < 40 else [job.state],
        "name": job.name,
        "node_count": count(job.nodes),
        "nodes": job.node_list or "",
        "start_time": moment(job.start_time or job.submit_time + 3600),
        "submit_time": moment(job.submit_time),
        "time_limit": count(job.time_limit_s // 60),
        "tres_alloc_str": _tres_text(job) if job.start_time else "",
        "tres_req_str": _tres_text(job),
        "user_name": job.user,
    }


def accounting_entry(job, version):
    def count(value):
        return value if version < 39 else wrapped(value)

    array, task, leader, offset = _id_parts(job)
    held = tres_list(
        {"cpu": job.cpus, "mem": job.memory_bytes // MIB, "node": job.nodes, "gres/gpu": job.gpus}
    )
    return {
        "account": job.account,
        "allocation_nodes": job.nodes if job.start_time else 0,
        "array": {"job_id": array, "task": None if version < 39 else "", "task_id": count(task)},
        "comment": {"administrator": None},
        "exit_code": _exit_object(job, version),
        "het": {"job_id": leader, "job_offset": count(offset)},
        "job_id": job.raw_id,
        "name": job.name,
        "nodes": job.node_list or "None assigned",
        "state": {"current": job.state if version < 40 else [job.state], "reason": "None"},
        "steps": [_step_entry(job.raw_id, step, version) for step in job.steps],
        "time": {
            "elapsed": job.elapsed_s,
            "end": job.end_time or 0,
            "limit": count(job.time_limit_s // 60),
            "start": job.start_time or 0,
            "submission": job.submit_time,
        },
        "tres": {"allocated": held if job.start_time else [], "requested": held},
        "user": job.user,
    }


def tres_list(counts):
    pairs = ((name.partition("/"), count) for name, count in counts.items() if count is not None)
    return [{"type": kind, "name": name, "count": count} for (kind, _, name), count in pairs]


def scontrol_record(job, one_line=False):
    array, task, leader, offset = _id_parts(job)
    ids = f"ArrayJobId={array} ArrayTaskId={task} " if array else ""
    ids += f"HetJobId={leader} HetJobOffset={offset} " if leader else ""
    lines = (
        f"JobId={job.raw_id} {ids}JobName={job.name}",
        f"UserId={job.user}(1001) GroupId=staff(100) MCS_label=N/A",
        f"Priority=1 Nice=0 Account={job.account} QOS=normal",
        f"JobState={job.state} Reason=None Dependency=(null)",
        f"Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode={job.exit_code or '0:0'}",
        f"RunTime={slurm_duration(job.elapsed_s)} TimeLimit={slurm_duration(job.time_limit_s)} TimeMin=N/A",
        f"SubmitTime={_time(job.submit_time)} EligibleTime=Unknown",
        f"StartTime={_time(job.start_time)} EndTime={_time(job.end_time)} Deadline=N/A",
        f"NodeList={job.node_list or ''}",
        f"NumNodes={job.nodes} NumCPUs={job.cpus} NumTasks=1 CPUs/Task=1 ReqB:S:C:T=0:0:*:*",
        f"ReqTRES={_tres_text(job)}",
        f"AllocTRES={_tres_text(job) if job.start_time else '(null)'}",
        "MinCPUsNode=1 MinMemoryNode=0 MinTmpDiskNode=0",
        "WorkDir=/work",
        "StdOut=/work/out",
    )
    return (" " if one_line else "\n   ").join(lines) + "\n\n"


def seff_report(job):
    core_seconds = job.elapsed_s * job.cpus
    lines = (
        f"Job ID: {job.raw_id}",
        *([f"Array Job ID: {job.job_id}"] if "_" in job.job_id else []),
        "Cluster: demo",
        f"User/Group: {job.user}/staff",
        f"State: {job.state} (exit code {_exit_parts(job)[0]})",
        "Cores: 1" if job.cpus == 1 else f"Nodes: {job.nodes}\nCores per node: {job.cpus // job.nodes}",
        f"CPU Utilized: {slurm_duration(job.cpu_seconds)}",
        f"CPU Efficiency: {job.cpu_seconds / core_seconds:.2%} "
        f"of {slurm_duration(core_seconds)} core-walltime",
        f"Job Wall-clock time: {slurm_duration(job.elapsed_s)}",
        f"Memory Utilized: {_seff_size(job.fullest_step_memory_bytes)}",
        f"Memory Efficiency: 1.00% of {_seff_size(job.memory_bytes)}",
    )
    return "\n".join(lines) + "\n"


def _step_entry(raw_id, step, version):
    def usage(memory, disk, busy, gpu_memory):
        percent = None if busy is None else round(busy * 100)
        return tres_list({"mem": memory, "fs/disk": disk, "gres/gpuutil": percent, "gres/gpumem": gpu_memory})

    name = int(step.step_id) if step.step_id.isdecimal() and version < 40 else step.step_id
    step_id = name if version < 39 else {"step_id": name} if version == 39 else f"{raw_id}.{name}"
    most = usage(
        step.largest_task_memory_bytes, None, step.largest_task_gpu_busy, step.largest_task_gpu_memory_bytes
    )
    total = usage(
        step.all_tasks_memory_bytes,
        step.disk_read_bytes,
        step.all_tasks_gpu_busy,
        step.all_tasks_gpu_memory_bytes,
    )
    energy = step.energy_joules
    return {
        "state": step.state if version < 40 else [step.state],
        "statistics": {"energy": {"consumed": energy if version < 39 else wrapped(energy)}},
        "step": {"id": step_id},
        "tasks": {"count": step.tasks},
        "time": {
            "elapsed": step.elapsed_s,
            "start": step.start_time if version < 40 else wrapped(step.start_time),
            "total": {"seconds": int(step.cpu_seconds), "microseconds": round(step.cpu_seconds % 1 * 1e6)},
        },
        "tres": {
            "requested": {"max": most, "min": most, "total": total},
            "consumed": {"total": tres_list({"fs/disk": step.disk_written_bytes})},
            "allocated": tres_list({"cpu": step.cpus}),
        },
    }


def _id_parts(job):
    array, _, task = job.job_id.partition("_")
    leader, _, offset = job.job_id.partition("+")
    return *((int(array), int(task)) if task else (0, None)), *(
        (int(leader), int(offset)) if offset else (0, None)
    )


def _exit_parts(job):
    return tuple(map(int, (job.exit_code or "0:0").split(":")))


def _exit_object(job, version):
    status, signal = _exit_parts(job)
    word = "SIGNALED" if signal else "ERROR" if status else "SUCCESS"
    if version < 40:
        return {"status": word, **({"signal": {"signal_id": signal}} if signal else {"return_code": status})}
    return {
        "status": [word],
        "return_code": wrapped(None if signal else status),
        "signal": {"id": wrapped(signal or None)},
    }


def _tres_text(job):
    gpus = f",gres/gpu={job.gpus},gres/gpu:ampere={job.gpus}" if job.gpus else ""
    return f"cpu={job.cpus},mem={job.memory_bytes // MIB}M,node={job.nodes}{gpus}"


def _time(moment):
    return slurm_time(moment) if moment else "Unknown"


def _seff_size(size):
    power = (size.bit_length() - 1) // 10
    return f"{size / 1024**power:.2f} {' KMGTP'[power]}B"
