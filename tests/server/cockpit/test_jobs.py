"""Reading, tagging, editing and deleting jobs."""

import json

import pytest

from jobgauge.model.run import Run
from jobgauge.series.block import JobSeries
from jobgauge.server.background.summarise import summarise_stale_runs, summary_of
from jobgauge.store.derived.archive import write_archive
from jobgauge.store.jobs.cluster_configs import put_cluster_config
from jobgauge.store.jobs.runs import insert_run
from tests.support.jobs import START, make_job
from tests.support.series import make_block, make_topology

CLUSTER = {
    "name": "testbed",
    "metricConfig": [
        {"name": "mem_used", "unit": {"base": "B", "prefix": "M"}, "peak": 9, "footprint": "max"},
        {"name": "ib_recv", "unit": {"base": "B/s", "prefix": "K"}, "footprint": "avg"},
        {"name": "flops_any", "unit": {"base": "F/s", "prefix": "G"}, "footprint": "avg"},
        {
            "name": "rapl_power",
            "unit": {"base": "W"},
            "energy": "power",
            "subClusters": [{"name": "old", "remove": True}],
        },
    ],
    "subClusters": [{"name": "old", "nodes": "old[01-09]"}, {"name": "new", "nodes": "node[1-2]"}],
}


def configure(cockpit):
    with cockpit.store.database.write() as connection:
        put_cluster_config(connection, "testbed", json.dumps(CLUSTER))


@pytest.fixture
def measured(cockpit):
    """The id of a job of 120 s on two cores with two threads each, and a GPU, on a shared node."""
    blocks = (
        make_block("cpu_used", {0: [1] * 4, 1: [0.5] * 4, 2: [0] * 4, 3: [0] * 4}),
        make_block("node.mem_used", [1e9, 2e9, 2e9, 3e9]),
        make_block("ic_read_bw", [5000] * 4),
        make_block("cpu_power", {0: [900] * 4}, scope="socket"),
        make_block("acc_utilization", {"0": [0.25] * 4}, scope="accelerator"),
    )
    with cockpit.store.database.write() as connection:
        run_id = insert_run(connection, Run.first_seen(make_job(elapsed_s=120, cpus=4, gpus=1)))
        write_archive(connection, run_id, JobSeries(blocks, {"node1": make_topology(2, 2)}))
    summarise_stale_runs(cockpit.site)
    return cockpit.id_of(100)


def values_of(entries):
    return {
        (one["name"], one["scope"]): [series["statistics"]["avg"] for series in one["metric"]["series"]]
        for one in entries
    }


def test_the_list_is_newest_first_and_takes_each_filter(cockpit):
    cockpit.store.runs.record(
        [
            make_job(job_id="1", start_time=START + 1),
            make_job(job_id="2", start_time=START + 2, state="COMPLETING", cluster="other"),
            make_job(job_id="3", start_time=START + 3, state="REQUEUED", account="chemistry"),
            make_job(job_id="4", start_time=START + 4, state="FAILED"),
            make_job(job_id="5", start_time=None, state="PENDING"),
        ]
    )
    expected = {
        "": [4, 3, 2, 1],
        "state=running": [2],
        "state=preempted&state=completed": [3, 1],
        "cluster=other": [2],
        "project=chemistry": [3],
        f"start-time={START + 2}-{START + 3}": [3, 2],
        "items-per-page=3&page=2": [1],
        f"items-per-page={10**17}&page={10**17}": [],
    }
    listed = {query: cockpit.get(f"/api/jobs/?{query}") for query in expected}
    assert {query: [job["jobId"] for job in page["jobs"]] for query, page in listed.items()} == expected
    assert [job["jobState"] for job in listed[""]["jobs"]] == ["failed", "preempted", "running", "completed"]
    assert (listed[""]["items"], listed[""]["page"]) == (25, 1)


def test_used_nodes_are_those_of_running_jobs_that_started_before(cockpit):
    for job_id, hosts in ((1, ("b", "a")), (2, ("a", "c")), (3, ("d",)), (4, ("e",))):
        cockpit.adapter.start(job_id, START + job_id, hosts=hosts)
    cockpit.adapter.stop(3)
    assert cockpit.get(f"/api/jobs/used_nodes?ts={START + 4}") == {"usedNodes": {"testbed": ["a", "b", "c"]}}


def test_a_job_on_one_node_comes_by_core_or_the_next_coarser_scope(cockpit, measured):
    assert cockpit.get(f"/api/jobs/{measured}")["Data"] is None
    data = cockpit.get(f"/api/jobs/{measured}?all-metrics=true")["Data"]
    assert {name: list(scopes) for name, scopes in data.items()} == {
        "cpu_used": ["core"],
        "mem_used": ["node"],
        "ic_read_bw": ["node"],
        "cpu_power": ["socket"],
        "acc_utilization": ["accelerator"],
    }
    chosen = cockpit.ask("POST", f"/api/jobs/{measured}", ["cpu_used", "nv_util", "absent"]).json()["Data"]
    assert values_of(chosen) == {("cpu_used", "core"): [50, 25], ("nv_util", "accelerator"): [25]}


def test_metrics_at_the_scopes_that_are_asked_for(cockpit, measured):
    def ask(query):
        return values_of(cockpit.get(f"/api/jobs/metrics/{measured}?{query}")["data"]["jobMetrics"])

    assert ask("metric=cpu_used&metric=mem_used&scope=node&scope=hwthread") == {
        ("cpu_used", "node"): [37.5],
        ("cpu_used", "hwthread"): [100, 50, 0, 0],
        ("mem_used", "node"): [2],
    }
    assert {scope for _, scope in ask("")} == {"node"}
    assert cockpit.get("/api/jobs/metrics/1")["error"]["message"].startswith("there is no job")


def test_an_imported_cluster_json_gives_names_units_footprint_and_energy(cockpit, measured):
    job = cockpit.get(f"/api/jobs/{measured}")["Meta"]
    assert job["statistics"]["mem_used"] == {
        "unit": {"base": "B", "prefix": "G"},
        "avg": 2,
        "min": 1,
        "max": 3,
    }
    assert (job["footprint"], "energy" in job) == (None, False)
    configure(cockpit)
    whole = cockpit.get(f"/api/jobs/{measured}?all-metrics=true")
    job, received = whole["Meta"], whole["Data"]["ib_recv"]["node"]
    assert job["footprint"] == {"mem_used_max": 3000, "ib_recv_avg": 5}  # flops_any is unknown, not 0
    assert (job["energy"], job["energyFootprint"]) == (0.03, {"rapl_power": 0.03})  # 900 W for 120 s
    assert (received["unit"]["prefix"], received["series"][0]["statistics"]["max"]) == ("K", 5)


def test_clusters_and_the_subcluster_of_a_started_job(cockpit):
    configure(cockpit)
    cockpit.adapter.start(1, hosts=("old03", "node1"))
    cockpit.adapter.start(2, cluster="bare")
    assert [job["subCluster"] for job in cockpit.adapter.running()] == ["", "old"]
    bare, testbed = cockpit.get("/api/clusters/")["clusters"]
    assert bare == {"name": "bare", "metricConfig": [], "subClusters": []}
    assert [(one["name"], one["unit"]) for one in testbed["metricConfig"]] == [
        (one["name"], one["unit"]) for one in CLUSTER["metricConfig"]
    ]
    assert [(sub["footprint"], sub["energyFootprint"]) for sub in testbed["subClusters"]] == [
        (["mem_used", "ib_recv", "flops_any"], []),
        (["mem_used", "ib_recv", "flops_any"], ["rapl_power"]),
    ]
    assert cockpit.get("/api/clusters/?cluster=bare") == {"clusters": [bare]}


def test_tags_and_the_note_show_on_the_page_as_text_until_they_are_removed(cockpit):
    for job_id in (1, 2):
        cockpit.adapter.start(job_id)
    first, second = cockpit.id_of(1), cockpit.id_of(2)
    tags = [{"type": "app", "name": "<b>vasp"}, {"type": "watch", "name": "suspicious", "scope": "admin"}]
    for known in (first, first, second):
        assert len(cockpit.ask("POST", f"/api/jobs/tag_job/{known}", tags).json()["tags"]) == 2
    cockpit.ask("PATCH", f"/api/jobs/edit_meta/{first}", {"key": "message", "value": "old"})
    edit = {"jobId": 1, "cluster": "testbed", "payload": {"key": "message", "value": "<i>Call us"}}
    metadata = cockpit.ask("PATCH", "/api/jobs/edit_meta/", edit).json()["metaData"]
    assert (metadata["message"], metadata["slurmInfo"]) == ("<i>Call us", "JobId=1 JobName=solve")

    page = cockpit.ask("GET", "/jobs/1", token=cockpit.token("user", "alice")).text
    assert [text in page for text in ("&lt;b&gt;vasp", "&lt;i&gt;Call us", "suspicious")] == [
        True,
        True,
        False,
    ]

    left = cockpit.ask("DELETE", f"/api/jobs/tag_job/{first}", tags[:1]).json()["tags"]
    assert left == tags[1:]
    deleted = cockpit.ask("DELETE", "/api/tags/", [tags[1], {"type": "no", "name": "such"}])
    assert deleted.text == "Deleted 1 of 2 tags\n"
    assert [len(job.get("tags", ())) for job in cockpit.get("/api/jobs/")["jobs"]] == [1, 0]


def test_a_job_takes_a_thousand_tags(cockpit):
    cockpit.adapter.start()
    path = f"/api/jobs/tag_job/{cockpit.id_of(300)}"
    batches = ([{"type": str(batch), "name": str(n)} for n in range(100)] for batch in range(11))
    assert [cockpit.ask("POST", path, tags).status_code for tags in batches] == [200] * 10 + [400]


def test_a_deleted_job_takes_its_series_along(cockpit, measured):
    assert cockpit.contents()["archived_blocks"]
    assert cockpit.ask("DELETE", f"/api/jobs/delete_job/{measured}").status_code == 200
    assert not any(cockpit.contents()[table] for table in ("runs", "archived_blocks", "summaries"))


@pytest.mark.parametrize("others", [0, 1])
def test_a_job_that_is_deleted_while_it_is_summarised_holds_up_no_other(cockpit, others):
    cockpit.store.runs.record(make_job(job_id=str(100 + n)) for n in range(1 + others))
    stale, none = cockpit.store.stale_runs(9), JobSeries()
    made = [(run, summary_of(run.job, none, cockpit.site.limits), none) for run in stale]
    cockpit.ask("DELETE", "/api/jobs/delete_job/", {"jobId": 100})
    cockpit.store.save_summaries(made)
    assert len(cockpit.contents()["summaries"]) == others


@pytest.mark.parametrize(("omit", "tagged"), [("none", set()), ("user", {2}), ("all", {1, 2})])
def test_deleting_old_jobs_spares_later_running_and_tagged_ones(cockpit, omit, tagged):
    cockpit.store.runs.record([make_job(job_id=str(job_id)) for job_id in range(1000, 1250)])
    for job_id, kind in ((1, "app"), (2, "keep")):
        cockpit.adapter.start(job_id, tags=[{"type": kind, "name": "x"}])
        cockpit.adapter.stop(job_id)
    cockpit.adapter.start(3)
    cockpit.store.runs.record([make_job(job_id="4", start_time=START + 1)])
    answer = cockpit.ask("DELETE", f"/api/jobs/delete_job_before/{START + 1}?omit-tagged={omit}")
    assert answer.json() == {"msg": f"Deleted {252 - len(tagged)} jobs"}
    assert {job["jobId"] for job in cockpit.get("/api/jobs/")["jobs"]} == {3, 4, *tagged}


def test_a_nodes_document_comes_back_as_it_was_last_stored(cockpit):
    for body in (b'{"fan": 1}', b'{"fan": 2.50}'):
        assert cockpit.ask("PUT", "/api/machine_state/testbed/node1", body).status_code == 201
    assert cockpit.ask("GET", "/api/machine_state/testbed/node1").content == b'{"fan": 2.50}'


def test_a_nodes_states_reduce_to_the_first_that_counts(cockpit):
    reports = {"a": ["IDLE", "RESERVED"], "b": ["idle", "DOWN"], "c": ["FUTURE"], "d": None}
    for states in (dict.fromkeys(reports, ("allocated",)), reports):
        nodes = [{"hostname": host, "states": given, "memoryAllocated": 2} for host, given in states.items()]
        assert cockpit.adapter.post("/nodestate/", {"cluster": "testbed", "nodes": nodes}).status_code == 200
    stored = {row.node: (row.state, row.memory_allocated_bytes) for row in cockpit.contents()["node_states"]}
    states = {"a": "reserved", "b": "down", "c": "unknown", "d": "unknown"}
    assert stored == {host: (state, 2 << 20) for host, state in states.items()}
