"""Dashboards and lists over one million jobs: `python -m benchmarks dashboards [DIR]`.

It builds the jobs in DIR unless they are there, and asks a real server for each page in turn.
"""

import random
import statistics
import sys
import tempfile
from pathlib import Path

import httpx2

from benchmarks.history.million_jobs import USERS, account_name, build_million_jobs, has_jobs, user_name
from benchmarks.pages.timed_page import timed
from benchmarks.timing import print_load
from tests.support.serving import Server

_ROUNDS = 20
_BUSIEST, _ITS_ACCOUNT = user_name(1), account_name(1)
_VIEWERS = {
    "support": (),
    "manager": ("--user", user_name(2), "--account", _ITS_ACCOUNT),
    "user": ("--user", _BUSIEST),
}
# Each round draws another `{user}`.
_PAGES = (
    ("support", "/cluster"),
    ("support", "/cluster?days=364"),
    ("support", "/usage?by=user&days=364"),
    ("support", "/users/{user}"),
    ("user", f"/users/{_BUSIEST}"),
    ("user", f"/users/{_BUSIEST}?days=364"),
    ("manager", f"/accounts/{_ITS_ACCOUNT}"),
    ("manager", f"/accounts/{_ITS_ACCOUNT}?days=364"),
    ("user", "/"),
    ("user", "/jobs"),
    ("user", "/jobs?sort=cpu"),
    ("manager", "/jobs"),
    ("manager", "/jobs?finding=idle-gpus"),
    ("support", "/jobs"),
    ("support", "/jobs?user={user}"),
    ("support", "/jobs?q=vasp"),
    ("support", "/jobs?app=gromacs&state=TIMEOUT"),
    ("support", "/jobs?sort=-wasted_cpu_hours"),
    ("support", "/jobs?state=RUNNING&sort=cpu"),
    ("support", "/jobs?since=7d&sort=-elapsed_s"),
    ("support", "/jobs?sort=-cpus"),
    ("support", "/jobs?node=gpu03"),
    ("support", "/jobs?where=cpu%3C10%25&sort=-gpus"),
    ("support", "/api/v1/jobs?limit=100"),
)


def percentiles(seconds: list[float]) -> str:
    slow = statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    return f"{statistics.median(seconds) * 1000:>12.0f}{slow * 1000:>9.0f}"


def measure(folder: Path) -> None:
    if not has_jobs(folder):
        build_million_jobs(folder)
    rng = random.Random(1)
    with Server(folder) as server, httpx2.Client(base_url=server.url, trust_env=False, timeout=600) as client:
        tokens = {role: server.token(role, *options) for role, options in _VIEWERS.items()}
        pid = server.process.pid
        title = f"Milliseconds, of {_ROUNDS} requests"
        print(f"{title:<44}{'median':>12}{'95 %':>9}{'CPU median':>12}{'95 %':>9}")
        for role, page in _PAGES:
            client.headers["Authorization"] = f"Bearer {tokens[role]}"
            paths = [page.format(user=user_name(rng.randint(1, USERS))) for _ in range(1 + _ROUNDS)]
            _, *timings = (timed(client, path, pid) for path in paths)  # the first warms the caches
            wall, cpu = map(list, zip(*timings, strict=True))
            print(f"{role:<9}{page:<35}{percentiles(wall)}{percentiles(cpu)}", flush=True)
    print_load()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        measure(Path(sys.argv[1] if len(sys.argv) > 1 else name))
