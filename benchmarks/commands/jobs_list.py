"""`jobgauge jobs` against reportseff, on 10,000 jobs with 30,000 steps in a real Slurm's accounting.

It starts the testbed, which adds users and packages. So run it as root on a spare machine:
`REAL_SLURM=1 make bench-jobs`.
"""

import os
import statistics
import sys
import tempfile
from pathlib import Path

from rich.progress import track

from benchmarks.history.job_history import USER, load_history
from benchmarks.timing import Timing, print_load, run_timed
from tests.support.cluster import running_testbed
from tests.support.installation import build_wheel, install

_JOBS = 10_000
_ROUNDS = 7
_REPORTSEFF = "reportseff==2.10.3"


def timed(command: list[str], job_ids: set[str]) -> Timing:
    timing, output = run_timed(command)
    rows = [line.replace("|", " ").split() for line in output.splitlines()[1:] if line.strip()]
    # Both end a row with three efficiencies. reportseff leaves out the CPU's where it is under a second.
    listed = [row[0] for row in rows if sum(map(_is_share, row[-3:])) >= 2]
    if sorted(listed) != sorted(job_ids):
        sys.exit(f"{' '.join(command)} gave the efficiency of {len(listed)} jobs, not of the {len(job_ids)}")
    return timing


def main() -> None:
    if not os.environ.get("REAL_SLURM") or os.geteuid() != 0:
        sys.exit("This starts a real Slurm, which adds users and packages: run it as root with REAL_SLURM=1")
    with tempfile.TemporaryDirectory(prefix="jobgauge-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        ours = str(install(build_wheel(folder), folder / "jobgauge"))
        theirs = str(install(_REPORTSEFF, folder / "reportseff").with_name("reportseff"))
        commands = {
            "reportseff": [theirs, "--user", USER],
            "reportseff --parsable": [theirs, "--user", USER, "--parsable"],
            "jobgauge jobs": [ours, "jobs", "--user", USER],
        }
        with running_testbed(folder / "slurm"):
            job_ids = load_history(folder / "slurm", _JOBS)
            # In turns, so that a busy moment slows them all alike. The first round warms the database.
            _, *rounds = (
                [timed(command, job_ids) for command in commands.values()]
                for _ in track(range(1 + _ROUNDS), "Timing")
            )
    _print_results(dict(zip(commands, zip(*rounds, strict=True), strict=True)))
    print_load()


def _print_results(timings: dict[str, tuple[Timing, ...]]) -> None:
    walls = {name: statistics.median(run.wall_s for run in runs) for name, runs in timings.items()}
    rival = min(wall for name, wall in walls.items() if name.startswith("reportseff"))
    title = f"{_JOBS:,} jobs, {_ROUNDS} runs"
    print(f"{title:<24}{'median':>9}{'slowest':>9}{'own CPU':>9}{'x reportseff':>14}")
    for name, runs in timings.items():
        slowest, cpu = max(run.wall_s for run in runs), statistics.median(run.cpu_s for run in runs)
        print(f"{name:<24}{walls[name]:>7.2f} s{slowest:>7.2f} s{cpu:>7.2f} s{walls[name] / rival:>14.2f}")


def _is_share(cell: str) -> bool:
    return cell.endswith("%") or cell.replace(".", "").isdecimal()


if __name__ == "__main__":
    main()
