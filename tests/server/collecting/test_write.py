import base64
import gzip
import time

import httpx2
import numpy as np
import pytest

from jobgauge.server.collecting import intake
from jobgauge.server.nodes.statuses import read_statuses
from jobgauge.server.receiving import admission
from jobgauge.store.database import StoreError
from jobgauge.store.samples import collected, collected_frames, collected_nodes
from jobgauge.store.samples.nodes import list_nodes
from tests.support.adapter import PUBLIC_KEY, Adapter, site_jwt
from tests.support.collector import event, line, parts, ticks, usual_tick
from tests.support.jobs import START
from tests.support.serving import Server


def stored(cockpit):
    """The number of samples, by cluster and node."""
    with cockpit.store.database.read() as connection:
        names = sorted({node.name for node in list_nodes(connection)})
        return {
            node[:2]: sum(np.isfinite(sent.values).sum() for sent in node.by_name.values())
            for node in collected.read_sent(connection, None, names, (0, 2**50))
        }


def test_the_collectors_exchanges_against_a_server_that_is_killed_after_its_last_answer(tmp_path):
    with Server(tmp_path, JOBGAUGE_JWT_PUBLIC_KEY=PUBLIC_KEY) as server:
        with httpx2.Client(base_url=server.url, trust_env=False, timeout=120) as client:
            adapter, jwt = Adapter(client, site_jwt("api")), site_jwt("api", sub="collector")
            client.headers = {"User-Agent": "Go-http-client/1.1", "Accept-Encoding": "gzip"}
            assert adapter.start(cluster="alder", hosts=["n001"], shared="none", numHwthreads=4) == 201
            assert adapter.stop(cluster="alder", end=START + 1800) == 200
            for tick in range(1, 31):
                body = usual_tick(START + 60 * tick, busy=[90, 90, 90, 10], cluster=None)
                path = f"/api/write{'/' * (tick % 2)}?cluster=alder"
                as_basic = f"Basic {base64.b64encode(f'collector:{jwt}'.encode()).decode()}"
                headers = {"Authorization": as_basic if tick % 3 else f"Bearer {jwt}"}
                for _ in range(3 if tick == 7 else 1):  # it sends again where it saw no answer
                    answer = client.post(path, content=body, headers=headers)
                    assert (answer.status_code, answer.content) == (200, b"")
        server.stop(kill=True)
        server.start()
        report = server.wait_for_run(300, server.token("admin"), lambda run: run["usage"]["cpu_seconds"])
    assert report["usage"]["cpu_seconds"] == pytest.approx(2.8 * 1800)
    assert report["usage"]["memory_peak_bytes"] == 8 << 30
    assert report["metrics"]["ic_read_bw"]["max"] == report["metrics"]["ic_read_bw"]["min"] == 3e8


def test_a_malformed_line_is_named_together_with_what_was_stored(cockpit, write):
    error = write(line("a", 1) + line("b", 1) + line("cpu_load", "high") + line("c", 1), expected=400)
    assert error == (
        "line 3: its value 'high' is not a number; "
        "2 samples were stored from the lines before it, and none from there on"
    )
    assert stored(cockpit) == {("alder", "n001"): 2}
    assert write("{}", expected=400).endswith("not the end of the line; nothing was stored")


def test_an_empty_body_is_no_fault(cockpit, write):
    assert (write(""), stored(cockpit)) == (None, {})


def test_a_tick_may_come_in_pieces_twice_and_out_of_order(cockpit, write):
    for text in (line("a", 1, at=START + 120), line("a", 1), line("b", 1), line("a", 2)):
        write(text)
    assert stored(cockpit) == {("alder", "n001"): 3}
    with cockpit.store.database.read() as connection:
        (node,) = collected.read_sent(connection, "alder", ["n001"], (0, (START + 60) * 1000))
    assert {name: sent.values.tolist() for name, sent in node.by_name.items()} == {"a": [[2]], "b": [[1]]}


def test_a_failed_commit_is_not_acknowledged_and_spoils_no_later_one(cockpit, write, monkeypatch):
    def full(*_, **__):
        raise StoreError("database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(collected_frames, "note_arrivals", full)
        answer = cockpit.ask("POST", "/api/write", line("a", 1).encode())
    assert (answer.status_code, answer.headers["Retry-After"], stored(cockpit)) == (503, "10", {})
    write(line("a", 1))
    assert stored(cockpit) == {("alder", "n001"): 1}


def test_a_busy_server_says_when_to_come_back(cockpit, write, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(admission, "MOST_REQUESTS", 0)
        answer = cockpit.ask("POST", "/api/write", line("a", 1).encode())
    assert (answer.status_code, answer.headers["Retry-After"], stored(cockpit)) == (429, "5", {})
    write(line("a", 1))


def test_a_clock_that_was_far_ahead_does_not_hide_fresh_values(cockpit, write):
    now = int(time.time())
    write(line("cpu_load", 1, now + 86400))
    write(line("cpu_load", 2, now))
    with cockpit.store.database.read() as connection:
        (status,), _ = read_statuses(connection, "cpu_load")
    assert (status.value, stored(cockpit)) == (2, {("alder", "n001"): 2})
    assert status.last_samples["collector"] < now + 3600


def test_gzip(cockpit, write, monkeypatch):
    packed = gzip.compress(usual_tick(START).encode())
    assert write(packed[:-9], expected=400) == "the gzip stream is damaged or cut short; nothing was stored"
    with monkeypatch.context() as patch:
        patch.setattr(intake, "MAX_TEXT_BYTES", 1000)
        assert (
            write(packed, expected=413) == "the body holds more than 1000 bytes of text; nothing was stored"
        )
    assert stored(cockpit) == {}
    write(packed)
    assert stored(cockpit) == {("alder", "n001"): 41}


@pytest.mark.parametrize(
    ("header", "status", "cause"),
    [
        ({"Content-Length": str((32 << 20) + 1)}, 413, "the body is larger than 33554432 bytes"),
        ({"Content-Encoding": "zstd"}, 415, "the body must be plain or gzipped"),
    ],
)
def test_some_bodies_are_refused_by_their_headers(cockpit, header, status, cause):
    headers = {"X-Auth-Token": site_jwt("api"), **header}
    answer = cockpit.client.post("/api/write", content=line("a", 1), headers=headers)
    assert (answer.status_code, answer.json()["error"]) == (status, f"{cause}; nothing was stored")


def test_past_its_limit_of_series_a_node_keeps_those_it_has(cockpit, write, monkeypatch):
    monkeypatch.setattr(collected_nodes, "MAX_SERIES_PER_NODE", 10)
    write(parts("ipc", "hwthread", [1] * 10))
    later = parts("ipc", "hwthread", [1] * 11, at=START + 120) + line("a", 1, host="n002")
    assert write(later, expected=400) == (
        "node n001 has sent over 10 series today, so new ones were refused; 11 samples were stored"
    )
    assert stored(cockpit) == {("alder", "n001"): 20, ("alder", "n002"): 1}


def test_who_may_write(cockpit, write):
    for token in (None, "unknown", site_jwt("user"), cockpit.token("scheduler"), cockpit.token("support")):
        write(line("a", 1), expected=401, token=token)
    assert stored(cockpit) == {}
    for host, token in enumerate((site_jwt("api"), site_jwt("api", "user"), cockpit.token("agent"))):
        write(line("a", 1, host=f"n{host}"), token=token)
    assert len(stored(cockpit)) == 3


@pytest.mark.parametrize(
    ("stray", "path", "cause"),
    [
        (line("a", 1, host="n003"), "", "node 'n003'"),
        (line("a", 1, cluster="birch"), "", "cluster 'birch'"),
        (line("a", 1, cluster=None), "?cluster=birch", "cluster 'birch'"),
    ],
)
def test_a_bound_token_writes_only_for_its_own_nodes(cockpit, write, stray, path, cause):
    token = cockpit.token("agent", cluster="alder", hosts="n[001-002]")
    error = write(ticks(usual_tick, 1) + stray, f"/api/write{path}", 403, token=token)
    assert (error, stored(cockpit)) == (f"this token cannot write for {cause}; nothing was stored", {})
    write(line("a", 1, host="n002", cluster=None), token=token)
    assert stored(cockpit) == {("alder", "n002"): 1}


def test_a_collector_cannot_report_jobs(cockpit, write):
    write(event("job", {"jobId": 1}, function="start_job"), token=cockpit.token("agent"))
    assert not cockpit.contents()["runs"]


def test_names_stay_text_on_the_pages_of_nodes(cockpit, write):
    write(line("<i>a</i>", 1, at="", host="<b>n", cluster="../up"))
    admin = cockpit.token("admin")
    assert "&lt;b&gt;n" in cockpit.ask("GET", "/nodes", token=admin).text
    page = cockpit.ask("GET", "/nodes/<b>n", token=admin).text
    assert r"\u003ci\u003ea" in page  # in the chart's JSON
    assert "<i>a" not in page
