"""A server whose samples lie on three shards, one of which fails."""

import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from jobgauge.model.retention import RetentionSettings
from jobgauge.server.background.housekeeping import ageing
from jobgauge.store.engines import postgresql
from jobgauge.store.samples.compaction import compact
from jobgauge.store.schema.sample_tables import chunks, collected_nodes, frames
from jobgauge.store.shards import placement
from jobgauge.store.shards.catalogue import shards_in
from tests.support.collector import line
from tests.support.jobs import START, make_job
from tests.support.postgresql import PASSWORD, shared_server
from tests.support.sample_rows import all_rows
from tests.support.sharded_site import sharded_site
from tests.support.shards import shared_shards
from tests.support.waiting import wait_for

pytestmark = pytest.mark.daemon

NODES = [f"node{number}" for number in range(1, 9)]


@pytest.fixture
def served(tmp_path):
    with sharded_site(tmp_path) as site:
        yield site


def compact_all(served):
    return compact(served.store.database, int(time.time() * 1000))


def test_a_shard_that_is_down_costs_only_its_own_nodes_and_loses_nothing(served):
    assert {served.send(node, 30).status_code for node in NODES} == {204}
    first, lost, third = served.nodes_by_shard()
    assert served.send(third[0], 45, job=200).status_code == 204
    served.store.runs.record(
        [
            make_job(job_id="200", node_names=(third[0],)),
            make_job(job_id="100", nodes=2, node_names=(first[0], lost[0])),
        ]
    )

    with shared_shards().down(2):
        with ThreadPoolExecutor(len(NODES)) as pool:
            answers = dict(zip(NODES, pool.map(lambda node: served.send(node, 60), NODES), strict=True))
        refused = {node: answer for node, answer in answers.items() if answer.status_code != 204}
        assert sorted(refused) == sorted(lost)
        assert {(one.status_code, "retry-after" in one.headers) for one in refused.values()} == {(503, True)}

        assert {row["job_id"] for row in served.get("/api/v1/jobs").json()["jobs"]} == {"100", "200"}
        assert served.get("/jobs").status_code == 200
        assert served.archives() == {"200": {third[0]: [45]}}
        assert served.get("/api/v1/jobs/200").json()["jobs"][0]["metrics"]["mem_used"]["max"] == 45
        for path in ("/api/v1/jobs/100", "/jobs/100"):
            answer = served.get(path)
            assert (answer.status_code, "shard 2, which is down" in answer.text) == (503, True)
        assert compact_all(served) == len(first + third)

        page, metrics = served.get("/admin").text, served.get("/metrics").text
        assert f"Shard 2 at postgresql://127.0.0.1:{shared_shards().servers[1].port}/" in page
        assert PASSWORD not in page
        for number, is_up in enumerate((1.0, 0.0, 1.0), 1):
            assert f'jobgauge_shard_up{{shard="{number}"}} {is_up}' in metrics

    # The job may be archived before the agent tries again.
    assert served.archives()["100"] == {first[0]: [30, 60], lost[0]: [30]}
    assert {served.send(node, 60).status_code for node in NODES} == {204}
    assert served.archives()["100"] == {first[0]: [30, 60], lost[0]: [30, 60]}
    compact_all(served)
    assert all_rows(served.store.database, frames) == []
    assert [served.stored(node) for node in NODES] == [[(30, 30), (60, 60)]] * len(NODES)
    assert "Shard 2 at" not in served.get("/admin").text


def test_retention_goes_on_elsewhere_and_spares_a_job_that_waits_for_the_shard(served):
    assert {served.send(node, 30).status_code for node in NODES} == {204}
    first, lost, _ = served.nodes_by_shard()
    assert compact_all(served) == len(NODES)
    assert served.send(lost[0], 60).status_code == 204  # it stays raw, and needs its layout
    served.store.runs.record([make_job(job_id="100", nodes=2, node_names=(first[0], lost[0]))])

    def age():
        in_a_year = int(time.time()) + 365 * 86400
        deque(ageing(served.store, served.site.limits, RetentionSettings(), in_a_year), 0)

    with shared_shards().down(2):
        assert served.archives() == {}
        age()
    assert sorted(node for node in NODES if served.stored(node)) == sorted([first[0], *lost])
    assert served.archives() == {"100": {first[0]: [30], lost[0]: [30, 60]}}
    compact_all(served)
    age()
    assert all_rows(served.store.database, chunks) == []


def test_the_grid_and_the_collectors_of_other_shards_go_on(served):
    now, hosts = int(time.time()), [f"host{number}" for number in range(1, 9)]

    def values():
        listed = served.get("/api/v1/nodes?metric=mem_used").json()["nodes"]
        return {node["name"]: node["value"] for node in listed}

    def write_to_all(value):
        lines = (line("mem_used", value, now + value - 9, host, unit="bytes") for host in hosts)
        return served.write("".join(lines))

    assert {served.send(node, now - START, job=None, mem_used=5).status_code for node in NODES} == {204}
    assert write_to_all(1).status_code == 200
    lost = served.nodes_by_shard()[1] + served.nodes_by_shard(collected_nodes)[1]
    expected = dict.fromkeys(NODES, 5) | dict.fromkeys(hosts, 2)
    with shared_shards().down(2):
        answer = write_to_all(2)
        assert (answer.status_code, "retry-after" in answer.headers) == (503, True)
        assert values() == expected | dict.fromkeys(lost)
    assert write_to_all(2).status_code == 200
    assert values() == expected


def test_a_shard_that_freezes_is_given_up_and_holds_up_no_other(served, monkeypatch):
    assert {served.send(node, 30).status_code for node in NODES} == {204}
    first, lost, _ = served.nodes_by_shard()
    monkeypatch.setattr(postgresql, "_SILENCE_S", 0.2)
    with shared_shards().frozen(2):
        answer = served.send(lost[0], 60)
        assert (answer.status_code, "shard 2, which is down" in answer.text) == (503, True)
        assert served.send(first[0], 60).status_code == 204
        assert served.send(lost[0], 60).status_code == 503
    placement._KNOWN.clear()  # as if its time alone were over
    assert served.send(lost[0], 60).status_code == 204
    assert served.stored(lost[0]) == [(30, 30), (60, 60)]


def test_a_commit_that_reaches_only_the_shard_leaves_a_readable_frame(served):
    holding_commits = """
        CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON frames INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION hold();
        SELECT pg_advisory_lock(1)
    """
    database = served.store.database
    shards = [psycopg.connect(**one.parameters, autocommit=True) for one in shards_in(database)]
    for shard in shards:
        shard.execute(holding_commits)
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(served.send, "node1", 30)
        waiting = "SELECT FROM pg_locks WHERE NOT granted"
        wait_for("the shard's commit", lambda: any(shard.execute(waiting).rowcount for shard in shards))
        committing = "datname = current_database() AND query = 'COMMIT' AND state = 'active'"
        ending = f"SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE {committing}"
        assert shared_server().sql(ending, database.url) == [(True,)]
        for shard in shards:
            shard.close()
        assert answer.result().status_code == 503
    assert wait_for("the frame", lambda: served.stored("node1")) == [(30, 30)]
    assert served.send("node1", 30).status_code == 204
    assert served.stored("node1") == [(30, 30)]
