"""Jobs of every source, in the current edition."""

from contextlib import closing
from pathlib import Path

import pytest

from jobgauge.model.catalogue import CATALOGUE
from jobgauge.series.block import JobSeries
from jobgauge.store.queries.every_run import ids_by_start, whole_runs
from jobgauge.store.store import Store
from tests.support.every_metric import MOUNTS, make_every_metric, make_reason
from tests.support.exported import cluster_in, loaded_as_upstream
from tests.support.jobs import START, make_job
from tests.support.series import make_block, make_topology

FIXTURES = Path(__file__).parents[1] / "fixtures"


def ids_in(folder):
    with closing(Store(folder)) as store:
        return sorted(whole.run.job.job_id for whole in whole_runs(store, ids_by_start(store)))


def test_an_agents_job_has_their_units_gaps_and_scopes(stored, export, out):
    blocks = (
        make_block("cpu_user", {0: [1, 1, 1], 2: [0.5, 0.5, 0.25]}, seconds=[10, 40, 70]),
        make_block("mem_used", [1e9, 3e9, 2e9, 2e9], seconds=[10, 40, 100, 130]),
        make_block("acc_power", {"GPU-a": [100, 100, 100]}, scope="accelerator", seconds=[10, 40, 70]),
        make_reason(["flops_any"], "no counters"),
    )
    job = make_job(whole_nodes=True, gpus=1, partition="main")
    stored(job, series=JobSeries(blocks, {"node1": make_topology(2, 2)}))
    result = export()
    assert (result.status, result.out) == (0, ["Exported 1 of 1 job to out"])
    assert result.told == [
        "job 100: required but not measured (no counters): flops_any",
        "job 100: required but not measured (no source reported it): cpu_load, mem_bw and net_bw",
    ]
    (written,) = loaded_as_upstream(out)
    assert written.data.keys() == written.meta["statistics"].keys() == {"cpu_user", "mem_used", "acc_power"}
    assert written.data["mem_used"]["node"] == {
        "unit": {"base": "B", "prefix": "G"},
        "timestep": 30,
        "series": [
            {"hostname": "node1", "statistics": {"avg": 2, "min": 1, "max": 3}, "data": [1, 3, None, 2, 2]}
        ],
    }
    assert written.data["cpu_user"].keys() == {"node", "core", "hwthread"}
    assert written.points("cpu_user", "hwthread", 1) == [50, 50, 25]
    assert written.points("cpu_user", "core") == written.points("cpu_user") == [75, 75, 62.5]
    assert written.meta | {"statistics": None, "subCluster": None} == {
        "jobId": 100,
        "user": "alice",
        "project": "physics",
        "cluster": "testbed",
        "partition": "main",
        "numNodes": 1,
        "numHwthreads": 8,
        "numAcc": 1,
        "requestedMemory": 32768,
        "shared": "none",
        "submitTime": START - 60,
        "startTime": START,
        "duration": 3600,
        "walltime": 7200,
        "jobState": "completed",
        "monitoringStatus": 3,
        "metaData": {"jobName": "solve"},
        "statistics": None,
        "subCluster": None,
        "resources": [{"hostname": "node1", "hwthreads": [0, 2], "accelerators": ["GPU-a"]}],
    }
    (sub,) = cluster_in(out, "testbed")["subClusters"]
    assert (sub["nodes"], sub["topology"]["core"], sub["threadsPerCore"]) == ("node1", [[0, 2], [1, 3]], 2)


def test_every_metric_of_the_agent_comes_back(stored, export, jobgauge, out, tmp_path):
    series = make_every_metric(samples=5)
    stored(make_job(gpus=2), series=series)
    assert export().status == 0
    (written,) = loaded_as_upstream(out)
    flat = {f"{name}:{mount}" if name.startswith("fs_") else name for name in CATALOGUE for mount in MOUNTS}
    assert written.data.keys() == flat | {"app.loss"}
    assert jobgauge("import", out, "--data", "again").status == 0
    with closing(Store(tmp_path / "again")) as store:
        (whole,) = whole_runs(store, ids_by_start(store))
    back = {block.key: block for block in whole.series.blocks}
    assert whole.series.topologies == series.topologies
    for block in series.blocks[:-1]:  # the last is the job's own, whose times are on no grid
        again = back[block.key]
        assert (again.ids, again.times_ms.tolist()) == (block.ids, block.times_ms.tolist())
        assert again.values.tolist() == block.values.tolist()


def test_a_shared_nodes_figure_has_its_usual_name_unless_the_job_has_its_own(stored, export, out):
    values = {"node.mem_used": 9e9, "node.threads": 900, "threads": 4}
    blocks = tuple(make_block(name, [value], seconds=[5]) for name, value in values.items())
    stored(make_job(), series=JobSeries(blocks))
    assert "mem_used" not in " ".join(export().told)
    (job,) = loaded_as_upstream(out)
    assert {name: job.points(name) for name in job.data} == {
        "mem_used": [9], "node.threads": [900], "threads": [4]
    }  # fmt: skip


def test_a_silent_node_does_not_lower_the_mean(stored, export, out):
    blocks = (make_block("mem_used", [2e9, 4e9]), make_block("mem_used", [1e9], node="node2"))
    stored(make_job(nodes=3, node_names=("node1", "node2", "node3")), series=JobSeries(blocks))
    export()
    (written,) = loaded_as_upstream(out)
    assert written.meta["statistics"]["mem_used"] | {"unit": 0} == {"unit": 0, "avg": 2, "min": 1, "max": 4}


def test_accounting_with_arrays_components_and_a_requeue(jobgauge, export, out, tmp_path):
    assert jobgauge("import", FIXTURES / "slurm/formats/sacct.json", "--data", "data").status == 0
    result = export()
    assert (result.status, result.out) == (0, ["Exported 10 of 12 jobs to out"])
    assert "job 10: left out, since it has no start time" in result.told
    assert "job 4_[1,3,5,7,9,20%2]: left out, since it has not ended" in result.told
    metas = [job.meta for job in loaded_as_upstream(out)]
    assert {(meta["monitoringStatus"], meta["subCluster"]) for meta in metas} == {(0, "unmeasured")}
    assert [meta["jobState"] for meta in metas if meta["jobId"] == 13] == ["preempted", "completed"]
    tasks = {meta["metaData"]["slurmJobId"]: meta["jobId"] for meta in metas if meta.get("arrayJobId") == 3}
    assert tasks == {"3_1": 9, "3_2": 3}
    assert jobgauge("import", out, "--data", "again").status == 0
    never_started = ("10", "4_[1,3,5,7,9,20%2]")
    assert ids_in(tmp_path / "again") == [id for id in ids_in(tmp_path / "data") if id not in never_started]


def test_tasks_without_raw_ids_get_numbers_that_slurm_cannot_give(stored, export, jobgauge, out, tmp_path):
    stored(make_job(job_id="7_1"), make_job(job_id="7_2"))
    assert (
        "2 jobs, such as 7_1: given a serial number as jobId, for lack of a number of its own"
        in export().told
    )
    metas = [job.meta for job in loaded_as_upstream(out)]
    assert [(meta["cluster"], meta["arrayJobId"], meta["jobId"] > 2**32) for meta in metas] == [
        ("testbed", 7, True)
    ] * 2
    jobgauge("import", out, "--data", "again")
    assert ids_in(tmp_path / "again") == ["7_1", "7_2"]


def test_a_saved_page_has_no_cluster(jobgauge, export, out):
    jobgauge("import", FIXTURES / "slurm/details-page.txt", "--data", "data")
    assert "job 58213: put into the cluster unknown, for lack of its own" in export().told
    (written,) = loaded_as_upstream(out)
    assert (written.meta["cluster"], written.meta["duration"], written.data) == ("unknown", 5400, {})


def test_a_recording_does_not_take_the_place_of_its_job(jobgauge, stored, export, out):
    jobgauge("import", FIXTURES / "run/job-3.0-1f8606c0", "--data", "data")
    export()
    (alone,) = loaded_as_upstream(out)
    assert alone.meta["jobId"] == 3
    assert sum(series["data"][-1] for series in alone.data["cpu_time"]["node"]["series"]) == pytest.approx(
        2.148 + 2.170 + 2.279 + 2.308, abs=0.1
    )
    stored(make_job(job_id="3", start_time=alone.meta["startTime"]))
    export()
    job, command = loaded_as_upstream(out)
    assert (job.meta["jobId"], job.meta["metaData"]["jobName"], job.data) == (3, "solve", {})
    assert (command.meta["metaData"]["slurmJobId"], command.data) == ("3", alone.data)


def test_a_command_outside_slurm(tmp_path, export, out):
    job = make_job(job_id="?", cluster=None, account=None)
    with closing(Store(tmp_path / "data")) as store:
        store.add_recording(job, JobSeries((make_block("mem_used", [1e9]),)))
    assert export().out == ["Exported 1 of 1 job to out"]
    (written,) = loaded_as_upstream(out)
    assert (written.meta["cluster"], written.meta["jobId"], written.meta["project"]) == (
        "unknown",
        5000000001,
        "",
    )


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        ({"state": "RUNNING"}, "it has not ended"),
        ({"state": "UNKNOWN"}, "the state is unknown"),
        ({"user": None}, "the user is unknown"),
        ({"node_names": (), "node_list": None}, "the nodes are unknown"),
        ({"nodes": 2}, "the nodes are unknown"),
    ],
)
def test_what_clustercockpit_would_refuse_is_left_out(stored, export, out, facts, reason):
    stored(make_job(**facts))
    assert export() == (0, ["Exported 0 of 1 job to out"], [f"job 100: left out, since {reason}"])
    assert loaded_as_upstream(out) == []
