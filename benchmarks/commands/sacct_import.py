"""`jobgauge import` on a million rows of sacct, against a tenth of them and against slurm2sql."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from benchmarks.history.sacct_rows import write_history
from benchmarks.timing import print_load
from tests.support.installation import build_wheel, install

_PEER = "slurm2sql==0.9.9"
_ROUNDS_OF_A_TENTH = 3


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    stored_bytes: int


def cost_of(command: list[str | Path], database: Path, table: str, expected_rows: int) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    with closing(sqlite3.connect(database)) as connection:
        (stored,) = connection.execute(f"SELECT count(*) FROM {table}").fetchone()
    if status or stored != expected_rows:
        sys.exit(f"{command[0]} ended with status {status}, and stored {stored} of {expected_rows} rows")
    cost = Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss << 10, database.stat().st_size)
    shutil.rmtree(database.parent)
    return cost


def main(rows: int) -> None:
    with tempfile.TemporaryDirectory() as name, Console(stderr=True).status("Installing") as status:
        folder = Path(name)
        ours = install(build_wheel(folder), folder / "ours")
        peer = install(_PEER, folder / "peer").with_name("slurm2sql")
        data, history = folder / "data", folder / "history.csv"

        def import_history(jobs: int) -> Cost:
            return cost_of([ours, "import", history, "--data", data], data / "jobgauge.db", "runs", jobs)

        status.update(f"Importing {rows // 10:,} rows")
        jobs = write_history(history, rows // 10)
        tenths = sorted((import_history(jobs) for _ in range(_ROUNDS_OF_A_TENTH)), key=lambda c: c.seconds)
        status.update(f"Importing {rows:,} rows")
        whole = import_history(write_history(history, rows))
        status.update(f"slurm2sql is importing {rows:,} rows")
        data.mkdir()
        theirs = cost_of([peer, data / "peer.db", "--csv-input", history], data / "peer.db", "slurm", rows)
    tenth = tenths[len(tenths) // 2]
    print(f"{'':<28}{'time':>9}{'CPU':>9}{'memory':>10}{'stored':>10}")
    costs = {f"jobgauge, {rows // 10:,}": tenth, f"jobgauge, {rows:,}": whole, f"slurm2sql, {rows:,}": theirs}
    for label, cost in costs.items():
        sizes = f"{cost.peak_bytes / 1e6:>7.0f} MB{cost.stored_bytes / 1e6:>7.0f} MB"
        print(f"{f'{label} rows':<28}{cost.seconds:>7.1f} s{cost.cpu_seconds:>7.1f} s{sizes}")
    print(f"Ten times the rows take {whole.seconds / tenth.seconds:.1f} times as long (target: at most 11).")
    print(
        f"jobgauge is {theirs.seconds / whole.seconds:.2f} times as fast as slurm2sql (target: at least 2)."
    )
    print_load()


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
