"""Two `jobgauge serve` on one PostgreSQL."""

import os
import signal
import subprocess
from contextlib import closing
from pathlib import Path

import httpx2
import pytest

from jobgauge.analysis.limits import Limits
from jobgauge.store.store import Store
from tests.support.jobs import make_job
from tests.support.postgresql import Postgresql
from tests.support.serving import Server
from tests.support.waiting import wait_for

pytestmark = pytest.mark.daemon
USUAL, STRICT = Limits().fingerprint, Limits(min_runtime=1).fingerprint


def worker_of(server):
    found = subprocess.run(["ps", "-o", "pid=", "--ppid", str(server.process.pid)], capture_output=True)
    return int(found.stdout or 0)


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_they_share_sessions_and_one_takes_over_the_others_tasks(tmp_path):
    with Postgresql() as postgresql:
        url = postgresql.empty_database()

        def rules_after(job_id):
            """Of all summaries, once a new job has its own. They tell which server made each."""
            with closing(Store(tmp_path, url)) as store:
                (run_id,) = store.runs.record([make_job(job_id=job_id)])
            wait_for(
                "a summary", lambda: postgresql.sql(f"SELECT 1 FROM summaries WHERE run_id = {run_id}", url)
            )
            return rules()

        def rules():
            return {one for (one,) in postgresql.sql("SELECT rules FROM summaries", url)}

        with Server(tmp_path, "--example", JOBGAUGE_DATABASE=url) as first:
            assert rules_after("1001") == {USUAL}
            with Server(tmp_path, JOBGAUGE_DATABASE=url, JOBGAUGE_MIN_RUNTIME="1") as second:
                with httpx2.Client(trust_env=False, timeout=120) as browser:  # cookies know no ports
                    assert browser.get(first.admin_link).status_code == 303
                    assert len(browser.get(f"{second.url}/api/v1/jobs").json()["jobs"]) == 1 + 3

                standby = wait_for("its worker", lambda: worker_of(second))
                wait_for("its tasks", lambda: len(os.listdir(f"/proc/{standby}/task")) > 5)
                assert os.getpriority(os.PRIO_PROCESS, standby) >= 5
                assert [rules_after(job_id) for job_id in ("1002", "1003")] == [{USUAL}] * 2

                worker = worker_of(first)
                first.stop(kill=True)
                wait_for("the end of its worker", lambda: has_ended(worker))
                wait_for("the second to take over", lambda: rules() == {STRICT})

                os.kill(standby, signal.SIGKILL)
                wait_for("a new worker", lambda: worker_of(second) not in (0, standby))
                assert "the worker was killed" in second.output
                assert rules_after("1004") == {STRICT}

                postgresql.restart()
                wait_for("the loss", lambda: "summaries: stopping here" in second.output)
                assert rules_after("1005") == {STRICT}
                worker = worker_of(second)
            wait_for("the end of its worker", lambda: has_ended(worker))
