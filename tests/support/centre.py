"""A made-up centre for tests and for looking at pages: `python -m tests.support.centre DIR`."""

import random
import sys
import time
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from jobgauge.analysis.limits import Limits
from jobgauge.model.job import GpuUsage, Jobstats, NodeUsage, Step
from jobgauge.model.run import Run
from jobgauge.series.block import JobSeries
from jobgauge.server.background.summarise import summarise_some
from jobgauge.store.access import Identity
from jobgauge.store.daily.counting import count_due_days
from jobgauge.store.derived.archive import write_archive
from jobgauge.store.jobs.runs import insert_run
from jobgauge.store.store import Store
from tests.corpus import recorded
from tests.corpus.case import load_cases
from tests.corpus.simulated import gpu_cases
from tests.corpus.simulated.generate import generate
from tests.support.jobs import GIB, make_job

HOUR, DAY = 3600, 86400
CLUSTER = "demo"
ACCOUNTS = ("physics", "chemistry", "biology", "vision")
USERS = tuple(f"user{number:02}" for number in range(1, 13))
# These are user01's. The runs of `relax` ask for less and less.
ARRAY_ID, ARRAY_TASKS, REPEATED_IDS = "900", 24, ("801", "802", "803", "804", "805", "806")
# Recorded on the testbed, or with GPUs simulated. The first of each kind is user01's, and so on.
RECORDED = {"701": "serial-python", "702": "mpi-on-two-nodes", "703": "forgotten-free", "704": "deadlock"}
SIMULATED = {"711": "one-of-four-gpus", "712": "too-few-loaders", "713": "last-gpu-unused"}


class Habit(NamedTuple):
    """What a user's jobs ask for, and the shares of it that they use."""

    name: str
    partition: str
    nodes: int
    cpus: int  # on each node, as are the GiB and the GPUs
    gib: int
    hours: float
    busy: float | None
    filled: float | None
    gpus: tuple[float, ...] = ()


HABITS = (
    Habit("gromacs-md", "main", 2, 64, 120, 9, 0.96, 0.6),
    Habit("vasp-scf", "main", 4, 64, 240, 5, 0.9, 0.2),
    Habit("blast", "main", 1, 32, 64, 7, 1 / 32, 0.55),
    Habit("pytorch-train", "gpu", 1, 16, 128, 11, 0.7, 0.6, (0.9, 0.88)),
    Habit("lammps", "main", 1, 64, 64, 6, 0.97, 0.7),
    Habit("gaussian", "bigmem", 1, 16, 900, 14, 0.8, 0.08),
    Habit("rstudio", "short", 1, 8, 32, 2, 0.1, 0.1),
    Habit("finetune", "gpu", 1, 32, 256, 6, 0.1, 0.3, (0.85, 0, 0, 0)),
    Habit("openfoam", "main", 3, 64, 120, 4, 0.45, 0.65),
    Habit("cp2k", "main", 2, 64, 240, 8, None, None),
    Habit("assemble", "bigmem", 1, 48, 500, 10, 0.75, 0.8),
    Habit("jupyter", "gpu", 1, 8, 64, 5, 0.05, 0.15, (0.06,)),
)
_PROGRAMS = {
    "gromacs-md": "gmx_mpi",
    "vasp-scf": "vasp_std",
    "blast": "blastp",
    "pytorch-train": "torchrun",
    "finetune": "torchrun",
    "lammps": "lmp",
    "gaussian": "g16",
    "rstudio": "R",
    "openfoam": "simpleFoam",
}
_ENDINGS = {"COMPLETED": 86, "FAILED": 5, "TIMEOUT": 4, "CANCELLED": 3, "OUT_OF_MEMORY": 2}
_REASONS = ("Priority", "Resources", "Dependency", "QOSMaxJobsPerUserLimit")


def account_of(user):
    return ACCOUNTS[USERS.index(user) % len(ACCOUNTS)]


def fill_centre(store, *, jobs=600, days=35, now=None, seed=7, with_series=True, limits=None):
    """About `jobs` ended ones, and for each user a running and a pending one. All are summarised."""
    now = now or int(time.time())
    store.runs.record(centre_jobs(jobs, days, now, seed))
    if with_series:
        with store.database.write() as connection:
            for run, series in _runs_with_series(now):
                write_archive(connection, insert_run(connection, run), series)
    while summarise_some(store, limits or Limits()):
        pass
    list(count_due_days(store.database))


def centre_jobs(jobs, days, now, seed=7):
    rng, ids = random.Random(seed), map(str, count(1000))
    habits = dict(zip(USERS, HABITS, strict=True))
    for age_s in sorted((rng.randrange(days * DAY) for _ in range(jobs)), reverse=True):
        user = rng.choice(USERS)
        (state,) = rng.choices(list(_ENDINGS), list(_ENDINGS.values()))
        seconds = round(
            habits[user].hours * HOUR * rng.uniform(0.3, 1.3) * (0.05 if state == "FAILED" else 1)
        )
        yield job_of_habit(rng, next(ids), user, habits[user], now - age_s - seconds, seconds, state=state)
    for user, habit in habits.items():
        seconds = round(habit.hours * HOUR * rng.uniform(0.2, 0.9))
        yield job_of_habit(rng, next(ids), user, habit, now - seconds, seconds, state="RUNNING")
        waiting = job_of_habit(rng, next(ids), user, habit, now, 0, state="PENDING")
        never = dict.fromkeys(("start_time", "node_list", "jobstats")) | {"node_names": (), "steps": ()}
        yield replace(waiting, reason=rng.choice(_REASONS), **never)
    yield from _array(rng, now)
    for place, job_id in enumerate(REPEATED_IDS):
        cpus, gib = ((32, 128), (16, 64), (4, 8))[place // 2]
        habit = Habit("relax", "main", 1, cpus, gib, 3, 3.8 / cpus, 6 / gib)
        start = now - (len(REPEATED_IDS) - place) * days * DAY // 8
        yield job_of_habit(rng, job_id, USERS[0], habit, start, 3 * HOUR)


def job_of_habit(rng, job_id, user, habit, start, seconds, state="COMPLETED", **facts):
    prefix, size = ("gpu", 8) if habit.gpus else ("node", 32)
    first = rng.randrange(size - habit.nodes + 1) + 1
    names = tuple(f"{prefix}{number:02}" for number in range(first, first + habit.nodes))
    cpus, memory = habit.nodes * habit.cpus, habit.gib * GIB
    steps, jobstats = (), None
    if habit.busy is not None:
        cpu_seconds = min(1, habit.busy * rng.uniform(0.93, 1.03)) * cpus * seconds
        peak = round(memory * (1 if state == "OUT_OF_MEMORY" else habit.filled * rng.uniform(0.9, 1.1)))
        end, seen = (None, start + seconds) if state == "RUNNING" else (start + seconds, None)
        usage = {"cpu_seconds": cpu_seconds, "largest_task_memory_bytes": peak, "measured_at": seen}
        program = _PROGRAMS.get(habit.name, habit.name)
        steps = (Step("0", program, state, start, end, habit.nodes, habit.nodes, **usage),)
        if habit.gpus:
            gpus = tuple(GpuUsage(str(n), busy * rng.uniform(0.9, 1.05)) for n, busy in enumerate(habit.gpus))
            jobstats = Jobstats(seconds, (NodeUsage(names[0], cpus, cpu_seconds, peak, memory, gpus),))
    usual = {
        **_owned_by(user),
        "name": habit.name,
        "partition": habit.partition,
        "submit_time": start - round(rng.lognormvariate(7.5 if habit.gpus else 6, 1.6)),
        "time_limit_s": seconds if state == "TIMEOUT" else round(habit.hours * 2) * HOUR,
        "nodes": habit.nodes,
        "tasks": habit.nodes,
        "cpus": cpus,
        "gpus": len(habit.gpus),
        "memory_bytes": habit.nodes * memory,
        "memory_per_node_bytes": memory,
        "node_names": names,
        "node_list": ",".join(names),
        "steps": steps,
        "jobstats": jobstats,
    }
    if state == "FAILED":
        usual["exit_code"] = "1:0"
    return make_job(job_id=job_id, state=state, start_time=start, elapsed_s=seconds, **usual | facts)


def _owned_by(user):
    return {"user": user, "account": account_of(user), "cluster": CLUSTER}


def _array(rng, now):
    """Task 5 is slow, and task 17 runs out of memory."""
    habit = Habit("sweep", "short", 1, 4, 16, 1, 0.9, 0.3)
    for index in range(ARRAY_TASKS):
        seconds = round(rng.gauss(1800, 120) * (3 if index == 5 else 1))
        facts = {"raw_id": 901 + index, "submit_time": now - 2 * DAY - 60}
        state = "OUT_OF_MEMORY" if index == 17 else "COMPLETED"
        start = now - 2 * DAY + index * 200
        yield job_of_habit(rng, f"{ARRAY_ID}_{index}", USERS[0], habit, start, seconds, state, **facts)


def _runs_with_series(now):
    cases = {case.name: case for case in (*load_cases(), *gpu_cases.CASES)}
    for names, load, partition in ((RECORDED, recorded.read, "short"), (SIMULATED, generate, "gpu")):
        for place, (job_id, name) in enumerate(names.items()):
            run, series = load(cases[name])
            shift_s = now - (place + 1) * HOUR - run.job.observed_at
            facts = {
                "job_id": job_id,
                "raw_id": int(job_id),
                "partition": partition,
                **_owned_by(USERS[place]),
            }
            job, *snapshots = (_moved(one, shift_s, **facts) for one in (run.job, *run.snapshots))
            blocks = tuple(
                replace(block, times_ms=block.times_ms + shift_s * 1000) for block in series.blocks
            )
            yield Run(job, tuple(snapshots)), JobSeries(blocks, series.topologies)


def _moved(record, shift_s, **facts):
    """A job or a step."""
    times = ("submit_time", "start_time", "end_time", "observed_at", "measured_at")
    facts |= {name: moment + shift_s for name in times if (moment := getattr(record, name, None))}
    if steps := getattr(record, "steps", None):
        facts["steps"] = tuple(_moved(step, shift_s) for step in steps)
    return replace(record, **facts)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python -m tests.support.centre DIR")
    with closing(Store(Path(sys.argv[1]))) as opened:
        fill_centre(opened)
        for viewer in (
            Identity("user", USERS[0]),
            Identity("manager", USERS[0], ACCOUNTS[:1]),
            Identity("admin"),
        ):
            print(f"{viewer.role:<8}{opened.credentials.create_token(viewer)}")
    print(f"Sign in with one of these tokens after: jobgauge serve --data {sys.argv[1]}")
