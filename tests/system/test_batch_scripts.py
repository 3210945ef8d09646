"""Scripts and submit lines, from a real Slurm.

By its name it runs early. After test_losing_nothing.py, it would wait for the scripts of 200 other jobs.
"""

import pytest

from tests.support.serving import Server
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slurm


def test_scripts_come_from_the_controller_and_from_accounting(cluster, tmp_path):
    ended = cluster.submit("alice", "true first", "--mem=50M")
    array = cluster.submit("alice", "true second", "--mem=50M", "--array=0-1")
    wait_for("the jobs to end", lambda: not cluster.run("squeue", "-h"))
    with Server(tmp_path, "--slurm", JOBGAUGE_POLL_INTERVAL="1") as server:
        token = server.token("user", "--user", "alice")
        # A poll sees it seconds before accounting does, and it never changes afterwards.
        held = cluster.submit("alice", "true third", "--mem=50M", "--hold", "--comment=a|b\n1|2|c")

        def submission(job_id):
            run_id = server.wait_for_run(job_id, token, bool)["run_id"]
            found = server.get(f"/api/v1/runs/{run_id}/script", token).json()
            return all(found.values()) and found

        for job_id, word in ((ended, "first"), (f"{array}_1", "second"), (held, "third")):
            found = wait_for(f"the script of {job_id}", lambda job_id=job_id: submission(job_id), 120)
            assert found["script"].startswith("#!/bin/sh\n")
            assert found["script"].rstrip().endswith(f"\n\ntrue {word}")
            assert found["script"].count("#!") == 1
            assert found["submit_line"].startswith("sbatch --parsable")
            assert found["submit_line"].endswith(f"--wrap true {word}")
        assert "--comment=a|b\n1|2|c" in found["submit_line"]
