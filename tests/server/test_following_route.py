import json
import time
from dataclasses import replace

import msgspec
import pytest

from jobgauge.cli.server_destination import ServerDestination
from jobgauge.model.job import Step
from jobgauge.slurm.following.delivery import MAX_DELIVERY_BYTES, Delivery, Receipt, Status
from jobgauge.slurm.following.marks import Marks
from jobgauge.store.access import Identity
from tests.support.jobs import START, make_job

ROUTE = "/api/v1/following?cluster=testbed"
JOB = make_job(job_id="300", state="RUNNING", name="a|b\nUserId=bob", steps=(Step("0", cpu_seconds=1.5),))
STATUS = Status(Marks(START - 9, START - 8, START - 7, START - 6), ("sacct <failed>",))


def stored(site, job_id="300"):
    return site.store.runs.find(Identity("admin"), job_id)


@pytest.fixture
def deliver(client, bearer):
    headers = bearer("scheduler")

    def post(*jobs, status=None, route=ROUTE, body=None):
        content = msgspec.json.encode(Delivery(jobs, status)) if body is None else body
        return client.post(route, content=content, headers=headers)

    return post


def test_sending_twice_changes_nothing(site, deliver):
    assert deliver(JOB, status=STATUS).status_code == 200
    once = stored(site)
    deliver(JOB, status=STATUS)
    assert (stored(site), [run.job for run in once]) == (once, [JOB])


def test_a_follower_reads_only_its_marks_and_the_ids_of_its_active_jobs(client, bearer, deliver):
    deliver(JOB, status=STATUS)
    assert client.get(ROUTE, headers=bearer("scheduler")).json() == {
        "marks": vars(STATUS.marks),
        "active": [{"job_id": "300", "raw_id": 300, "submit_time": JOB.submit_time, "state": "RUNNING"}],
        "sampled_nodes": [],
    }


def test_clusters_with_the_same_ids_stay_apart(site, client, bearer, deliver):
    other = "/api/v1/following?cluster=other"
    deliver(JOB, status=STATUS)
    deliver(make_job(job_id="300", cluster="other", user="bob"), route=other)
    assert [(run.job.cluster, run.job.user, run.job.state) for run in stored(site)] == [
        ("testbed", "alice", "RUNNING"),
        ("other", "bob", "COMPLETED"),
    ]
    resumption = client.get(other, headers=bearer("scheduler")).json()
    assert (resumption["marks"], resumption["active"]) == (None, [])


def test_a_followers_problems_are_shown_to_staff_as_text(client, bearer, deliver):
    deliver(status=STATUS)
    assert "testbed: sacct &lt;failed&gt;" in client.get("/jobs", headers=bearer("admin")).text


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_only_a_scheduler_of_that_cluster_may_follow(client, bearer, method):
    refused = [{}, bearer("admin"), bearer("agent"), bearer("scheduler", cluster="other")]
    answers = [
        client.request(method, ROUTE, content=b"{}", headers=headers).status_code
        for headers in (*refused, bearer("scheduler", cluster="testbed"))
    ]
    assert answers == [401, 403, 403, 403, 200]


def test_a_schedulers_token_reads_no_report_writes_no_sample_and_opens_no_session(client, bearer):
    headers = bearer("scheduler", "alice")
    paths = ["/", "/jobs/100", "/nodes", "/api/v1/jobs/100", "/api/v1/runs/1/charts", "/api/v1/metrics"]
    assert {client.get(path, headers=headers).status_code for path in paths} == {403}
    assert client.post("/api/v1/samples", headers=headers).status_code == 403
    assert client.post("/login", data={"token": headers["Authorization"][7:]}).status_code == 401


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"job_id": "3; drop"}, "has no valid id"),
        ({"raw_id": None}, "has no valid id"),
        ({"raw_id": 2**32}, "has no valid id"),
        ({"state": "<b>"}, "has no valid state"),
        ({"cluster": "other"}, "does not come from the Slurm of cluster testbed"),
        ({"cluster": None}, "does not come from"),
        ({"verified": False}, "does not come from"),
        ({"cpus": -1}, "has 'cpus' out of range"),
        ({"memory_bytes": 2**63}, "has 'memory_bytes' out of range"),
        ({"end_time": 2**40}, "has 'end_time' out of range"),
        ({"steps": (Step("0", cpu_seconds=1e300),)}, "has 'cpu_seconds' out of range"),
        ({"allocated_tres": {"cpu": -4}}, "has 'cpu' out of range"),
        ({"cpus": "8"}, "$.jobs[1].cpus"),
        ({"observed_at": int(time.time()) + 86400}, "clock is over 600 s ahead"),
    ],
)
def test_one_bad_job_refuses_the_whole_delivery(site, deliver, facts, cause):
    answer = deliver(JOB, replace(make_job(job_id="301"), **facts))
    assert (answer.status_code, cause in answer.json()["detail"], stored(site)) == (400, True, [])


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[]",
        b'{"jobs": [{"job_id": "\xff", "state": "X", "observed_at": 1}]}',
        b'{"other": ' + b"[" * 100_000,
        msgspec.json.encode(Delivery((JOB,) * 201)),
        msgspec.json.encode(Delivery(status=replace(STATUS, marks=Marks(-1, 0, 0, 0)))),
        msgspec.json.encode(Delivery(status=replace(STATUS, marks=Marks(0, 0, 0, 2**70)))),
        msgspec.json.encode(Delivery(status=replace(STATUS, problems=("x" * 501,)))),
    ],
    ids=range(8),
)
def test_a_malformed_delivery_is_refused(deliver, body):
    assert deliver(body=body).status_code == 400


@pytest.mark.parametrize("query", ["", "?cluster=", "?cluster=a%0Ab", f"?cluster={'x' * 1000}"], ids=len)
def test_the_cluster_must_be_named(deliver, query):
    assert deliver(route=f"/api/v1/following{query}").status_code == 400


def test_a_body_past_the_limit_is_refused(deliver):
    assert deliver(body=b"{}".ljust(MAX_DELIVERY_BYTES)).status_code == 200
    assert deliver(body=b"{}".ljust(MAX_DELIVERY_BYTES + 1)).status_code == 413


class DirectClient:
    def __init__(self, deliver):
        self._deliver, self.bodies = deliver, []

    def post(self, path, body, shape):
        self.bodies.append(msgspec.json.encode(body))
        assert self._deliver(route=f"/api/v1{path}", body=self.bodies[-1]).status_code == 200
        return Receipt([])


def test_a_job_with_very_many_steps_arrives_whole_in_small_requests(site, deliver):
    client, large = DirectClient(deliver), replace(JOB, steps=tuple(Step(str(n)) for n in range(6000)))
    ServerDestination(client, "testbed").record([large, make_job(job_id="301")])
    assert ([run.job for run in stored(site)], len(stored(site, "301"))) == ([large], 1)
    assert max(map(len, client.bodies)) <= 1_000_000 < sum(map(len, client.bodies))


@pytest.mark.parametrize("facts", [{"cpus": -1}, {"command": "x" * MAX_DELIVERY_BYTES}], ids=["bad", "large"])
def test_a_job_that_would_be_refused_does_not_hold_up_the_others(deliver, facts, caplog):
    client = DirectClient(deliver)
    ServerDestination(client, "testbed").record([make_job(job_id="301", **facts), JOB])
    assert [job["job_id"] for body in client.bodies for job in json.loads(body)["jobs"]] == ["300"]
    assert "job '301' is left out" in caplog.text
