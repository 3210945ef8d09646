"""`jobgauge import` on a ClusterCockpit archive, against gunzip and json.loads alone on the same files."""

import gzip
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rich.console import Console

from benchmarks.timing import print_load
from tests.support.archives import UNITS, MadeJob, as_json, cluster_json, write_archive
from tests.support.serving import DEVELOPMENT_PROGRAM

_CORES, _ROUNDS = 72, 3
# By kind: nodes, minutes, GPUs on each node, and how many there are in a hundred jobs.
_KINDS = {
    "1 node, 3 min": (1, 3, 0, 20),
    "1 node, 10 min": (1, 10, 0, 20),
    "1 node, 4 h": (1, 240, 0, 20),
    "1 node, 24 h": (1, 1440, 0, 10),
    "1 node, 4 GPUs, 8 h": (1, 480, 4, 10),
    "4 nodes, 8 h": (4, 480, 0, 12),
    "32 nodes, 12 h": (32, 720, 0, 8),
}
_OF_CORES = {"cpu_user": 99, "clock": 2600, "ipc": 2, "vectorization_ratio": 80}
_OF_CORES |= {"flops_any": 9, "flops_dp": 4, "flops_sp": 1}
_OF_SOCKETS = {"mem_bw": 90, "cpu_power": 240, "mem_power": 20}
_OF_NODES = {"cpu_load": 72, "mem_used": 120, "ib_recv": 3e8, "ib_xmit": 3e8, "ib_recv_pkts": 9e4}
_OF_NODES |= {"ib_xmit_pkts": 9e4, "nfs4_read": 40, "nfs4_write": 40, "nfs4_total": 900}
_OF_GPUS = {"acc_utilization": 95, "acc_mem_used": 30, "acc_power": 300}
_METRICS: dict[str, Mapping[str, float]] = {
    "core": _OF_CORES,
    "socket": _OF_SOCKETS,
    "node": _OF_NODES,
    "accelerator": _OF_GPUS,
}


class Cost(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_bytes: int  # of the largest process


def write_jobs(root: Path, kind: str, first_id: int, count: int) -> None:
    """They share their series, as writing each anew would take longer than the benchmark."""
    nodes, minutes, gpus, _ = _KINDS[kind]
    job = MadeJob(first_id, nodes, minutes).holding(gpus=gpus, walltime=minutes * 75)
    job.meta |= {"metaData": {"jobName": "solver", "jobScript": "srun ./solver\n" * 40}}
    for scope, parts in (("core", _CORES), ("socket", 2), ("node", 1), ("accelerator", gpus)):
        for name, level in _METRICS[scope].items() if parts else ():
            unit = UNITS.get(name, {"base": "B/s"})
            job.add(name, np.full((parts, 1), level), scope, unit, noise=0.05)
    (first,) = write_archive(root, [job], cluster_json(_CORES))
    for job_id in range(first_id + 1, first_id + count):
        folder = first.parents[2] / str(job_id // 1000) / f"{job_id % 1000:03}" / first.name
        folder.mkdir(parents=True)
        (folder / "meta.json").write_bytes(as_json(job.meta_json() | {"jobId": job_id}))
        os.link(first / "data.json.gz", folder / "data.json.gz")


def write_mix(root: Path, counts: dict[str, int]) -> None:
    for place, (kind, count) in enumerate(counts.items(), 1):
        write_jobs(root, kind, 1_000_000 * place, count)


def parsing_cpu_s(root: Path) -> float:
    start = time.process_time()
    for meta in root.glob("*/*/*/*/meta.json"):
        json.loads(meta.read_bytes())
        json.loads(gzip.decompress(meta.with_name("data.json.gz").read_bytes()))
    return time.process_time() - start


def import_cost(root: Path, jobs: int) -> Cost:
    data, start = root.with_name("data"), time.perf_counter()
    process = subprocess.Popen(
        [DEVELOPMENT_PROGRAM, "import", root, "--data", data],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    wall_s = time.perf_counter() - start
    with closing(sqlite3.connect(data / "jobgauge.db")) as connection:
        (judged,) = connection.execute("SELECT count(*) FROM summaries").fetchone()
    if status or judged != jobs:
        sys.exit(f"the import ended with status {status}, and judged {judged} of {jobs} jobs")
    shutil.rmtree(data)
    return Cost(usage.ru_utime + usage.ru_stime, wall_s, usage.ru_maxrss << 10)


def measure(label: str, counts: dict[str, int], rounds: int) -> float:
    """Prints the round with the median ratio. A child starts at its parent's size, so it parses apart."""
    with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(1) as apart:
        root, jobs = Path(name, "archive"), sum(counts.values())
        with Console(stderr=True).status(label):
            apart.submit(write_mix, root, counts).result()
            pairs = [
                (apart.submit(parsing_cpu_s, root).result(), import_cost(root, jobs)) for _ in range(rounds)
            ]
    parsing_s, cost = sorted(pairs, key=lambda pair: pair[1].cpu_s / pair[0])[rounds // 2]
    times = f"{parsing_s:>8.1f} s{cost.cpu_s:>8.1f} s{cost.cpu_s / parsing_s:>7.2f}"
    print(
        f"{label:<22}{jobs:>6,}{times}{cost.cpu_s / cost.wall_s:>7.1f}{cost.peak_bytes / 1e6:>7.0f} MB",
        flush=True,
    )
    return cost.cpu_s / parsing_s


def main(jobs: int) -> None:
    print(f"{'':<22}{'jobs':>6}{'parsing':>10}{'import':>10}{'ratio':>7}{'cores':>7}{'memory':>10}")
    mix = {kind: jobs * share // 100 for kind, (*_, share) in _KINDS.items()}
    ratio = measure("The mix", mix, _ROUNDS)
    measure("A quarter of it", {kind: count // 4 for kind, count in mix.items()}, 1)
    for kind, (nodes, minutes, *_) in _KINDS.items():
        # So many that each kind takes about as long.
        measure(kind, {kind: max(2, jobs * 200 // (50 + minutes * min(nodes, 2)))}, 1)
    print(f"On the mix, the import takes {ratio:.2f} times the CPU time of parsing (target: at most 2).")
    print_load()


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 400)
