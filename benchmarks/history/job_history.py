"""Fills the testbed's accounting database with a week of one user's jobs, each with three steps."""

import pwd
import random
import subprocess
import time
from pathlib import Path

from benchmarks.history.made_up_job import made_up_job

USER = "alice"
_FIRST_ID = 1_000_000
_ROWS_PER_INSERT = 500
_WEEK_S = 6 * 86400  # a day short, so that every tool's "last week" holds them all
_BATCH, _EXTERN = -5, -4
_STATES = {"COMPLETED": 3, "CANCELLED": 4, "FAILED": 5, "TIMEOUT": 6}
_NOT_SET = 2**32 - 2

_Row = dict[str, int | str]


def load_history(testbed: Path, count: int) -> set[str]:
    """Returns the jobs' ids. A third are tasks of arrays."""
    chance, now, account = random.Random(1), int(time.time()), pwd.getpwnam(USER)
    association = int(_sql(testbed, f"SELECT id_assoc FROM testbed_assoc_table WHERE user = '{USER}'"))
    owner: _Row = {"id_assoc": association, "id_user": account.pw_uid, "id_group": account.pw_gid}
    jobs: list[_Row] = []
    steps: list[_Row] = []
    for place in range(count):
        submitted = now - _WEEK_S + place * (_WEEK_S - 86400) // count
        job, own_steps = _job(_FIRST_ID + place, submitted, chance)
        task = place % 60
        in_array = {"id_array_job": _FIRST_ID + place - task, "id_array_task": task} if task < 20 else {}
        jobs.append({**job, **owner, **in_array})
        steps += own_steps
    _sql(testbed, _inserts("testbed_job_table", jobs) + _inserts("testbed_step_table", steps))
    return {
        f"{job['id_array_job']}_{job['id_array_task']}" if job["id_array_job"] else str(job["id_job"])
        for job in jobs
    }


def _job(number: int, submitted: int, chance: random.Random) -> tuple[_Row, list[_Row]]:
    made = made_up_job(submitted, chance)
    nodes, cpus, mebibytes, start = made.nodes, made.cpus, made.gib << 10, made.start
    tres = f"1={cpus},2={mebibytes},4={nodes}"
    shared: _Row = {
        "job_db_inx": number,
        "state": _STATES[made.state],
        "exit_code": 256 if made.state == "FAILED" else 0,
        "time_start": start,
        "time_end": start + made.elapsed_s,
        "nodelist": f"node[1-{nodes}]" if nodes > 1 else chance.choice(("node1", "node2")),
        "nodes_alloc": nodes,
        "tres_alloc": tres,
    }
    job: _Row = {
        **shared,
        **dict.fromkeys(("id_resv", "id_wckey", "het_job_id", "id_array_job", "priority"), 0),
        **dict.fromkeys(("het_job_offset", "id_array_task"), _NOT_SET),
        **dict.fromkeys(("tres_req", "tres_alloc"), f"{tres},5={cpus}"),
        **dict.fromkeys(("time_submit", "time_eligible"), submitted),
        "id_job": number,
        "id_qos": 1,
        "job_name": made.name,
        "account": "physics",
        "partition": "main",
        "cpus_req": cpus,
        "mem_req": mebibytes // nodes,
        "timelimit": made.limit_s // 60,
        "work_dir": f"/home/{USER}/project",
    }
    tasks = chance.choice((nodes, cpus))
    work = _usage(tasks, made.cpu_seconds, (mebibytes << 20) * chance.random(), chance)
    script = _usage(1, chance.random(), chance.uniform(3e6, 9e6), chance)
    stray = _usage(nodes, 0.001, chance.uniform(1e5, 2e5), chance)
    return job, [
        {**shared, **script, "id_step": _BATCH, "step_name": "batch", "nodes_alloc": 1, "nodelist": "node1"},
        {
            **shared,
            **stray,
            "id_step": _EXTERN,
            "step_name": "extern",
            "state": _STATES["COMPLETED"],
            "exit_code": 0,
        },
        {**shared, **work, "id_step": 0, "step_name": "solver", "time_start": start + 1},
    ]


def _usage(tasks: int, cpu_seconds: float, memory_bytes: float, chance: random.Random) -> _Row:
    """In the shape in which slurmdbd 22.05 stores a step. The numbers are those of Slurm's TRES."""
    disk = chance.uniform(1e4, 1e9)

    def taken(share: float) -> str:
        cpu_ms, memory, read = (round(total * share) for total in (cpu_seconds * 1000, memory_bytes, disk))
        return f"1={cpu_ms},2={memory},3=0,6={read},7={memory + 4096},8=0"

    shares = {
        "tot": 1,
        "ave": 1 / tasks,
        "max": min(1, 1.2 / tasks),
        "min": (0.8 if tasks > 1 else 1) / tasks,
    }
    places = [f"{end}_{place}id" for end in ("max", "min") for place in ("task", "node")]
    return {
        "task_cnt": tasks,
        "user_sec": int(cpu_seconds),
        "user_usec": int(cpu_seconds % 1 * 1e6),
        **{f"tres_usage_in_{name}": taken(share) for name, share in shares.items()},
        **{f"tres_usage_out_{name}": f"3=0,6={round(disk * share / 3)}" for name, share in shares.items()},
        **{f"tres_usage_in_{place}": "1=0,2=0,3=0,6=0,7=0,8=0" for place in places},
        **{f"tres_usage_out_{place}": "3=0,6=0" for place in places},
    }


def _inserts(table: str, rows: list[_Row]) -> str:
    """IGNORE gives each column that is not named its empty value."""
    names = list(rows[0])
    values = [repr(tuple(row[name] for name in names)) for row in rows]
    head = f"INSERT IGNORE INTO {table} ({','.join(f'`{name}`' for name in names)}) VALUES "
    starts = range(0, len(values), _ROWS_PER_INSERT)
    return "".join(f"{head}{','.join(values[start : start + _ROWS_PER_INSERT])};\n" for start in starts)


def _sql(testbed: Path, statements: str) -> str:
    client = ["mariadb", "--no-defaults", f"--socket={testbed}/run/db/sock", "--skip-column-names"]
    return subprocess.check_output([*client, "slurm_acct_db"], input=statements, text=True)
