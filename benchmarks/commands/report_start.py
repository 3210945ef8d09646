"""How long `jobgauge report PAGE` takes from the installed wheel, start-up included.

Run it as `make bench-report`, or as `make bench-report PAGE=FILE` for a saved page of your own.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from rich.progress import track

from benchmarks.timing import print_load, run_timed
from tests.support.installation import CHECKOUT, build_wheel, install

_ROUNDS = 30
_TARGET_S = 0.5


def main(page: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = install(build_wheel(folder), Path(folder) / "venv")
        commands = {
            "python, doing nothing": [str(program.with_name("python")), "-c", ""],
            "report": [str(program), "report", page],
            "report --json": [str(program), "report", "--json", page],
            "report --html": [str(program), "report", "--html", f"{folder}/job.html", page],
        }
        # In turns, so that a busy moment slows them all alike.
        rounds = [
            [run_timed(command)[0] for command in commands.values()] for _ in track(range(_ROUNDS), "Timing")
        ]
    print(f"{f'{_ROUNDS} runs each':<24}{'median':>9}{'slowest':>9}{'CPU':>9}{f'of {_TARGET_S} s':>10}")
    for name, runs in zip(commands, zip(*rounds, strict=True), strict=True):
        walls, cpus = zip(*runs, strict=True)
        figures = (statistics.median(walls), max(walls), statistics.median(cpus))
        print(
            f"{name:<24}{''.join(f'{seconds:>7.3f} s' for seconds in figures)}{figures[0] / _TARGET_S:>10.0%}"
        )
    print_load()


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else str(CHECKOUT / "tests/fixtures/slurm/details-page.txt"))
