"""What each finding does to the request. The findings are given, so that no rule's threshold matters."""

import pytest

from jobgauge.analysis.findings.finding import Evidence, Finding, Place
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.measured import measure
from jobgauge.analysis.suggestions.suggestion import suggest
from jobgauge.model.request import Request, SiteFacts
from jobgauge.series.block import JobSeries
from tests.analysis.builders import on_nodes, step
from tests.support.jobs import GIB, MIB, START, make_job
from tests.support.series import make_block, make_series

PER_NODE, PER_CPU = {"memory_per_node_bytes": 32 * GIB}, {"memory_per_cpu_bytes": 4 * GIB}
KILLED, TIMED_OUT = {"state": "OUT_OF_MEMORY"}, {"state": "TIMEOUT", "elapsed_s": 7200}
SERIAL = (step(busy=1, memory=2 * GIB),)


def found(finding_id, *places, source="agent", **figures):
    evidence = Evidence(source, figures, places=places)
    return Finding(finding_id, "warning", "", "", "", wasted_cpu_hours=1, evidence=evidence)


def suggestion(*findings, agent=None, blocks=(), steps=SERIAL, **facts):
    job = make_job(steps=steps, **facts)
    series = JobSeries(make_series(job, **agent).blocks + blocks) if agent is not None else JobSeries()
    findings = [found(one) if isinstance(one, str) else one for one in findings]
    return suggest(measure(job, series), findings, Limits())


def lines(*findings, **facts):
    return " ".join(suggestion(*findings, **facts).sbatch).replace("#SBATCH ", "")


def site(**facts):
    return {"site": SiteFacts(memory_is_default=False, **facts)}


def asked(**options):
    return {"request": Request(**options)}


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        pytest.param(PER_NODE, "--mem=64G", id="per node"),
        pytest.param(PER_CPU, "--mem-per-cpu=8G", id="per CPU"),
        pytest.param(asked(memory_option="mem-per-cpu"), "--mem-per-cpu=8G", id="as SubmitLine tells"),
        pytest.param({"gpus": 2} | asked(memory_option="mem-per-gpu"), "--mem-per-gpu=32G", id="per GPU"),
        pytest.param({"memory_bytes": 50 * MIB}, "--mem=150M", id="the least rise"),
        pytest.param(PER_NODE | site(node_memory_bytes=48 * GIB), "--mem=48G", id="what the node has"),
        pytest.param(PER_NODE | site(node_memory_bytes=32 * GIB), "", id="the node has no more"),
        pytest.param(
            PER_CPU | on_nodes(6, 2) | site(node_memory_bytes=36 * GIB),
            "--mem-per-cpu=6G",
            id="what the fullest node has",
        ),
        pytest.param(
            on_nodes(7, 1, placed=False) | {"steps": (step(cpus=7, memory_bytes=28 * GIB),)},
            "--mem-per-cpu=8G",
            id="a first node with more than its share shows the option",
        ),
        pytest.param({"memory_bytes": None}, "", id="unknown memory"),
    ],
)
def test_memory_doubles_after_a_kill_as_far_as_the_node_allows(facts, expected):
    assert lines("out-of-memory", **KILLED, **facts) == expected


@pytest.mark.parametrize(
    ("limit", "cpus", "facts", "expected"),
    [
        pytest.param(32 * GIB, 8, PER_NODE, "--mem=64G", id="the job's limit"),
        pytest.param(4 * GIB, 1, PER_CPU, "--mem-per-cpu=8G", id="the job's limit for each CPU"),
        pytest.param(None, 1, PER_NODE, "--mem=64G", id="an unknown limit"),
        pytest.param(4 * GIB, 1, PER_NODE, "", id="its own limit"),
        pytest.param(GIB, 1, PER_CPU, "", id="its own limit for each CPU"),
        pytest.param(GIB, 8, {}, "", id="its own limit under an unknown option"),
    ],
)
def test_a_killed_step_raises_the_jobs_memory_unless_it_had_less_of_its_own(limit, cpus, facts, expected):
    killed = step("0", state="OUT_OF_MEMORY", memory_bytes=limit, cpus=cpus)
    assert lines("out-of-memory", steps=(*SERIAL, killed), **facts) == expected


@pytest.mark.parametrize(
    ("findings", "facts", "expected"),
    [
        (["near-memory-limit"], PER_NODE, "--mem=40G"),
        (["near-memory-limit"], PER_CPU | {"state": "RUNNING"}, "--mem-per-cpu=5G"),
        ([found("memory-growth", limit_bytes=32 * GIB)], PER_NODE, "--mem=40G"),
        (["near-memory-limit", "serial-code"], PER_CPU, "--cpus-per-task=1 --mem-per-cpu=40G"),
    ],
)
def test_memory_rises_by_a_quarter_near_the_limit(findings, facts, expected):
    assert lines(*findings, agent={"memory": 31 * GIB}, **facts) == expected


def test_growing_memory_is_never_reduced():
    findings = ("serial-code", "memory-overrequest", found("memory-growth", limit_bytes=32 * GIB))
    assert lines(*findings, agent={}, **PER_CPU) == "--cpus-per-task=1 --mem-per-cpu=32G"


@pytest.mark.parametrize(("hits_after_s", "memory"), [(10_000, "--mem=64G "), (20_000, "")])
def test_a_longer_run_gets_the_memory_that_it_would_grow_into(hits_after_s, memory):
    growth = found("memory-growth", limit_time=START + hits_after_s)
    assert lines("timeout", growth, **TIMED_OUT) == f"{memory}--time=04:00:00"


@pytest.mark.parametrize(
    ("others", "facts", "expected"),
    [
        ([], {}, "--time=04:00:00"),
        ([], {"time_limit_s": None}, "--time=04:00:00"),
        ([], site(longest_time_s=3 * 3600), "--time=03:00:00"),
        ([], site(longest_time_s=7200), ""),
        (["serial-code"], {}, "--time=04:00:00"),
        (["stalled"], {}, ""),
        (["gpu-hung"], {}, ""),
    ],
)
def test_time_doubles_after_a_timeout_unless_the_job_had_stopped_working(others, facts, expected):
    assert lines("timeout", *others, **TIMED_OUT | facts) == expected


def test_a_job_that_stalled_keeps_its_time():
    assert lines("time-overrequest", "stalled", time_limit_s=86_400) == ""


@pytest.mark.parametrize("state", ["RUNNING", "FAILED", "CANCELLED", "TIMEOUT"])
def test_nothing_shrinks_for_a_job_that_did_not_complete(state):
    findings = ("serial-code", "memory-overrequest", "time-overrequest", found("idle-gpus", idle_gpus=1))
    facts = {"agent": {}, "gpus": 2, "cpus": 32, "time_limit_s": 86_400}
    assert (len(suggestion(*findings, **facts).sbatch), lines(*findings, state=state, **facts)) == (4, "")


@pytest.mark.parametrize(
    "cause", ["oversubscription", "bad-pinning", "load-imbalance", "slow-node", "gpu-starved"]
)
def test_cpus_stay_where_another_cause_idled_them(cause):
    assert lines("idle-cpus", cause, **PER_NODE) == ""


@pytest.mark.parametrize(("readers", "expected"), [(1, "--cpus-per-task=1"), (6, ""), (None, "")])
def test_a_job_that_waits_for_files_gets_fewer_cpus_only_with_one_reader(readers, expected):
    blocks = (make_block("threads_blocked", [readers] * 119),) if readers else ()
    assert lines("io-bound", agent={"busy": 0.2}, steps=(), blocks=blocks, **PER_NODE) == expected


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({"tasks": 8} | asked(tasks_per_node=8), "--ntasks=1 --ntasks-per-node=1 --cpus-per-task=1"),
        ({"cpus": 32, "gpus": 1} | asked(cpus_per_gpu=32), "--cpus-per-gpu=8"),
        ({"cpus": 64, "gpus": 2, "tasks": 2} | asked(gpus_per_task=1), ""),
        (asked(is_exclusive=True), ""),
    ],
)
def test_fewer_cpus_are_asked_for_in_the_jobs_own_options(facts, expected):
    assert lines("serial-code", **PER_NODE, **facts) == expected


def test_memory_for_each_gpu_stays_in_that_option():
    facts = {"gpus": 2} | asked(memory_option="mem-per-gpu")
    assert lines("memory-overrequest", **facts) == "--mem-per-gpu=1300M"
    assert lines("serial-code", cpus=64, **facts) == "--cpus-per-task=16"


def test_the_line_that_replaces_a_default_follows_the_need():
    assert (
        lines("serial-code", **PER_CPU, **asked(sets_memory=False)) == "--cpus-per-task=1 --mem-per-cpu=2560M"
    )


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        (asked(gpus_per_node=4), "--gres=gpu:1"),
        (asked(gpus_per_node=4, gpu_type="a100", other_gres=("nvme:20G",)), "--gres=gpu:a100:1,nvme:20G"),
        (asked(gpus_per_node=4, uses_gpus_per_node=True), "--gpus-per-node=1"),
        (asked(gpus_per_job=4, gpu_type="a100"), "--gpus=a100:1"),
        (asked(gpus_per_task=4), "--gpus-per-task=1"),
        (asked(gpus_per_job=4, cpus_per_gpu=2), "--gpus=1 --cpus-per-gpu=8"),
        (asked(gpus_per_node=4, memory_option="mem-per-gpu"), "--gres=gpu:1 --mem-per-gpu=32G"),
        pytest.param(
            {
                "tasks": None,
                "memory_per_node_bytes": None,
                "requested_tres": {"gres/gpu": 4, "gres/gpu:a100": 4, "gres/nic": 1},
            },
            "--gres=gpu:a100:1,nic:1 --mincpus=8 --mem=32G",
            id="accounting alone",
        ),
        pytest.param({"memory_bytes": 1, "memory_per_node_bytes": None}, "--gres=gpu:1", id="never --mem=0"),
        pytest.param({"tasks": 4} | asked(gpus_per_task=1), "", id="a GPU for each task"),
        pytest.param({"steps": (step("0", tasks=4),)}, "", id="ranks that crowd one GPU"),
        pytest.param({"allocated_tres": {"gres/gpu:a100": 2, "gres/gpu:v100": 2}}, "", id="two models"),
        pytest.param(asked(gpus_per_node=1, is_exclusive=True), "", id="a whole node"),
    ],
)
def test_idle_gpus_go_and_their_cpus_and_memory_stay(facts, expected):
    assert lines(found("idle-gpus", idle_gpus=3), gpus=4, **PER_NODE | facts) == expected


@pytest.mark.parametrize(
    "idle", [found("idle-gpus", idle_gpus=4), found("idle-gpus", idle_gpus=3, source="accounting")]
)
def test_gpus_stay_unless_some_were_seen_to_work(idle):
    assert lines(idle, gpus=4) == ""


def test_every_node_keeps_the_gpus_of_the_busiest():
    places = Place("node1", "accelerator", ("1", "2", "3")), Place("node2", "accelerator", ("3",))
    facts = on_nodes(4, 4) | PER_NODE | asked(gpus_per_node=4)
    assert lines(found("idle-gpus", *places, idle_gpus=4), gpus=8, **facts) == "--gres=gpu:3"


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({}, "--cpus-per-task=16"),
        ({"tasks": 2}, "--cpus-per-task=8"),
        (asked(cpus_per_gpu=8), "--cpus-per-gpu=16"),
        (site(node_cpus=12), "--cpus-per-task=12"),
        (PER_CPU | site(node_memory_bytes=40 * GIB), "--cpus-per-task=10"),
        (site(node_cpus=8), ""),
    ],
)
def test_a_gpu_that_waits_for_full_cpus_gets_twice_as_many_if_they_fit(facts, expected):
    assert lines(found("gpu-starved", cpu_share=1), gpus=1, **facts) == expected


def test_a_gpu_that_waits_for_files_gets_no_more_cpus():
    assert lines(found("gpu-starved", waiting_share=0.8), gpus=1) == ""


FOUR_NODES = on_nodes(4, 4, 4, 4) | {"tasks": 8, "memory_per_node_bytes": 8 * GIB}
ON_TWO = (*SERIAL, step("0", nodes=2, tasks=4))


@pytest.mark.parametrize(
    ("idle", "facts", "expected"),
    [
        ("234", {}, "--nodes=1 --ntasks=2"),
        ("234", asked(tasks_per_node=2), "--nodes=1 --ntasks=2 --ntasks-per-node=2"),
        ("234", {"gpus": 4} | asked(gpus_per_job=4, gpus_per_node=1), "--nodes=1 --ntasks=2 --gpus=1"),
        ("34", {"steps": ON_TWO}, "--nodes=2 --ntasks=4 --ntasks-per-node=2"),
        pytest.param("234", {"steps": ON_TWO}, "", id="tasks slept on an idle node"),
        pytest.param("34", {}, "", id="work that was started over ssh"),
        pytest.param("234", {"steps": ()}, "", id="unknown steps"),
        pytest.param("234", asked(names_nodes=True), "", id="a list of nodes"),
        pytest.param("234", {"gpus": 4} | asked(gpus_per_job=4), "", id="GPUs that may lie anywhere"),
    ],
)
def test_idle_nodes_go_if_nothing_was_started_on_them(idle, facts, expected):
    places = [Place(f"node{number}") for number in idle]
    assert lines(found("idle-nodes", *places), **FOUR_NODES | facts) == expected


@pytest.mark.parametrize(
    ("findings", "facts", "cpu_gpu_and_gib_hours"),
    [
        (["serial-code", "memory-overrequest"], PER_NODE, (7, None, 29.5)),
        (["serial-code"], PER_NODE | {"threads_per_core": 2}, (6, None, None)),
        ([found("idle-gpus", idle_gpus=3)], PER_NODE | {"gpus": 4, "elapsed_s": 1800}, (None, 1.5, None)),
        ([found("idle-nodes", *map(Place, ("node2", "node3", "node4")))], FOUR_NODES, (12, None, 24)),
        (["out-of-memory"], KILLED, (None, None, None)),
    ],
)
def test_the_saving_is_of_a_run_as_long_as_this_one(findings, facts, cpu_gpu_and_gib_hours):
    saved = suggestion(*findings, **facts)
    assert saved.sbatch
    assert (
        saved.saved_cpu_hours,
        saved.saved_gpu_hours,
        saved.saved_memory_gib_hours,
    ) == cpu_gpu_and_gib_hours
