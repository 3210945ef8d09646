"""From a collector's lines and an adapter's reports to a job's report."""

import pytest
from fastapi.testclient import TestClient

from jobgauge.analysis.limits import Limits
from jobgauge.cli.common import parallel
from jobgauge.cli.main import main
from jobgauge.clustercockpit.settings import CollectorSettings
from jobgauge.model.batch import Batch
from jobgauge.model.frames import Sample, SeriesKey
from jobgauge.model.job import Placement
from jobgauge.server.app import create_app
from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.server.site import Site
from jobgauge.store.access import Identity
from jobgauge.store.samples.compaction import compact
from tests.support.adapter import site_jwt
from tests.support.archives import GPUS, MadeJob, cluster_json
from tests.support.collector import line, parts, ticks, usual_tick
from tests.support.jobs import GIB, MIB, START, make_job
from tests.support.jobs_listed import stored_row

END = START + 1800


@pytest.fixture
def run(cockpit):
    """A job of half an hour on n001, which has 16 hardware threads unless a test says otherwise."""

    def report(hwthreads=range(16), gpus=(), shared="multi_user", cpus=None, job_id=300):
        resources = [{"hostname": "n001", "hwthreads": list(hwthreads), "accelerators": list(gpus)}]
        counts = {"numHwthreads": cpus or len(hwthreads), "numAcc": len(gpus)}
        started = cockpit.adapter.start(job_id, cluster="alder", resources=resources, shared=shared, **counts)
        assert (started, cockpit.adapter.stop(job_id, END, cluster="alder")) == (201, 200)
        return report_on(cockpit, job_id)

    return report


def report_on(cockpit, job_id=300):
    return cockpit.get(f"/api/v1/jobs/{job_id}", token=cockpit.token("admin"))["jobs"][0]


def means(report):
    return {name: pytest.approx(metric["avg"], rel=1e-5) for name, metric in report["metrics"].items()}


def findings(report):
    return {finding["id"] for finding in report["findings"]} - {"time-overrequest"}


def threads_of(cockpit, metric="cpu_user"):
    (found,) = cockpit.store.runs.find(Identity("admin"), "300")
    return [int(name) for name in cockpit.store.series_of(found).of(metric)[0].ids]


def test_a_job_with_its_own_node_gets_all_of_it_in_base_units(write, run):
    write(ticks(usual_tick))
    report = run(shared="none")
    assert {name: means(report)[name] for name in ("cpu_user", "cpu_load", "mem_used", "ic_read_bw")} == {
        "cpu_user": 0.99,
        "cpu_load": 15.84,
        "mem_used": 8 * GIB,
        "ic_read_bw": 2 * 1.5e8,
    }
    assert (report["usage"]["cpu_efficiency"], report["usage"]["memory_peak_bytes"]) == (0.99, 8 * GIB)
    assert report["usage"]["sources"] == {"cpu_seconds": "collector", "memory_peak_bytes": "collector"}
    assert findings(report) == set()


@pytest.mark.parametrize(
    ("lines", "configured", "metric", "expected"),
    [
        (lambda at: line("mem_used", 12, at), None, "mem_used", 12e9),
        (lambda at: line("mem_used", 2**23, at), None, "mem_used", 8 * GIB),
        (lambda at: line("mem_used", 12, at), "MB", "mem_used", 12e6),
        (lambda at: line("mem_used", 12, at, unit="TB"), "MB", "mem_used", 12e12),
        (lambda at: parts("flops_any", "hwthread", [1, 2], at=at), None, "flops_any", 3e9),
        (lambda at: parts("flops_any", "hwthread", [1, 2], at=at), "MF/s", "flops_any", 3e6),
        (lambda at: parts("flops_any", "hwthread", [1], at=at, unit="MFLOP/s"), None, "flops_any", 1e6),
        (lambda at: parts("mem_bw", "socket", [1], at=at, unit="MBytes/sec"), None, "mem_bw", 1e6),
        (lambda at: parts("cpufreq", "hwthread", [2e6, 3e6], at=at), None, "clock", 2.5e9),
        (lambda at: parts("nv_fb_mem_used", "accelerator", [512], at=at), None, "acc_mem_used", 512 * MIB),
        (lambda at: parts("acc_mem_used", "accelerator", [8192], at=at), "GB", "acc_mem_used", 8 * GIB),
        (lambda at: parts("acc_mem_used", "accelerator", [8], at=at), "GB", "acc_mem_used", 8e9),
        (lambda at: line("ib_recv", 5 + at // 60 % 3, at), None, "ic_read_bw", 6),
        (lambda at: line("ib_recv", 5, at), "MB/s", "ic_read_bw", 5e6),
        (lambda at: line("ib_recv", at - START, at), None, "ib_recv", 930),
        (lambda at: line("lustre_open", 5, at), "1/s", "fs_open", 5),
        (lambda at: line("lustre_open", 5, at), None, "lustre_open", 5),
        (lambda at: parts("core_power", "hwthread", [3, 4], at=at), "W", "core_power", 7),
        (lambda at: parts("job_mem_used", "hwthread", [GIB, GIB], at=at), None, "job_mem_used", 2 * GIB),
        (lambda at: parts("cpu_iowait", "hwthread", [10, 20], at=at), None, "cpu_iowait", 15),
        (lambda at: parts("cpu_load", "hwthread", [1, 1], at=at), None, "collector.cpu_load", 1),
        (lambda at: line("cpu_time", 5, at), None, "collector.cpu_time", 5),
    ],
)
def test_units(write, configure, run, lines, configured, metric, expected):
    name = lines(START).partition(",")[0]
    write(line(name, 1, START - 60))  # the server has met the name before the import
    if configured:
        configure(cluster_json(**{name: {"unit": configured}}))
    write(ticks(lines))
    assert means(run(shared="none", gpus=["0"])) == {metric: expected}


@pytest.mark.parametrize("value", [0.9, 90])
def test_shares_may_be_fractions_where_their_peak_is_one(write, configure, run, value):
    configure(cluster_json(cpu_user={"peak": 1}))
    write(ticks(lambda at: parts("cpu_user", "hwthread", [value] * 16, at=at)))
    assert run()["usage"]["cpu_efficiency"] == 0.9


def test_the_sites_setting_of_a_unit_comes_first(cockpit, configure, run):
    configure(cluster_json(mem_bw={"unit": "GB/s"}))
    site = Site(cockpit.store, cockpit.site.limits, collectors=CollectorSettings({"mem_bw": "MB/s"}))
    headers = {"X-Auth-Token": cockpit.token("agent")}
    TestClient(create_app(site)).post("/api/write", content=line("mem_bw", 7, unit="B/s"), headers=headers)
    assert means(run()) == {"mem_bw": 7e6}


def test_devices_are_summed_but_not_with_their_own_parts(write, run):
    def lines(at):
        late = at + at // 60 % 2  # each device has its own timestamp
        rapl = [
            ("package-0", None, 100),
            ("package-0", "core", 70),
            ("package-0", "dram", 9),
            ("psys", None, 300),
        ]
        return "".join(
            [
                line("net_bytes_in_bw", 10, at, stype="network", stype_id="eth0"),
                line("net_bytes_in_bw", 5, late, stype="network", stype_id="eth1"),
                line("lustre_read_bw", 100, at, device="work"),
                line("lustre_read_bw", 20, at, device="home"),
                parts("nv_fb_mem_used", "accelerator", [30], at=at),
                parts("nv_fb_mem_used", "accelerator", [30], at=at, stype="mig", stype_id=1),
                *(line("rapl_average_power", w, at, zone_name=z, sub_zone_name=sub) for z, sub, w in rapl),
            ]
        )

    write(ticks(lines, 29))
    report = run(shared="none", gpus=["0"])
    assert report["metrics"]["eth_read_bw"]["min"] == report["metrics"]["eth_read_bw"]["max"] == 15
    found = means(report)
    assert [found[name] for name in ("acc_mem_used", "cpu_power", "mem_power")] == [30 * MIB, 100, 9]
    assert {one["name"]: one["read_bw"]["avg"] for one in report["filesystems"]} == {"home": 20, "work": 100}


def test_a_sum_over_all_threads_does_not_pass_for_a_share(write, run):
    write(ticks(lambda at: line("cpu_user", 1600, at) + line("load_one", 16, at)))
    assert set(run(shared="none")["metrics"]) == {"cpu_load"}


def test_on_a_shared_node_each_job_answers_for_its_own_threads_alone(cockpit, write, configure, run):
    def lines(at):
        return (
            parts("cpu_user", "hwthread", [99] * 4 + [99, 0, 0, 0, 0, 0, 0, 0] + [50] * 4, at=at)
            + line("load_one", 300, at)
            + line("nfs4_total", 12, at)
            + line("mem_used", 20 + (at - START) / 10, at, unit="GB")
            + line("lustre_open", 90_000, at, unit="1/s")
            + parts("mem_bw", "socket", [150, 3], at=at)
            + parts("ipc", "hwthread", [0.3] * 16, at=at)
        )

    configure(cluster_json())
    write(ticks(lines))
    healthy, serial = run(range(4)), run(range(4, 12), job_id=301)
    assert (healthy["usage"]["cpu_efficiency"], findings(healthy)) == (0.99, set())
    assert (serial["usage"]["cpu_efficiency"], findings(serial)) == (
        pytest.approx(0.99 / 8, abs=1e-4),
        {"serial-code"},
    )
    assert (means(healthy)["mem_bw"], means(serial)["mem_bw"]) == (150e9, 153e9)
    shared = {name for name, metric in healthy["metrics"].items() if metric["shared"]}
    assert set(healthy["metrics"]) - shared == {"cpu_user", "ipc"}
    assert shared == {"cpu_load", "mem_bw", "fs_open", "node.mem_used", "node.nfs4_total"}
    assert (healthy["metrics"]["node.mem_used"]["unit"], means(healthy)["node.mem_used"]) == ("B", 113e9)
    assert healthy["usage"]["memory_peak_bytes"] is None
    assert "the node was shared" in healthy["usage"]["not_measured"]["memory_peak_bytes"]
    assert "Memory in use, whole node" in cockpit.ask("GET", "/jobs/300", token=cockpit.token("admin")).text


@pytest.mark.parametrize(
    ("hardware", "listed", "cpus", "expected"),
    [
        (None, [2, 3], 2, [2, 3]),
        ({"cores": 8, "smt": 2}, [2, 3], 4, [2, 3, 10, 11]),
        ({"cores": 8, "smt": 2}, [2, 10], 2, [2, 10]),
        ({"interleaved": True}, [2, 3, 8], 3, [1, 4, 6]),
        ({"cores": 32, "interleaved": True}, [2, 3], 2, [2, 3]),  # not this node's hardware
    ],
)
def test_slurms_cores_become_the_kernels_threads(
    cockpit, write, configure, run, hardware, listed, cpus, expected
):
    if hardware:
        configure(cluster_json(**hardware))
    write(ticks(usual_tick, 2))
    run(listed, cpus=cpus)
    assert threads_of(cockpit) == expected


def test_without_a_topology_a_job_is_not_judged_by_half_of_its_threads(write, run):
    write(ticks(lambda at: usual_tick(at, busy=[0] * 8 + [99] * 8)))
    report = run(range(4), cpus=8)
    assert (report["usage"]["cpu_efficiency"], findings(report)) == (None, set())
    assert "nothing says which hardware threads" in report["usage"]["not_measured"]["cpu_seconds"]


def test_a_job_answers_for_its_own_gpus_alone(write, run):
    use = dict(zip(GPUS, (95, 0, 90, 0), strict=True))
    write(ticks(lambda at: usual_tick(at) + parts("nv_util", "accelerator", use, at=at)))
    busy = run(range(4), [GPUS[0][4:].lower()])
    half_idle = run(range(4, 8), GPUS[1:3], job_id=301)
    unmatched, without = run(range(8, 12), ["3"], job_id=302), run(range(12, 16), job_id=303)
    assert (busy["usage"]["gpu_efficiency"], findings(busy)) == (0.95, set())
    assert (half_idle["usage"]["gpu_efficiency"], findings(half_idle)) == (0.45, {"idle-gpus"})
    assert (unmatched["usage"]["gpu_efficiency"], findings(unmatched)) == (None, set())
    assert "which of the node's GPUs" in unmatched["usage"]["not_measured"]["gpu_efficiency"]
    assert not [name for name in without["metrics"] if "acc_" in name]


@pytest.mark.parametrize(("indices", "expected"), [((1,), None), ((0, 1), 0.45)])
def test_slurms_indices_of_gpus_speak_only_where_the_job_had_all(cockpit, write, indices, expected):
    held = {"gpus": len(indices), "placements": (Placement("n001", 8, gpu_indices=indices),)}
    cockpit.store.runs.record([make_job(cluster="alder", node_names=("n001",), elapsed_s=1800, **held)])
    write(ticks(lambda at: parts("nv_util", "accelerator", [90, 0], at=at)))
    assert report_on(cockpit, 100)["usage"]["gpu_efficiency"] == expected


def test_samples_count_only_from_the_jobs_nodes_and_during_its_run(write, run):
    others = [{"at": START}, {"at": END + 1}, {"host": "n002"}, {"cluster": "birch", "at": START + 120}]
    write(line("load_one", 1) + "".join(line("load_one", 99, **other) for other in others))
    assert means(run()) == {"cpu_load": 1}


def test_beside_the_agent_a_collector_only_adds_what_the_agent_lacks(cockpit, write):
    cockpit.store.runs.record([make_job(cluster="alder", node_names=("n001",), cpus=2, elapsed_s=1800)])
    own = {SeriesKey("cpu_user", "hwthread", thread, job=100): 0.5 for thread in ("4", "5")}
    own |= {SeriesKey("mem_used", job=100): GIB, SeriesKey("ic_read_bw", device="mlx5_0:1"): 7}
    packed = [Sample((START + second) * 1000, own).pack() for second in range(30, 1800, 30)]
    cockpit.store.add_samples([Batch("n001", tuple(frame for _, frame in packed), "alder", (packed[0][0],))])
    write(ticks(lambda at: usual_tick(at) + parts("flops_any", "hwthread", range(16), at=at)))
    for _ in ("from the samples", "from the job's archive"):
        found = means(report_on(cockpit, 100))
        assert [found[name] for name in ("cpu_user", "mem_used", "ic_read_bw")] == [0.5, GIB, 7]
        assert found["flops_any"] == 9e9
        summarise_stale_runs(cockpit.site)


@pytest.mark.parametrize("compacts", [False, True])
def test_late_samples_reach_the_summary(cockpit, write, run, compacts):
    def listed():
        compact(cockpit.store.database, 2**50 if compacts else 0)
        summarise_stale_runs(cockpit.site)
        (job,) = cockpit.get("/api/jobs/", token=site_jwt("api"))["jobs"]
        row, _ = stored_row(cockpit.store)
        return row.usage.cpu_efficiency, (job["statistics"] or {}).get("ic_read_bw", {}).get("avg")

    run(shared="none")
    assert listed() == (None, None)
    write(ticks(usual_tick))
    assert listed() == (0.99, 3e8)
    write(ticks(lambda at: line("ib_recv_bw", 1e8, at, device="mlx5_2")))
    assert listed() == (0.99, 4e8)
    write(line("load_one", 1, START - 86400) + line("load_one", 1, END + 86400, host="n002"))
    assert cockpit.store.stale_runs(1) == []


def test_an_archive_completes_a_job_whose_collector_came_halfway(write, run, cockpit, tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 1)  # a process with threads must not fork
    write(ticks(lambda at: usual_tick(at, busy=(10.0,) * 16), count=15, start=START + 900))
    run(shared="none")
    summarise_stale_runs(Site(cockpit.store, Limits()))
    archived = MadeJob(300, points=30, meta={"startTime": START})
    archived.add("cpu_user", [[90.0] * 15 + [10.0] * 15] * 16, "hwthread").write(tmp_path)
    assert main(["import", str(tmp_path / "alder"), "--data", str(cockpit.store.database.path.parent)]) == 0
    assert report_on(cockpit)["usage"]["cpu_efficiency"] == pytest.approx(0.5, abs=0.02)
