"""Times reports on made-up arrays of 1,000 and 10,000 tasks, in CPU seconds."""

import random
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from fastapi.testclient import TestClient

from benchmarks.timing import print_load, run_timed
from jobgauge.analysis.limits import Limits
from jobgauge.server.app import create_app
from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.server.site import Site
from jobgauge.store.access import Identity
from jobgauge.store.store import Store

PROGRAM = str(Path(sys.executable).with_name("jobgauge"))
HEADER = "JobID|JobName|User|State|ExitCode|Submit|ElapsedRaw|Timelimit|"
HEADER += "NodeList|NTasks|AllocTRES|TotalCPU|MaxRSS\n"


def table(count: int, id_format: str) -> str:
    chance, rows = random.Random(1), [HEADER]
    for index in range(1, count + 1):
        job_id, minutes = id_format.format(index), round(chance.lognormvariate(3, 0.2))
        minutes *= 4 if index % 100 == 7 else 1
        ending = "FAILED|1:0" if chance.random() < 0.02 else "COMPLETED|0:0"
        run = f"{ending}|{1_780_000_000 + index * ('_' not in job_id)}|{60 * minutes}"
        given = f"cpu=4,mem=32G,node=1|{minutes // 60:02}:{minutes % 60:02}:00"
        rows.append(f"{job_id}|sweep|alice|{run}|1-00:00:00|node{index % 100}||{given}|\n")
        rows.append(
            f"{job_id}.batch|batch||{run}||node{index % 100}|1|{given}|{chance.randint(900, 1500)}M\n"
        )
    return "".join(rows)


def served(saved: Path, paths: list[str]) -> dict[str, float]:
    run_timed([PROGRAM, "import", str(saved), "--data", f"{saved}.data"])
    times = {}
    with closing(Store(Path(f"{saved}.data"))) as store:
        site = Site(store, Limits())
        while summarise_stale_runs(site):
            pass
        token = store.credentials.create_token(Identity("user", "alice"))
        with TestClient(create_app(site), headers={"Authorization": f"Bearer {token}"}) as client:
            for path in paths * 2:  # the first time compiles templates
                began = time.process_time()
                client.get(path).raise_for_status()
                times[f"GET {path}"] = time.process_time() - began
    return times


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for count in (1000, 10_000):
            array, repeated = Path(folder, f"array{count}"), Path(folder, f"repeated{count}")
            array.write_text(table(count, "7_{}"))
            repeated.write_text(table(count, "{}"))
            times = {
                "report on the array": run_timed([PROGRAM, "report", str(array)])[0].cpu_s,
                "report on as many runs of one job": run_timed([PROGRAM, "report", str(repeated)])[0].cpu_s,
                **served(array, ["/arrays/7", "/jobs/7_1", "/api/v1/jobs/7"]),
                **served(repeated, [f"/jobs/{count}"]),
            }
            for what, seconds in times.items():
                print(f"{count:6,} tasks  {seconds:6.3f} s  {what}")
    print_load()


if __name__ == "__main__":
    main()
