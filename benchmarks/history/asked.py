"""Lists and rankings over a year of jobs: `python -m benchmarks lists [DIR [JOBS [URL]]]`.

It builds the jobs in DIR unless they are there, and asks a real server for each page in turn.
"""

import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import httpx2

from benchmarks.history.million_jobs import USERS, account_name, build_million_jobs, has_jobs, user_name
from benchmarks.pages.timed_page import timed
from benchmarks.timing import print_load
from tests.support.serving import Server

_ROUNDS = 5
_BUSIEST, _QUIETEST = user_name(1), user_name(USERS)
# A title, a path, and the user who asks, or else support.
LISTS = (
    ("The latest jobs", "/jobs", None),
    ("The busiest user's own", "/jobs", _BUSIEST),
    ("The busiest user's own, by CPU use", "/jobs?sort=cpu", _BUSIEST),
    ("One user's", f"/jobs?user={_QUIETEST}", None),
    ("One account's failed", f"/jobs?account={account_name(2)}&state=FAILED", None),
    ("Running, by CPU use", "/jobs?state=RUNNING&sort=cpu", None),
    ("A search by name", "/jobs?q=vasp", None),
    ("With a finding", "/jobs?finding=idle-gpus", None),
    ("The most wasteful", "/jobs?sort=-wasted_cpu_hours", None),
    ("The longest of a week", "/jobs?since=7d&sort=-elapsed_s", None),
    ("By name", "/jobs?sort=name", None),
    ("By state", "/jobs?sort=state", None),
    ("The 200th page", "/api/v1/jobs?limit=50&offset=9950", None),
)
RANKINGS = (
    ("Top users of a week", "/api/v1/top?since=7d", None),
    ("Top users of 30 days", "/api/v1/top?since=30d", None),
    ("Top users of 300 days", "/api/v1/top?since=300d", None),
    ("Top users of all time", "/api/v1/top", None),
    ("Top accounts of one partition", "/api/v1/top?by=account&partition=gpu&sort=gpu&since=90d", None),
    ("The 20 worst jobs of 30 days", "/api/v1/top?by=job&limit=20&since=30d", None),
    ("Usage by user of a year", "/usage?by=user&days=364", None),
)


class Answer(NamedTuple):
    """The medians of one page."""

    title: str
    wall_s: float
    cpu_s: float  # without that of a PostgreSQL server


def answers_of(folder: Path, url: str) -> list[Answer]:
    answers = []
    with (
        Server(folder, JOBGAUGE_DATABASE=url) as server,
        httpx2.Client(base_url=server.url, trust_env=False, timeout=600) as client,
    ):
        tokens = {None: server.token("support"), _BUSIEST: server.token("user", "--user", _BUSIEST)}
        pid = server.process.pid
        for title, path, user in (*LISTS, *RANKINGS):
            client.headers["Authorization"] = f"Bearer {tokens[user]}"
            _, *timings = (timed(client, path, pid) for _ in range(1 + _ROUNDS))  # the first warms caches
            answers.append(Answer(title, *map(statistics.median, zip(*timings, strict=True))))
    return answers


def _measure(folder: str, jobs: str = "1000000", url: str = "") -> None:
    if not has_jobs(Path(folder), url):
        build_million_jobs(Path(folder), int(jobs), url)
    print(f"{f'Milliseconds, the median of {_ROUNDS} requests':<44}{'wall':>8}{'CPU':>8}")
    for title, wall_s, cpu_s in answers_of(Path(folder), url):
        print(f"{title:<44}{wall_s * 1000:>8.0f}{cpu_s * 1000:>8.0f}")
    print_load()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        _measure(*sys.argv[1:4] or [name])
