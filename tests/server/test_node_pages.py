import json
import re
import time

import pytest

from jobgauge.model.batch import Batch
from jobgauge.model.frames import Sample, SeriesKey
from jobgauge.render.pages.node_view import Scale, bar_of, job_marks
from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.server.pages import nodes as node_pages
from jobgauge.store.jobs.node_states import NodeState, put_node_states
from tests.support.cockpit_site import cockpit_site
from tests.support.collector import line, usual_tick
from tests.support.jobs import GIB, make_job

HOUR = 3600
MARKUP = '"><b>x'


class Nodes:
    def __init__(self, opened):
        self.opened, self.store, self.now = opened, opened.store, int(time.time())
        self._token = opened.token("support")

    def get(self, path):
        return self.opened.ask("GET", path, token=self._token)

    def api(self, path=""):
        return self.get(f"/api/v1/nodes{path}").raise_for_status().json()

    def column(self, key, query=""):
        return {node["name"]: node[key] for node in self.api(query)["nodes"]}

    def sample(self, node, busy, age_s=0, cluster=None, cause=None, remedy=None):
        values = {SeriesKey("cpu_used", "hwthread", "0"): busy}
        if cause:
            values[SeriesKey("not_measured", "node", "acc_power", cause)] = 1
        if remedy:
            values[SeriesKey("remedy", "node", cause, remedy)] = 1
        layout, frame = Sample((self.now - age_s) * 1000, values).pack()
        assert self.store.add_samples([Batch(node, (frame,), cluster, (layout,))]) == [None]

    def collect(self, text):
        self.opened.ask("POST", "/api/write", text.encode()).raise_for_status()

    def schedule(self, node, state, cluster="testbed"):
        with self.store.database.write() as connection:
            put_node_states(connection, [NodeState(cluster, node, self.now, state, 4, GIB, 0, 1)])

    def run(self, job_id, age_s, **facts):
        self.store.runs.record([make_job(job_id=job_id, start_time=self.now - age_s, **facts)])
        summarise_stale_runs(self.opened.site)


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    with cockpit_site(tmp_path_factory.mktemp("nodes")) as site:
        yield site


@pytest.fixture
def nodes(opened):
    opened.clear()
    return Nodes(opened)


def test_an_empty_grid_says_how_to_fill_it(nodes):
    assert "<code>jobgauge agent</code>" in nodes.get("/nodes").text
    assert "No node matches" in nodes.get("/nodes?q=x").text


def test_each_node_has_its_health_and_only_a_fresh_value(nodes):
    nodes.sample("n10", 0.5)
    nodes.sample("n9", 0.9, age_s=400)
    nodes.sample("n2", 0, cause="NVML does not answer", remedy="See whether nvidia-smi works.")
    nodes.schedule("n11", "down")
    found = [(node["name"], node["health"], node["value"]) for node in nodes.api()["nodes"]]
    assert found == [
        ("n2", "failing", 0),
        ("n9", "silent", None),
        ("n10", "ok", 0.5),
        ("n11", "unmeasured", None),
    ]
    assert nodes.column("health", "?health=silent") == {"n9": "silent"}
    page = nodes.get("/nodes").text
    in_order = ("Silent for over 5 min", "NVML does not answer", "nvidia-smi works", 'class="node-grid')
    assert sorted(in_order, key=page.index) == list(in_order)
    assert "See whether nvidia-smi works." in nodes.get("/nodes/n2").text
    assert "silent since" in nodes.get("/nodes/n9").text
    assert "never sent a sample" in nodes.get("/nodes/n11").text


def test_a_late_frame_changes_nothing_and_a_mended_source_is_forgotten(nodes):
    nodes.sample("n1", 0.1, age_s=60, cause="it hangs")
    nodes.sample("n1", 0.2, age_s=10)
    nodes.sample("n1", 0.3, age_s=30, cause="it hangs")
    assert (nodes.column("value"), nodes.api()["failing_sources"]) == ({"n1": 0.2}, [])


def test_a_clock_that_was_ahead_does_not_keep_later_figures_out(nodes):
    nodes.sample("n1", 0.1, age_s=-HOUR)
    nodes.sample("n1", 0.2, age_s=-60)
    assert nodes.column("value") == {"n1": 0.2}


def test_one_node_is_one_entry_whichever_source_omits_its_cluster_or_domain(nodes):
    nodes.sample("n1", 0.5)
    nodes.schedule("n1.example.org", "mixed")
    nodes.sample("n2", 0.1, cluster="a")
    nodes.sample("n2", 0.2, cluster="b")
    found = [(one["cluster"], one["name"], one["value"]) for one in nodes.api()["nodes"]]
    assert found == [("a", "n2", 0.1), ("b", "n2", 0.2), ("testbed", "n1", 0.5)]
    assert nodes.api("/n1.example.org")["node"]["scheduler"]["state"] == "mixed"
    assert [nodes.api(f"/n2?cluster={name}")["metrics"]["cpu_used"]["avg"] for name in "ab"] == [0.1, 0.2]


def test_collectors_nodes_have_their_own_latest_values_in_our_units(nodes):
    for host, busy in (("c1", 10), ("c2", 50), ("c3", 90)):
        nodes.collect(
            usual_tick(nodes.now - 70, host, (0,) * 4) + usual_tick(nodes.now - 10, host, (busy,) * 4)
        )
    nodes.collect(line("load_one", 7, nodes.now - 5, "c2"))  # the first part of its next tick
    nodes.collect(usual_tick(nodes.now - HOUR, "c4"))
    assert nodes.column("value", "?metric=cpu_user") == {"c1": 0.1, "c2": 0.5, "c3": 0.9, "c4": None}
    assert nodes.column("value", "?metric=cpu_load") == {"c1": 0.4, "c2": 7, "c3": 3.6, "c4": None}
    assert nodes.column("silent")["c4"] == ["collector"]
    assert any(nodes.column("value").values())  # without cpu_used, another metric is the usual one
    assert {"mem_used", "ib_recv"} <= set(nodes.api()["metrics"])
    for metric in nodes.api()["metrics"]:
        charted = nodes.api("/c3?since=30s")["metrics"][metric]["avg"]
        assert nodes.column("value", f"?metric={metric}")["c3"] == pytest.approx(charted, rel=1e-4), metric


def test_pages_of_the_api_miss_no_node_and_count_all(nodes):
    for number in range(5):
        nodes.sample(f"n{number}", 1)
    first, rest = nodes.api("?limit=3"), nodes.api("?limit=3&offset=3")
    assert [one["name"] for one in first["nodes"] + rest["nodes"]] == [f"n{number}" for number in range(5)]
    assert (first["next_offset"], rest["next_offset"], rest["counts"]) == (3, None, {"ok": 5})


def test_a_dense_grid_tells_each_level_by_a_sign(nodes, monkeypatch):
    monkeypatch.setattr(node_pages, "MOST_NAMED_TILES", 2)
    for number, busy in enumerate((0, 0.2, 0.6, 1, float("nan"))):
        nodes.sample(f"n{number}", busy)
    assert re.findall(r'aria-label="n\d: ([^",]*)[^"]*">(.)</a>', nodes.get("/nodes").text) == [
        *(("0 %", "1"), ("20 %", "2"), ("60 %", "4"), ("100 %", "5"), ("not measured", "?"))
    ]


def test_a_scale_covers_negative_and_equal_values():
    assert [Scale.of([-10, 40], "").level_of(value) for value in (-10, 0, 40)] == [1, 2, 5]
    assert Scale.of([0, 0], "W").level_of(0) == 1


def test_a_node_has_the_samples_and_the_jobs_of_the_span(nodes):
    nodes.sample("node1", 0.25, age_s=20 * HOUR)
    nodes.sample("node1", 0.75)
    nodes.run("1", 21 * HOUR, elapsed_s=2 * HOUR)
    nodes.run("2", 30 * HOUR, state="RUNNING", node_names=("node1.example.org",))
    nodes.run("3", 2 * HOUR)
    nodes.run("4", 2 * HOUR, node_names=("node10",))

    def seen(query):
        jobs = [job["job_id"] for job in nodes.api(f"/node1/jobs{query}")["jobs"]]
        return nodes.api(f"/node1{query}")["metrics"]["cpu_used"]["max"], jobs

    assert (seen(""), seen("?since=1d&until=12h")) == ((0.75, ["3", "2"]), (0.25, ["1", "2"]))
    assert nodes.api("/node1/jobs?limit=1")["next_offset"] == 1
    page = nodes.get("/nodes/node1").text
    marks = json.loads(re.search(r'"application/json">(.*?)</script>', page)[1])["steps"]
    assert [mark["label"] for mark in marks] == ["job 2", "2 jobs", "job 2"]
    assert "No sample in this span" in nodes.get("/nodes/node1?since=3h&until=2h").text
    assert "/jobs/4?run=" in nodes.get("/nodes/node10").text  # known only from its job


def test_jobs_are_placed_on_the_time_axis():
    assert [bar_of(*run, 100, 200) for run in ((0, 150), (175, None), (200, 200))] == [
        (0, 50),
        (75, 25),
        (99.4, 0.6),
    ]
    marks = job_marks([("1", 0, 10), ("2", 10, 20), ("3", 30, 30)])
    assert [tuple(mark.values()) for mark in marks] == [
        (0, 10, "job 1"),
        (10, 20, "job 2"),
        (30, 31, "job 3"),
    ]


@pytest.mark.parametrize("root", ["", "/api/v1"])
@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/nodes/n1?since=8d", 400, "at most 7 days"),
        ("/nodes/n1?since=1h&until=2h", 400, "must end after"),
        ("/nodes/n1?since=soon", 400, "is not a time"),
        ("/nodes/n2", 404, "has sent no sample"),
        ("/nodes?health=bad", 400, "ealth"),
    ],
)
def test_a_wrong_request_is_answered_with_its_cause(nodes, root, path, status, cause):
    nodes.sample("n1", 1)
    answer = nodes.get(root + path)
    assert (answer.status_code, cause in answer.text) == (status, True)


def test_markup_stays_text(nodes):
    nodes.sample(MARKUP, 1, cluster=MARKUP, cause=MARKUP, remedy=MARKUP)
    nodes.run("1", HOUR, name=MARKUP, user=MARKUP, cluster=MARKUP, node_names=(MARKUP,))
    for path in (f"/nodes?metric={MARKUP}&q={MARKUP}&cluster={MARKUP}", f"/nodes/{MARKUP}?x={MARKUP}"):
        page = nodes.get(path).text
        assert (page.count("&lt;b&gt;x") > 4, "<b>" in page) == (True, False)
