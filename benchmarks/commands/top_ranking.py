"""`jobgauge top` on 100,000 imported jobs, and `top --now` on 1,000 running ones with every metric."""

import json
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from rich.console import Console
from rich.progress import track

from benchmarks.history.sacct_rows import write_history
from benchmarks.timing import Timing, print_load, run_timed
from jobgauge.analysis.limits import Limits
from jobgauge.model.job_query import JobQuery
from jobgauge.model.ranking_query import ranking_query
from jobgauge.server.lists.rankings import rank_now
from jobgauge.store.access import Identity
from jobgauge.store.store import Store
from tests.support.every_metric import as_batches, make_every_metric
from tests.support.jobs import START, make_job
from tests.support.serving import DEVELOPMENT_PROGRAM, Server

_ROWS_PER_JOB = 3.52
_RUNNING, _SAMPLES, _INTERVAL_S = 1000, 30, 30
_PROGRAM = str(DEVELOPMENT_PROGRAM)


def print_row(label: str, jobs: int, timing: Timing) -> None:
    print(f"{label:<26}{jobs:>9,} jobs{timing.wall_s:>8.2f} s{timing.cpu_s:>8.2f} s of CPU", flush=True)


def show(label: str, *options: str) -> tuple[int, int]:
    timing, output = run_timed([_PROGRAM, "top", "--json", "--limit=20", *options])
    total = json.loads(output)["total"]
    print_row(label, total["jobs"], timing)
    return total["jobs"], round(total["cpu"]["wasted"])


def rank_history(folder: Path, jobs: int) -> None:
    history, data = folder / "history.csv", str(folder / "history")
    with Console(stderr=True).status("Importing"):
        write_history(history, round(jobs * _ROWS_PER_JOB))
        run_timed([_PROGRAM, "import", str(history), "--data", data])
    totals = [
        show("Saved file", str(history)),
        show("Folder, the first time", "--data", data),
        show("Folder, by user", "--data", data),
        show("Folder, by job", "--data", data, "--by=job"),
    ]
    if any(total != totals[0] for total in totals):
        sys.exit(f"the sources disagree: {totals}")
    with Server(data) as server:
        token = server.token("admin")
        for by in ("user", "job"):
            began = time.perf_counter()
            server.get(f"/api/v1/top?by={by}", token).raise_for_status()
            print(f"{f'API, by {by}':<40}{time.perf_counter() - began:>8.2f} s")


def rank_running(data: Path) -> None:
    """Each has a node of 32 threads and 2 GPUs. In this process, so that "now" can be their last sample."""
    series, seconds = make_every_metric(cores=16, samples=_SAMPLES), _SAMPLES * _INTERVAL_S
    facts = {"state": "RUNNING", "elapsed_s": seconds, "cpus": 32, "gpus": 2}
    with closing(Store(data)) as store:
        for number in track(range(1, _RUNNING + 1), "Sending samples", transient=True):
            node = f"node{number}"
            store.runs.record([make_job(job_id=str(number), node_names=(node,), **facts)])
            store.add_samples([batch._replace(node=node) for batch in as_batches(series, number)])
        query = ranking_query(JobQuery(), "user", "cpu", None, now=True)
        wall, cpu = time.perf_counter(), time.process_time()
        total = rank_now(store, Limits(), Identity("admin"), query, START + seconds).total
        print_row("Now", total.jobs, Timing(time.perf_counter() - wall, time.process_time() - cpu))
    if total.cpu.unmeasured_jobs:
        sys.exit("some running jobs were not measured")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        rank_history(Path(name), int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
        rank_running(Path(name, "running"))
    print_load()
