"""Scripts, tags, notes, neighbours, other runs and snapshots."""

from dataclasses import replace

import msgspec
import pytest

from jobgauge.model.submission import MAX_TEXT_LENGTH, SubmittedText
from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.slurm.following.delivery import Delivery
from tests.support.jobs import START, make_job

RUN = "/api/v1/runs/1"
MARKUP = '"><img src=x>'


@pytest.fixture
def alice(bearer):
    return bearer("user", "alice")


@pytest.fixture
def staff(bearer):
    return bearer("support", "dave")


@pytest.fixture
def manager(bearer):
    return bearer("manager", "carol", ("physics",))


def test_a_delivered_script_reaches_its_run_and_only_its_owner_and_staff(
    site, client, bearer, alice, manager
):
    def deliver(*texts, cluster="testbed"):
        body = msgspec.json.encode(Delivery(submitted=texts))
        route = f"/api/v1/following?cluster={cluster}"
        return client.post(route, content=body, headers=bearer("scheduler")).status_code

    summarise_stale_runs(site)
    own, earlier = (100, START - 60), (100, START - 61)
    texts = (
        SubmittedText(True, f"#!/bin/sh\n{MARKUP}", (own,)),
        SubmittedText(False, "sbatch hunter2", (own,)),
    )
    assert deliver(*texts) == 200
    assert summarise_stale_runs(site) == 1
    assert deliver(*texts, SubmittedText(True, "of another run", (earlier,))) == 200
    assert deliver(SubmittedText(True, "of another cluster", (own,)), cluster="other") == 200
    assert summarise_stale_runs(site) == 0
    assert deliver(SubmittedText(True, "x" * (MAX_TEXT_LENGTH + 1), (own,))) == 400
    assert deliver(SubmittedText(True, "x", ((2**70, 1),))) == 400

    stored = {"script": texts[0].text, "submit_line": "sbatch hunter2"}
    assert client.get(f"{RUN}/script", headers=alice).json() == stored
    page = client.get("/jobs/100", headers=alice).text
    assert ("hunter2" in page, "&lt;img" in page, "<img" in page) == (True, True, False)
    for path in ("/jobs/100", f"{RUN}/script", "/api/jobs/?with-metadata=true"):
        assert "hunter2" not in client.get(path, headers=manager).text
    assert "hunter2" in client.get("/api/jobs/?with-metadata=true", headers=alice).text


def test_an_owners_tags_are_private_and_those_of_staff_are_for_all(client, alice, staff, manager):
    def tags(headers):
        seen = client.get(f"{RUN}/labels", headers=headers).json()["tags"]
        return [(tag["name"], tag["removable"]) for tag in seen]

    back = client.post("/runs/1/tags", data={"name": f" {MARKUP} "}, headers=alice)
    assert back.headers["location"] == "/jobs/100?run=1#notes"
    client.post(f"{RUN}/tags", json={"name": "ticket"}, headers=staff)
    assert tags(alice) == [(MARKUP, True), ("ticket", False)]
    assert (tags(staff), tags(manager)) == ([("ticket", True)], [("ticket", False)])
    assert "<img" not in client.get("/jobs/100", headers=alice).text
    client.post(
        "/runs/1/tags/remove", params={"type": "tag", "name": MARKUP, "scope": "alice"}, headers=alice
    )
    assert tags(alice) == [("ticket", False)]


def test_an_owner_removes_their_own_notes_and_staff_any(client, alice, staff):
    client.post("/runs/1/notes", data={"text": f"one\r\n{MARKUP}"}, headers=alice)
    notes = client.post(f"{RUN}/notes", json={"text": "two"}, headers=staff).json()["notes"]
    assert [(note["author"], note["text"]) for note in notes] == [
        ("alice", f"one\n{MARKUP}"),
        ("dave", "two"),
    ]
    page = client.get("/jobs/100", headers=alice).text
    assert ("&lt;img" in page, "<img" in page) == (True, False)
    assert client.delete(f"{RUN}/notes/2", headers=alice).status_code == 403
    client.delete("/api/v1/runs/2/notes/2", headers=staff)  # it is not of that run
    assert [note["id"] for note in client.delete(f"{RUN}/notes/1", headers=alice).json()["notes"]] == [2]
    assert client.delete(f"{RUN}/notes/2", headers=staff).json()["notes"] == []
    for text in ('" "', f'"{"x" * 4001}"', r'"\ud800"', r'"a\u0000"'):
        headers = alice | {"Content-Type": "application/json"}
        assert client.post(f"{RUN}/notes", content=f'{{"text": {text}}}', headers=headers).status_code == 400


def test_neighbours_shared_a_node_at_some_time_and_are_named_only_to_who_may_see_them(site, client, alice):
    site.store.runs.record(
        [
            make_job(job_id="301", start_time=START + 3000, state="RUNNING", name="mine"),
            make_job(job_id="302", start_time=START + 3600),
            make_job(job_id="303", start_time=START - 3600),
            make_job(job_id="304", node_list="node2", node_names=("node2",)),
            make_job(job_id="305", cluster="other"),
        ]
    )
    summarise_stale_runs(site)
    first = client.get(f"{RUN}/neighbours?limit=1", headers=alice).json()
    (bobs,) = first["neighbours"]
    assert {key: value for key, value in bobs.items() if value is not None} == {
        "node": "node1",
        "shared_nodes": 1,
        "start_time": START,
        "end_time": START + 3600,
    }
    rest = client.get(f"{RUN}/neighbours?offset={first['next_offset']}", headers=alice).json()
    assert [(one["name"], one["start_time"], one["end_time"]) for one in rest["neighbours"]] == [
        ("mine", START + 3000, START + 3600)
    ]
    assert rest["next_offset"] is None


def test_other_runs_are_those_with_its_id_and_then_its_owners_with_its_name(site, client, alice):
    requeued, again = make_job(start_time=START + 9000), make_job(job_id="400", start_time=START + 20000)
    site.store.runs.record([requeued, again, make_job(job_id="401", name="else")])
    others = client.get(f"{RUN}/others", headers=alice).json()["runs"]
    assert [(run["job_id"], run["submit_time"]) for run in others] == [
        ("100", requeued.submit_time),
        ("400", again.submit_time),
    ]


def test_snapshots_tell_what_changed(site, client, alice):
    job = make_job(job_id="300", state="RUNNING", command="run --key=hunter2")
    site.store.runs.record([job])
    site.store.runs.record([replace(job, observed_at=job.observed_at + 5, time_limit_s=86400, name=None)])
    first, second = client.get("/api/v1/runs/3/snapshots", headers=alice).json()["snapshots"]
    assert (first["changes"]["state"], first["changes"]["time_limit_s"]) == ("RUNNING", 7200)
    assert "hunter2" not in str(first)
    assert second == {"time": job.observed_at + 5, "changes": {"time_limit_s": 86400}}
    assert "Time limit</span> 1 d" in client.get("/jobs/300", headers=alice).text
