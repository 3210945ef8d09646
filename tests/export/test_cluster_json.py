"""cluster.json: the site's own where one was imported, and else one that covers the jobs."""

import json

from jobgauge.series.block import JobSeries
from tests.support.archives import CLUSTER, MadeJob, cluster_json, write_archive
from tests.support.exported import cluster_in, jobs_in, loaded_as_upstream
from tests.support.jobs import START, make_job
from tests.support.series import make_block, make_topology


def on_node(number, node, **facts):
    return make_job(
        job_id=str(number), start_time=START + number, node_names=(node,), node_list=node, **facts
    )


def measured(node, cores, *blocks):
    return JobSeries(blocks or (make_block("mem_used", [1e9], node=node),), {node: make_topology(cores)})


def node_lists(out, name="testbed"):
    return [(sub["name"].partition("-")[0], sub["nodes"]) for sub in cluster_in(out, name)["subClusters"]]


def test_nodes_are_grouped_by_their_hardware(stored, export, out):
    stored(on_node(1, "a1"), on_node(2, "dark"), on_node(9, "a2"))
    for number, (node, cores) in enumerate([("a1", 2), ("a2", 2), ("b1", 4), ("b2.example.org", 4)], 3):
        stored(on_node(number, node), series=measured(node, cores))
    assert "job 6: left out of `nodes` in cluster.json, for the name's form: b2.example.org" in export().told
    assert node_lists(out) == [("1x2x1", "a1,a2"), ("1x4x1", "b1"), ("unmeasured", "dark")]
    assert [job.meta["subCluster"][:5] for job in loaded_as_upstream(out)] == [
        "unmea", "unmea", "1x2x1", "1x2x1", "1x4x1", "1x4x1", "1x2x1"
    ]  # fmt: skip


def test_later_jobs_keep_to_the_sites_subclusters_names_and_units(jobgauge, stored, export, out, tmp_path):
    site = cluster_json(
        mem_used={"unit": {"base": "B", "prefix": "M"}, "alert": 900},
        ib_recv={"unit": {"base": "B/s", "prefix": "K"}},
        cpu_used={"peak": 1},
    )
    write_archive(tmp_path / "archive", [], site)
    jobgauge("import", "archive", "--data", "data")
    values = {"mem_used": 2e9, "ic_read_bw": 5000, "cpu_used": 0.25, "threads": 3}
    blocks = [make_block(name, [value], node="n001", seconds=[5]) for name, value in values.items()]
    stored(on_node(1, "n001", cluster=CLUSTER), series=measured("n001", 16, *blocks))
    stored(on_node(2, "n002", cluster=CLUSTER), series=measured("n002", 8))
    export()
    same, replaced = loaded_as_upstream(out)
    assert {name: same.points(name) for name in same.data} == {
        "mem_used": [2000], "ib_recv": [5], "cpu_used": [0.25], "threads": [3]
    }  # fmt: skip
    assert (same.meta["subCluster"], replaced.meta["subCluster"][:5]) == ("main", "1x8x1")
    assert node_lists(out, CLUSTER) == [("main", "n[001-200]"), ("1x8x1", "n002")]
    alerts = {metric["name"]: metric["alert"] for metric in cluster_in(out, CLUSTER)["metricConfig"]}
    assert alerts == {"cpu_user": 0, "mem_used": 900, "ib_recv": 0, "cpu_used": 0, "threads": 0}

    export("--schema", "2024", to="old")
    assert jobs_in(tmp_path / "old")[0].points("mem_used") == [2]
    (memory,) = [
        one for one in cluster_in(tmp_path / "old", CLUSTER)["metricConfig"] if one["name"] == "mem_used"
    ]
    assert (memory["unit"]["prefix"], memory["alert"]) == ("G", 0)


def test_a_file_of_version_0_is_brought_up_to_date(jobgauge, export, out, tmp_path):
    site = cluster_json(flops_any={"unit": "GF/s", "aggregation": None, "peak": 700})
    site["subClusters"][0] |= {"nodes": None, "flopRateSimd": 704}
    write_archive(tmp_path / "archive", [MadeJob(meta={"subCluster": None})], site)
    jobgauge("import", "archive", "--data", "data")
    export()
    assert loaded_as_upstream(out)[0].meta["subCluster"] == "main"
    written = cluster_in(out, CLUSTER)
    (sub,), flops = written["subClusters"], written["metricConfig"][1]
    giga = {"base": "F/s", "prefix": "G"}
    assert (flops["unit"], flops["aggregation"], flops["peak"]) == (giga, "sum", 700)
    assert (sub["nodes"], sub["flopRateSimd"]) == ("*", {"unit": giga, "value": 704})
    assert sub["flopRateScalar"] == {"unit": giga}


def test_an_idle_job_does_not_turn_per_cent_into_fractions(stored, export, out):
    stored(make_job(), series=JobSeries((make_block("cpu_used", {0: [0.005]}),)))
    export()
    assert cluster_in(out, "testbed")["metricConfig"][0]["peak"] == 100


def test_what_the_site_filled_in_outlasts_the_next_export(stored, export, out):
    stored(on_node(1, "a1"), series=measured("a1", 2))
    export()
    edited = cluster_in(out, "testbed")
    edited["metricConfig"][0]["alert"], edited["subClusters"][0]["processorType"] = 7, "Example"
    (out / "testbed/cluster.json").write_text(json.dumps(edited))
    stored(on_node(2, "a2"), series=measured("a2", 2, make_block("threads", [1], node="a2")))
    export()
    written = cluster_in(out, "testbed")
    assert [(one["name"], one["alert"]) for one in written["metricConfig"]] == [
        ("mem_used", 7),
        ("threads", 0),
    ]
    assert [(sub["processorType"], sub["nodes"]) for sub in written["subClusters"]] == [("Example", "a1,a2")]

    (out / "testbed/cluster.json").write_text('{"name": "testbed",}')
    status, _, (line,) = export()
    assert (status, "testbed/cluster.json: JSON is malformed" in line) == (2, True)
    assert (out / "testbed/cluster.json").read_text() == '{"name": "testbed",}'
