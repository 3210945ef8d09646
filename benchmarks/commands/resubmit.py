"""Runs jobs with a wrong request on a real Slurm, and again with the lines that jobgauge suggests.

It needs root and REAL_SLURM=1. Arguments: the number of repeats, then words from the names of the cases.
"""

import os
import stat
import statistics
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.timing import print_load
from tests.corpus.conditions import first_in_line
from tests.support.amd_gpus import add_amd_gpu
from tests.support.cluster import TESTBED, Cluster, running_testbed
from tests.support.resubmitting import followed, submit_script
from tests.support.serving import Server
from tests.support.waiting import wait_for

_ALLOWED = 1.1
_SETTINGS = {"JOBGAUGE_POLL_INTERVAL": "1", "JOBGAUGE_MIN_RUNTIME": "0"}
# A fixed amount of work, so that a run on too few CPUs takes longer.
_PROGRAM = "{work} hold=150 burn=6"


class Case(NamedTuple):
    name: str
    finding: str
    options: str
    body: str = _PROGRAM
    fails: bool = False  # at first, so that there is no time to compare with


CASES = (
    Case("Memory for each node", "memory-overrequest", "--mem=1500M"),
    Case("Memory for each CPU", "memory-overrequest", "--nodes=2 --mem-per-cpu=1500M", f"srun {_PROGRAM}"),
    Case("Time", "time-overrequest", "--time=08:00:00"),
    Case("One thread on 2 CPUs", "serial-code", "--cpus-per-task=2 --mem-per-cpu=150M"),
    Case("One of 2 tasks", "serial-code", "--ntasks-per-node=2 --mem=1500M"),
    Case("An idle node", "idle-nodes", "--nodes=2 --ntasks-per-node=1 --mem=1500M"),
    Case("An idle GPU", "idle-gpus", "--gres=gpu:ampere:2 --mem-per-gpu=150M"),
    Case("An idle GPU with CPUs", "idle-gpus", "--gpus=2 --cpus-per-gpu=1 --mem-per-gpu=700M"),
    Case("Out of memory", "out-of-memory", "--mem=100M", "{work} sleep=2 hold=150 burn=2", fails=True),
    Case("Out of time", "timeout", "--time=1", "{work}" + " burn=0.05 sleep=0.95" * 110, fails=True),
)


class Bench(NamedTuple):
    cluster: Cluster
    server: Server
    token: str

    def run(self, options: list[str], body: str) -> tuple[str, str, float | None]:
        """The job's id, its state, and its seconds by its own clock: Slurm counts only whole ones."""
        timed = f"set -e; date +%s.%N >&2; {body.format(work=self.cluster.work)} >/dev/null; date +%s.%N >&2"
        job_id = submit_script(self.cluster, options, timed)
        wait_for("the job's end", lambda: not self.cluster.run("squeue", "--noheader"), 300)
        state, words = (
            self.cluster.state(job_id),
            (self.cluster.folder / f"slurm-{job_id}.out").read_text().split(),
        )
        return job_id, state, float(words[-1]) - float(words[0]) if state == "COMPLETED" else None

    def report(self, job_id: str) -> Any:
        def has_totals(run: Any) -> bool:
            return bool(run["steps"]) and all(step["state"] != "RUNNING" for step in run["steps"])

        return self.server.wait_for_run(job_id, self.token, lambda run: run["end_time"] and has_totals(run))


def resubmit(bench: Bench, case: Case, repeats: int) -> bool:
    options = case.options.split()
    job_id, state, seconds = bench.run(options, case.body)
    report = bench.report(job_id)
    lines, found = report["suggestion"]["sbatch"], [finding["id"] for finding in report["findings"]]
    before, after, states = [seconds], [], set()
    for repeat in range(1 if case.fails else repeats):
        if repeat:  # in turns, so that a change in the machine's load falls on both
            before.append(bench.run(options, case.body)[2])
        _, next_state, seconds = bench.run(followed(options, lines), case.body)
        states.add(next_state)
        after.append(seconds)
    first, second = (statistics.median(filter(None, runs)) if all(runs) else None for runs in (before, after))
    ratio = second / first if first and second else None
    cells = (
        case.name,
        f"`{case.options}`",
        f"`{' '.join(line.removeprefix('#SBATCH ') for line in lines)}`",
        f"{first:.2f} s" if first else state,
        f"{second:.2f} s" if second else " ".join(states),
        f"{ratio - 1:+.1%}" if ratio else "",
    )
    print(
        f"| {' | '.join(cells)} |" + ("" if case.finding in found else f" no {case.finding}: {found}"),
        flush=True,
    )
    is_as_fast = case.fails or (ratio is not None and ratio <= _ALLOWED)
    return case.finding in found and bool(lines) and states == {"COMPLETED"} and is_as_fast


def among_gpus(root: Path) -> list[str]:
    """The words that run an agent without a socket, among two made-up GPUs of which the second idles."""
    (root / "dev/dri").mkdir(parents=True)
    devices = {"null": (1, 3), "urandom": (1, 9), "dri/renderD128": (60, 0), "dri/renderD129": (60, 1)}
    for name, numbers in devices.items():
        os.mknod(root / "dev" / name, stat.S_IFCHR | 0o666, os.makedev(*numbers))
    for number, percent in enumerate((90, 0)):
        add_amd_gpu(root, number, {"gpu_busy_percent": percent})
    mounts = f"mount --bind {root}/sys/class /sys/class; mount --bind {root}/dev /dev"
    return ["unshare", "--mount", "sh", "-ec", f'{mounts}; exec "$@" --app-socket=', "sh"]


def main(repeats: int, words: list[str]) -> int:
    if not os.environ.get("REAL_SLURM") or os.geteuid() != 0:
        sys.exit("A real Slurm adds users and packages: run as root with REAL_SLURM=1 on a spare machine.")
    with ExitStack() as stack:
        stack.enter_context(first_in_line())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="jobgauge-")))
        folder.chmod(0o755)
        testbed, enter = stack.enter_context(running_testbed(folder / "slurm")), among_gpus(folder / "gpus")
        cluster = Cluster(testbed.folder, lambda node: [TESTBED, "exec", folder / "slurm", node, *enter])
        server = stack.enter_context(Server(folder / "data", "--slurm", **_SETTINGS))
        for node in ("node1", "node2"):
            stack.enter_context(cluster.agent(node, server, folder / "spool", interval_s=1))
        bench = Bench(cluster, server, server.token("admin"))
        print("| Job | Asked | Suggested | Before | After | Change |\n|---|---|---|---|---|---|")
        chosen = [case for case in CASES if not words or any(word in case.name for word in words)]
        failed = [case.name for case in chosen if not resubmit(bench, case, repeats)]
    print_load()
    print(f"Missed the target: {', '.join(failed)}" if failed else "Every job met the target.")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 3, sys.argv[2:]))
