"""What a Slurm adapter reports, alone and beside the follower."""

import time
from dataclasses import replace
from itertools import permutations

import httpx2
import pytest
from typer.testing import CliRunner

from jobgauge.cli.main import app
from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.store.jobs.reported_runs import advance_running
from tests.support import archives
from tests.support.adapter import PUBLIC_KEY, Adapter, site_jwt, start_body
from tests.support.jobs import GIB, START, make_job
from tests.support.serving import Server
from tests.support.waiting import wait_for

END = START + 3600


def test_the_adapters_exchanges_against_a_running_server(tmp_path):
    now = int(time.time())
    settings = {"JOBGAUGE_JWT_PUBLIC_KEY": PUBLIC_KEY, "JOBGAUGE_POLL_INTERVAL": "0.2"}
    with (
        Server(tmp_path, **settings) as server,
        httpx2.Client(base_url=server.url, trust_env=False) as client,
    ):
        adapter = Adapter(client, site_jwt("api", sub="adapter"))
        assert adapter.running() == []
        node = {
            "hostname": "node1",
            "states": ["MIXED", "DRAIN"],
            "cpusAllocated": 4,
            "memoryAllocated": 2048,
        }
        node |= {"gpusAllocated": 0, "jobsRunning": 1}
        states = adapter.post("/nodestate/", {"cluster": "testbed", "nodes": [node]})
        assert (states.status_code, states.content) == (200, b"")

        started = adapter.post("/jobs/start_job/", start_body(300, now - 10))
        assert (started.status_code, started.json()) == (201, {"msg": "success"})
        assert adapter.start(300, now - 10) == 422
        (job,) = adapter.running()
        assert [job[key] for key in ("cluster", "jobId", "jobState")] == ["testbed", 300, "running"]
        assert (type(job["startTime"]), job["startTime"], job["metaData"]) == (int, now - 10, None)
        wait_for("its run time to grow", lambda: adapter.running()[0]["duration"] > job["duration"])

        # One that ended while the adapter was away comes with host names only, and is stopped at once.
        assert adapter.start(301, now - 900, resources=[{"hostname": "node2"}]) == 201
        assert adapter.stop(301, now - 300, "out_of_memory") == 200
        assert [adapter.stop(300, now, "failed"), adapter.stop(300, now), adapter.stop(999)] == [
            200,
            422,
            422,
        ]
        assert adapter.running() == []

        client.get(server.admin_link)
        reports = [client.get(f"/api/v1/jobs/{job_id}").json()["jobs"] for job_id in (300, 301)]
        assert [(job["state"], job["elapsed_s"], job["user"], job["cpus"]) for (job,) in reports] == [
            ("FAILED", 10, "alice", 4),
            ("OUT_OF_MEMORY", 600, "alice", 4),
        ]
        assert "1 mixed" in client.get("/nodes").text


def orders_of(adapters, followers):
    """Every way to interleave the two, each in its own order."""
    for order in permutations(adapters + followers):
        if all([step for step in order if step in own] == own for own in (adapters, followers)):
            yield order


@pytest.mark.parametrize(("typed", "array"), [("300", {}), ("298_2", {"arrayJobId": 298}), ("299+1", {})])
@pytest.mark.parametrize("metadata", [{}, {"metaData": None}], ids=["dated", "undated"])
def test_a_job_from_both_is_one_job_in_any_order(cockpit, typed, array, metadata):
    ended = make_job(job_id=typed, raw_id=300, state="NODE_FAIL")
    running = make_job(job_id=typed, raw_id=300, state="RUNNING", elapsed_s=5)
    pending = replace(running, state="PENDING", start_time=None, elapsed_s=None, observed_at=START - 30)
    told = {"pending": pending, "running": running, "ended": ended}
    for order in orders_of(["start", "stop"], list(told)):
        cockpit.clear()
        for step in order:
            if step == "start":
                assert cockpit.adapter.start(**array, **metadata) == 201, order
            elif step == "stop":
                is_late = order.index("ended") < order.index("stop")
                assert cockpit.adapter.stop(state="failed") == (422 if is_late else 200), order
            else:
                cockpit.store.runs.record([told[step]])
        (job,) = cockpit.jobs(300)
        facts = (job.job_id, job.state, job.start_time, job.elapsed_s, job.cpus, job.memory_bytes)
        assert facts == (typed, "NODE_FAIL", START, 3600, 8, 32 * GIB), order
        assert job.cockpit.resources[0].hwthreads == (0, 1, 2, 3), order


def test_the_last_task_of_an_array_takes_the_place_of_its_waiting_range(cockpit):
    waiting = make_job(job_id="300_[1-2]", raw_id=300, state="PENDING", start_time=None, elapsed_s=None)
    cockpit.store.runs.record([waiting])
    assert [cockpit.adapter.start(raw, arrayJobId=300) for raw in (301, 300)] == [201, 201]
    cockpit.store.runs.record([make_job(job_id="300_1", raw_id=301), make_job(job_id="300_2", raw_id=300)])
    assert sorted((job.job_id, job.state) for job in cockpit.jobs(300)) == [
        ("300_1", "COMPLETED"),
        ("300_2", "COMPLETED"),
    ]
    listed = cockpit.get("/api/jobs/")["jobs"]
    assert sorted((job["jobId"], job["arrayJobId"]) for job in listed) == [(300, 300), (301, 300)]


def test_the_adapter_finds_and_stops_a_task_that_only_the_follower_started(cockpit):
    cockpit.store.runs.record([make_job(job_id="298_2", raw_id=300, state="RUNNING", elapsed_s=5)])
    assert [(job["jobId"], job["jobState"]) for job in cockpit.adapter.running()] == [(300, "running")]
    assert cockpit.adapter.stop(state="timeout") == 200
    assert [(job.job_id, job.state, job.elapsed_s) for job in cockpit.jobs(300)] == [
        ("298_2", "TIMEOUT", 3600)
    ]


@pytest.mark.parametrize("stop_came", [True, False])
def test_a_requeue_within_a_day_is_a_new_run(cockpit, stop_came):
    adapter = cockpit.adapter
    assert adapter.start() == 201
    if stop_came:
        assert adapter.stop(end=START + 100, state="requeued") == 200
    assert [adapter.start(start=START + 220, submit=START + 100) for _ in range(2)] == [201, 422]
    assert [job["startTime"] for job in adapter.running()] == [START + 220]
    assert adapter.stop() == 200
    runs = [("REQUEUED", START, 100), ("COMPLETED", START + 220, 3380)]
    assert [(job.state, job.start_time, job.elapsed_s) for job in cockpit.jobs(300)] == runs
    cockpit.store.runs.record(
        [
            make_job(job_id="300", state="REQUEUED", elapsed_s=100),
            make_job(job_id="300", submit_time=START + 100, start_time=START + 220, elapsed_s=3380),
        ]
    )
    assert [(job.state, job.start_time, job.elapsed_s) for job in cockpit.jobs(300)] == runs


def test_a_run_whose_end_nobody_told_is_unknown_once_its_id_is_used_again(cockpit):
    cockpit.adapter.start()
    cockpit.adapter.start(start=START + 10**7, user="bob")
    assert [(job.user, job.state, job.end_time) for job in cockpit.jobs(300)] == [
        ("alice", "UNKNOWN", None),
        ("bob", "RUNNING", None),
    ]


def test_a_repeated_stop_of_the_first_run_leaves_the_second_running(cockpit):
    adapter = cockpit.adapter
    adapter.start()
    adapter.stop(end=START + 100, state="preempted")
    adapter.start(start=START + 220, submit=START + 100)
    assert adapter.stop(end=START + 100, state="preempted") == 422
    assert [job.state for job in cockpit.jobs(300)] == ["PREEMPTED", "RUNNING"]


@pytest.mark.parametrize("order", list(permutations(["adapter", "archive", "follower"])))
def test_a_job_that_also_comes_in_an_archive_is_one_job_with_its_series(cockpit, tmp_path, order):
    start, data = archives.START, str(cockpit.store.database.path.parent)
    archives.write_archive(tmp_path, [archives.healthy_job(300, points=60, user="alice")])
    for source in order:
        if source == "adapter":
            assert cockpit.adapter.start(300, start, hosts=["n001"], cluster=archives.CLUSTER) in (201, 422)
            assert cockpit.adapter.stop(300, start + 3600, cluster=archives.CLUSTER) in (200, 422)
        elif source == "archive":
            assert CliRunner().invoke(app, ["import", str(tmp_path), "--data", data]).exit_code == 0
        else:
            facts = {"cluster": archives.CLUSTER, "start_time": start, "node_names": ("n001",)}
            cockpit.store.runs.record([make_job(job_id="298_2", raw_id=300, **facts)])
    summarise_stale_runs(cockpit.site)
    assert [(job.job_id, job.state) for job in cockpit.jobs(300)] == [("298_2", "COMPLETED")]
    (memory,) = cockpit.ask("POST", f"/api/jobs/{cockpit.id_of(300)}", ["mem_used"]).json()["Data"]
    assert memory["metric"]["series"][0]["data"] == pytest.approx([40] * 60, rel=0.011)


def test_clusters_may_share_a_job_id(cockpit):
    assert [cockpit.adapter.start(cluster=name) for name in ("alpha", "beta")] == [201, 201]
    assert cockpit.adapter.stop(cluster="alpha") == 200
    assert [job["cluster"] for job in cockpit.adapter.running()] == ["beta"]


def test_the_run_time_is_counted_only_for_running_jobs_that_no_follower_tells_of(cockpit):
    now = int(time.time())
    for job_id in (300, 301, 302):
        cockpit.adapter.start(job_id, now - 100)
    cockpit.adapter.stop(301, now - 50)
    cockpit.store.runs.record([make_job(job_id="302", state="RUNNING", start_time=now - 100, elapsed_s=70)])
    advance_running(cockpit.store.database, now + 900)
    assert [cockpit.jobs(job_id)[0].elapsed_s for job_id in (300, 301, 302)] == [1000, 50, 70]


def test_a_start_as_older_scripts_write_it(cockpit):
    body = {"jobId": 7, "user": "bob", "cluster": "testbed", "numNodes": 1, "numHWThreads": 2, "exclusive": 1}
    body |= {"startTime": START, "resources": [{"hostname": "node1"}], "tags": [{"type": "a", "name": "b"}]}
    assert cockpit.ask("PUT", "/api/jobs/start_job/", body).status_code == 201
    job = cockpit.ask("PUT", "/api/jobs/stop_job/", {"jobId": 7, "stopTime": END}).json()
    assert (job["jobState"], job["duration"], job["shared"], job["numHwthreads"]) == (
        "completed",
        3600,
        "none",
        2,
    )
    assert job["tags"] == [{"type": "a", "name": "b", "scope": "global"}]
