"""`run`, `report` and `import` together, as a user types them."""

import html
import json
import os
import re
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

from fastapi.testclient import TestClient

from jobgauge.analysis.limits import Limits
from jobgauge.model.recording import InSlurm
from jobgauge.server.app import create_app
from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.server.site import Site
from jobgauge.store.access import Identity
from jobgauge.store.store import Store
from tests.support.jobs import make_job
from tests.support.recording import START_MS, own, steady, write_task
from tests.support.serving import DEVELOPMENT_PROGRAM

SEND_LOSS = """
import os, socket
with socket.socket(socket.AF_UNIX) as s:
    s.connect(os.environ["JOBGAUGE_APP_SOCKET"]); s.sendall(b"loss=0.25\\n"); s.recv(200)
"""


def test_the_report_goes_to_standard_error_and_speaks_of_a_command(jobgauge):
    result = jobgauge("run", "--", "echo", "hello")
    assert (result.returncode, result.stdout) == (0, "hello\n")
    assert result.stderr.startswith("\nCommand (echo): Completed in ")
    assert "  run " in jobgauge("--help").stdout


def test_each_use_of_a_folder_is_a_run_of_its_own(jobgauge):
    jobgauge("run", "--output", "out", "--", sys.executable, "-c", SEND_LOSS)
    jobgauge("run", "--output", "out", "--", "false")
    first, second = json.loads(jobgauge("report", "--json", "out").stdout)["jobs"]
    assert (first["metrics"]["app.loss"]["max"], first["state"]) == (0.25, "COMPLETED")
    assert (second["name"], second["exit_code"], second["job_id"]) == ("false", "1:0", "?")


def test_one_task_reports_for_all_and_a_second_command_of_the_step_is_another_run(jobgauge, tmp_path):
    step = {"SLURM_JOB_ID": "7", "SLURMD_NODENAME": "n1", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "3"}
    script = '"$0" run --output out -- true; "$0" run --output out -- false'
    tasks = [
        subprocess.Popen(
            ["sh", "-c", script, DEVELOPMENT_PROGRAM],
            env={**os.environ, **step, "SLURM_PROCID": task, "SLURM_LOCALID": task},
            cwd=tmp_path,
            stderr=subprocess.PIPE,
            text=True,
        )
        for task in "012"
    ]
    errors = "".join(task.communicate(timeout=120)[1] for task in tasks)
    assert [errors.count(f"Command in step 7.0 ({name})") for name in ("true", "false")] == [1, 1]
    runs = json.loads(jobgauge("report", "--json", "out").stdout)["jobs"]
    assert [(run["tasks"], run["state"]) for run in runs] == [(3, "COMPLETED"), (3, "FAILED")]


def test_a_page_has_charts(jobgauge, recorded, tmp_path):
    jobgauge("report", recorded, "--html", "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<title>Command in step 3.0 - jobgauge</title>" in page
    assert re.search(r'"metric": ?"mem_used"', html.unescape(page))


def test_an_import_is_brought_up_to_date_and_stays_apart_from_its_job(jobgauge, tmp_path):
    samples, slurm = steady({own("cpu_busy"): 1.0, own("cpu_time"): 5.0}, 120), InSlurm("100", "batch")
    for kept, is_whole in ((2, False), (4, True), (1, False)):
        write_task(tmp_path / "out", samples[:kept], slurm=slurm, is_whole=is_whole)
        assert jobgauge("import", "out", "--data", "data").stdout.startswith("Imported 1 job ")
    with closing(Store(tmp_path / "data")) as store:
        job = replace(make_job(), start_time=START_MS // 1000, submit_time=None, cluster=None)
        store.runs.record([job])
        site = Site(store, Limits())
        summarise_stale_runs(site)
        headers = {"Authorization": f"Bearer {store.credentials.create_token(Identity('admin'))}"}
        with TestClient(create_app(site), headers=headers) as client:
            command, whole_job = client.get("/api/v1/jobs/100").json()["jobs"]
            charts = client.get(f"/api/v1/runs/{command['run_id']}/charts").json()["charts"]
    assert (command["state"], command["usage"]["cpu_seconds"], len(charts[0]["times"])) == (
        "COMPLETED",
        60,
        4,
    )
    assert (whole_job["name"], whole_job["measured_command"]) == (job.name, None)
