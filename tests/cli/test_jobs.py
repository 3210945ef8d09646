import csv
import json
import os
import pty
import subprocess
import time
from contextlib import closing

import pytest

from jobgauge.cli.sources import job_sources
from jobgauge.model.job_query import JobQuery
from jobgauge.settings import Settings
from jobgauge.store.store import Store
from tests.support.job_mix import accounted_job, job_mix
from tests.support.jobs import make_job
from tests.support.serving import DEVELOPMENT_PROGRAM, Server


def fill(folder, jobs):
    with closing(Store(folder)) as store:
        store.runs.record(jobs)
    return folder


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """With old jobs, and one of yesterday each for alice and bob."""
    yesterday = int(time.time()) - 86400
    recent = [
        accounted_job(job_id="50", start_time=yesterday, busy_cpus=1),
        accounted_job(job_id="51", start_time=yesterday, user="bob"),
    ]
    with Server(fill(tmp_path_factory.mktemp("data"), job_mix() + recent)) as running:
        yield running


@pytest.fixture(scope="module")
def as_alice(server):
    token = server.token("support", "--user", "alice")
    return {**os.environ, "JOBGAUGE_SERVER": server.url, "JOBGAUGE_TOKEN": token}


def ids(result):
    assert (result.returncode, result.stderr) == (0, "")
    return [line.split()[0] for line in result.stdout.splitlines()[1:]]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], ["50", "6", "5"]),  # a job that still waits or runs is always recent
        (["--all-users", "--state", "cd", "--sort", "-cpu", "--limit", "2"], ["51", "50"]),
        (["-u", "bob", "-S", "2024-01-01", "-A", "chemistry", "-r", "gpu", "-M", "testbed"], ["2"]),
        (["--until", "2024-03-09T15:00"], ["6", "5"]),
        (["3", "51"], ["51", "3_9", "3_10"]),
    ],
)
def test_from_a_server(jobgauge, as_alice, arguments, expected):
    assert ids(jobgauge("jobs", *arguments, env=as_alice)) == expected


def test_a_server_and_its_folder_give_the_same_rows(jobgauge, server, as_alice):
    served = json.loads(jobgauge("jobs", "--json", "-a", "--since", "0", env=as_alice).stdout)
    assert served == json.loads(jobgauge("jobs", "--json", "--data", server.data).stdout)
    assert [(job["job_id"], job["usage"]["cpu_efficiency"]) for job in served["jobs"][:2]] == [
        ("51", 1.0),
        ("50", 0.125),
    ]


@pytest.mark.parametrize(("limit", "count"), [(None, 10), (4, 4)])
def test_a_long_list_is_fetched_in_pages(server, as_alice, monkeypatch, limit, count):
    settings = Settings(server=server.url, token=as_alice["JOBGAUGE_TOKEN"])
    whole = job_sources.from_server(settings, JobQuery(), None, mine=False)
    monkeypatch.setattr(job_sources, "_ROWS_PER_PAGE", 3)
    paged = job_sources.from_server(settings, JobQuery(), limit, mine=False)
    assert (paged, len(paged)) == (whole[:limit], count)


def test_imported_jobs_are_listed_with_no_server(jobgauge, tmp_path):
    (tmp_path / "sacct.txt").write_text(
        "JobID|JobName|State|Elapsed|Timelimit|AllocTRES|NTasks|TotalCPU|MaxRSS\n"
        "7|=1+1|COMPLETED|01:00:00|04:00:00|cpu=4,mem=8G,node=1||02:00:00|\n"
        "7.batch|batch|COMPLETED|01:00:00||cpu=4,mem=8G,node=1|1|02:00:00|1G\n"
    )
    assert jobgauge("import", "sacct.txt", "--data", "data").returncode == 0
    (row,) = csv.DictReader(jobgauge("jobs", "--data", "data", "--csv").stdout.splitlines())
    shares = [row[f"{resource}_efficiency"] for resource in ("cpu", "memory", "time")]
    assert (row["name"], shares) == ("'=1+1", ["0.5", "0.125", "0.25"])


def test_an_empty_list_says_how_to_fill_it(jobgauge, as_alice, tmp_path):
    result = jobgauge("jobs", "--state", "OOM", env=as_alice)
    assert (result.returncode, result.stdout, "--since" in result.stderr) == (0, "", True)
    result = jobgauge("jobs", "--json", "--data", fill(tmp_path / "empty", []))
    assert (json.loads(result.stdout), "jobgauge import" in result.stderr) == ({"jobs": []}, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--state", "done"], "'done' is not a state"),
        (["--since", "soon"], "'soon' is not a time"),
        (["--user=--allusers"], "not the name of any user"),
        (["--limit", "0"], "--limit"),
        (["--json", "--csv"], "choose one"),
        (["-a", "-u", "bob"], "choose one"),
        (["--data", "nowhere"], "nowhere is not a data folder"),
    ],
)
def test_bad_input(failure, tmp_path, arguments, cause):
    status, line = failure("jobs", *arguments)
    assert (status, cause in line, list(tmp_path.iterdir())) == (2, True, [])


def test_with_neither_slurm_nor_a_server(failure, tmp_path):
    status, line = failure("jobs", env={**os.environ, "PATH": str(tmp_path)})
    assert (status, "JOBGAUGE_SERVER" in line, "--data" in line) == (1, True, True)


def test_it_ends_cleanly_when_its_reader_has_seen_enough(tmp_path):
    data = fill(tmp_path, [make_job(job_id=str(number)) for number in range(1, 2000)])
    command = [DEVELOPMENT_PROGRAM, "jobs", "--data", data]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"Job")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_terminal_gets_colour_within_its_width(as_alice):
    ours, theirs = pty.openpty()
    env = {**as_alice, "COLUMNS": "50", "TERM": "xterm", "NO_COLOR": ""}
    subprocess.run([DEVELOPMENT_PROGRAM, "jobs", "50"], stdout=theirs, env=env, check=True)
    os.close(theirs)
    with open(ours) as terminal:
        heading, line = terminal.readline(), terminal.readline()
    assert ("Started" in heading, "\x1b[33m12%" in line) == (False, True)
