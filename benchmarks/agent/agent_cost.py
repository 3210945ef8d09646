"""The agent's share of a core and its memory, at the default interval, with one job and with 64.

It runs as the single file, on a generated node and on this machine's own kernel files. It needs root.
Give another Python to try that one: python -m benchmarks agent-cost python3.9
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rich.progress import track

from benchmarks.agent.big_node import BigNode
from benchmarks.agent.watched_agent import Receiver, peak_megabytes, running, running_agent
from benchmarks.timing import cpu_seconds
from jobgauge.agent.schedule import DEFAULT_INTERVAL_S
from tools.single_file import build

_INTERVALS = 4
_PROCESSES_PER_JOB = 4
_SHARE_OF_A_CORE = {1: 0.001, 64: 0.002}  # the target, by the number of jobs
_MEGABYTES = 30
_CGROUPS = Path("/sys/fs/cgroup")


@contextmanager
def real_cgroups(node: str, jobs: Sequence[Sequence[int]]) -> Iterator[None]:
    """As Slurm makes them in cgroup v1. They are removed once the processes have been moved out."""
    made: list[Path] = []

    def make(folder: Path) -> None:
        if not folder.exists():
            make(folder.parent)
            folder.mkdir()
            made.append(folder)
            for name in ("cpuset.cpus", "cpuset.mems") if "cpuset" in folder.parts else ():
                (folder / name).write_text((folder.parent / name).read_text())

    homes = {}
    try:
        for controller in ("cpuacct", "cpuset", "memory"):
            lines = (line.split(":") for line in Path("/proc/self/cgroup").read_text().split())
            homes[controller] = next(path for _, names, path in lines if controller in names.split(","))
            for job, pids in enumerate(jobs, 1):
                for task, pid in enumerate(pids):
                    folder = _CGROUPS / f"{controller}/slurm_{node}/uid_0/job_{job}/step_0/task_{task}"
                    make(folder)
                    (folder / "cgroup.procs").write_text(str(pid))
        yield
    finally:
        for controller, home in homes.items():
            for pid in (pid for pids in jobs for pid in pids):
                Path(f"{_CGROUPS}/{controller}{home}/cgroup.procs").write_text(str(pid))
        for folder in reversed(made):
            folder.rmdir()


def main(python: str) -> None:
    if os.geteuid():
        raise SystemExit("this benchmark needs root, for perf events and cgroups")
    kinds = ["generated", *(["real"] if os.access(_CGROUPS / "cpuacct", os.W_OK) else [])]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        receiver, program = Receiver(folder), [python, str(build(folder / "agent.pyz"))]
        agents = {}
        for kind, count in ((kind, count) for kind in kinds for count in _SHARE_OF_A_CORE):
            node = f"{kind}{count}"
            jobs = [
                [stack.enter_context(running(["sleep", "infinity"])) for _ in range(_PROCESSES_PER_JOB)]
                for _ in range(count)
            ]
            command, options = program, []
            if kind == "real":
                stack.enter_context(real_cgroups(node, jobs))
            else:
                stack.enter_context(BigNode(folder / node, jobs).running(step_s=2))
                options = ["--root", str(folder / node)]
                command = [python, str(Path(__file__).with_name("stand_in_counters.py")), program[1]]
            agents[kind, count] = stack.enter_context(running_agent(command, receiver, node, *options))
        _wait("Settling", 2 * DEFAULT_INTERVAL_S)
        before, start = {case: cpu_seconds(pid) for case, pid in agents.items()}, time.monotonic()
        _wait("Measuring", _INTERVALS * DEFAULT_INTERVAL_S)
        span = time.monotonic() - start
        print(subprocess.check_output([python, "--version"], text=True).strip())
        print(
            f"{'node':<11}{'jobs':>5}{'metrics':>9}{'series':>8}{'of a core':>11}{'target':>8}{'memory':>10}"
        )
        for (kind, count), pid in agents.items():
            share, megabytes = (cpu_seconds(pid) - before[kind, count]) / span, peak_megabytes(pid)
            known, target = receiver.known[f"{kind}{count}"], _SHARE_OF_A_CORE[count]
            verdict = "met" if share < target and megabytes < _MEGABYTES else "MISSED"
            counts = f"{count:>5}{len({key.metric for key in known}):>9}{len(known):>8}"
            print(f"{kind:<11}{counts}{share:>11.3%}{target:>8.1%}{megabytes:>7.1f} MB  {verdict}")


def _wait(title: str, seconds: float) -> None:
    end = time.monotonic() + seconds
    for left in track(range(int(seconds) - 1, -1, -1), title):
        time.sleep(max(0, end - left - time.monotonic()))


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else sys.executable)
