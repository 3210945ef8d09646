"""Every way to ask, with any mix of findings, is resubmitted to a Slurm on paper."""

import random
from dataclasses import dataclass
from typing import NamedTuple

import pytest

from jobgauge.analysis.findings.finding import Evidence, Finding, Place
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.measured import measure
from jobgauge.analysis.suggestions.suggestion import Suggestion, suggest
from jobgauge.model.request import Request, SiteFacts
from tests.analysis.builders import on_nodes, step
from tests.support.jobs import GIB, MIB, make_job
from tests.support.resubmitting import followed
from tests.support.series import make_series

NODE_CPUS, NODE_MEMORY, LONGEST_S = 96, 200 * GIB, 3 * 3600
GPU_OPTIONS = ("gres", "gpus", "gpus-per-node", "gpus-per-task")
FINDINGS = (
    *("serial-code", "idle-nodes", "idle-gpus", "gpu-starved", "memory-overrequest", "time-overrequest"),
    *("near-memory-limit", "memory-growth", "stalled", "bad-pinning"),
)


class Given(NamedTuple):
    nodes: int
    tasks: int  # this and the next three on each node
    cpus: int
    gpus: int
    memory: int
    time_s: int


def allocate(options):
    """As sbatch would, or an AssertionError where it would refuse or spread them unevenly."""
    asked = dict(option.removeprefix("--").split("=") for option in options)

    def count(name):
        return int(asked.get(name, "0").split(",")[0].rpartition(":")[2])

    def size(name):
        return int(asked[name][:-1]) * {"M": MIB, "G": GIB}[asked[name][-1]] if name in asked else 0

    assert len(asked.keys() & {"cpus-per-task", "cpus-per-gpu"}) == 1
    nodes = count("nodes")
    tasks = count("ntasks-per-node") or count("ntasks") // nodes
    assert count("ntasks") in (0, tasks * nodes)
    assert count("gpus") % nodes == 0
    (gpus,) = {
        count("gres"),
        count("gpus-per-node"),
        count("gpus") // nodes,
        count("gpus-per-task") * tasks,
    } - {0} or {0}
    cpus = count("cpus-per-task") * tasks or count("cpus-per-gpu") * gpus
    (memory,) = filter(None, (size("mem"), size("mem-per-cpu") * cpus, size("mem-per-gpu") * gpus))
    hours, minutes, _ = map(int, asked["time"].split(":"))
    return Given(nodes, tasks, cpus, gpus, memory, 3600 * hours + 60 * minutes)


@dataclass
class Case:
    state: str
    found: set
    before: Given
    need: int
    working_gpus: int
    suggestion: Suggestion
    script: list

    @property
    def after(self):
        return allocate(followed(self.script, self.suggestion.sbatch))


def make_script(pick):
    nodes, tasks, gpus = pick([1, 1, 2, 3]), pick([1, 1, 2]), pick([0, 2, 4, 8])
    options = {"nodes": nodes, "time": pick(["02:00:00", "03:00:00"])}
    options |= pick([{"ntasks": nodes * tasks}, {"ntasks-per-node": tasks}])
    options |= pick([{"cpus-per-task": pick([4, 32])}, *[{"cpus-per-gpu": pick([2, 12])}] * bool(gpus)])
    memory = [{"mem": pick(["3000M", "150G"])}, {"mem-per-cpu": pick(["500M", "2G"])}]
    options |= pick([*memory, *[{"mem-per-gpu": pick(["1001M", "24G"])}] * bool(gpus)])
    if gpus:
        name = pick(GPU_OPTIONS)
        counts = {"gres": f"gpu:a100:{gpus},nic:1", "gpus": gpus * nodes, "gpus-per-task": gpus // tasks}
        options[name] = counts.get(name, gpus)
    return options


def make_case(seed):
    chance = random.Random(seed)
    pick, options = chance.choice, make_script(chance.choice)
    script = [f"--{name}={value}" for name, value in options.items()]
    given, state = (
        allocate(script),
        pick(["COMPLETED"] * 4 + ["RUNNING", "OUT_OF_MEMORY", "TIMEOUT", "FAILED"]),
    )
    found = {name for name in FINDINGS if chance.random() < 0.3}
    found |= {{"OUT_OF_MEMORY": "out-of-memory", "TIMEOUT": "timeout"}.get(state, "slow-start")}
    need = int(given.memory * (0.95 if "near-memory-limit" in found else pick([0.05, 0.3])))
    request = Request(
        is_exclusive=False,
        memory_option="mem-per-gpu" if "mem-per-gpu" in options else None,
        tasks_per_node=options.get("ntasks-per-node"),
        cpus_per_gpu=options.get("cpus-per-gpu"),
        gpus_per_job=options.get("gpus"),
        gpus_per_node=given.gpus if options.keys() & {"gres", "gpus-per-node"} else None,
        gpus_per_task=options.get("gpus-per-task"),
        uses_gpus_per_node="gpus-per-node" in options,
        **({"gpu_type": "a100", "other_gres": ("nic:1",)} if "gres" in options else {}),
    )
    job = make_job(
        state=state,
        elapsed_s=1800,
        time_limit_s=given.time_s,
        tasks=given.tasks * given.nodes,
        gpus=given.gpus * given.nodes,
        memory_bytes=given.memory * given.nodes,
        memory_per_node_bytes=given.memory if "mem" in options else None,
        memory_per_cpu_bytes=given.memory // given.cpus if "mem-per-cpu" in options else None,
        request=request,
        site=SiteFacts(False, False, LONGEST_S, NODE_CPUS, NODE_MEMORY),
        steps=(step(span=(0, 1800), memory=need),),
        **on_nodes(*[given.cpus] * given.nodes),
    )
    working = chance.randint(0, given.gpus)
    idle = tuple(map(str, range(working, given.gpus)))
    evidence = {
        "idle-nodes": Evidence("agent", places=tuple(map(Place, job.node_names[1:]))),
        "idle-gpus": Evidence(
            "agent",
            {"idle_gpus": len(idle) * given.nodes},
            places=tuple(Place(node, "accelerator", idle) for node in job.node_names),
        ),
        "gpu-starved": Evidence("agent", {"cpu_share": 1}),
    }
    findings = [Finding(name, "warning", "", "", "", evidence=evidence.get(name)) for name in sorted(found)]
    measured = measure(job, make_series(job, busy=1, memory=need, interval_s=120))
    return Case(state, found, given, need, working, suggest(measured, findings, Limits()), script)


@pytest.fixture(scope="module")
def cases():
    return [make_case(seed) for seed in range(1500)]


def test_the_cases_bring_out_every_option(cases):
    names = {line.partition("--")[2].partition("=")[0] for case in cases for line in case.suggestion.sbatch}
    assert names == {
        *("nodes", "ntasks", "ntasks-per-node", "cpus-per-task", "cpus-per-gpu", *GPU_OPTIONS),
        *("mem", "mem-per-cpu", "mem-per-gpu", "time"),
    }


def test_the_lines_fit_together_and_on_the_node(cases):
    for case in cases:
        after = case.after
        assert (after.cpus <= NODE_CPUS, after.memory <= NODE_MEMORY, after.time_s <= LONGEST_S) == (
            True,
        ) * 3, case


def test_the_job_keeps_what_it_used(cases):
    for case in cases:
        before, after = case.before, case.after
        assert after.memory >= min(before.memory, 1.2 * case.need), case
        assert after.gpus >= max(case.working_gpus, bool(before.gpus)), case
        assert after.cpus >= min(before.cpus, 8 * after.gpus), case
        gres = [line for line in case.suggestion.sbatch if "--gres" in line]
        assert gres in ([], [f"#SBATCH --gres=gpu:a100:{after.gpus},nic:1"]), case


def test_each_resource_shrinks_only_under_its_own_finding_and_after_a_whole_run(cases):
    allowed = {
        "nodes": ("idle-nodes", ()),
        "cpus": ("serial-code", ("bad-pinning", "gpu-starved")),
        "gpus": ("idle-gpus", ()),
        "memory": ("memory-overrequest", ("memory-growth", "near-memory-limit")),
        "time_s": ("time-overrequest", ("stalled",)),
    }
    for case in cases:
        for name, (cause, obstacles) in allowed.items():
            rounding = case.after.gpus * MIB if name == "memory" else 0
            if getattr(case.after, name) < getattr(case.before, name) - rounding:
                assert (case.state, cause in case.found) == ("COMPLETED", True), (name, case)
                assert case.found.isdisjoint(obstacles), (name, case)


def test_what_ran_short_rises_unless_the_site_has_no_more(cases):
    for case in cases:
        before, after = case.before, case.after
        if case.found & {"out-of-memory", "near-memory-limit"}:
            factor = 2 if "out-of-memory" in case.found else 1.25
            assert after.memory >= min(factor * before.memory, NODE_MEMORY - NODE_CPUS * MIB), case
        if "timeout" in case.found:
            assert after.time_s == (before.time_s if "stalled" in case.found else LONGEST_S), case


def test_the_figures_and_the_savings_agree_with_what_slurm_would_give(cases):
    for case in cases:
        suggestion, before, after = case.suggestion, case.before, case.after
        assert (suggestion.nodes or before.nodes) == after.nodes, case
        assert suggestion.memory_per_node_bytes in (None, after.memory), case
        for name in ("cpus", "gpus"):
            whole = [getattr(given, name) * given.nodes for given in (before, after)]
            assert (getattr(suggestion, name) or whole[0]) == whole[1], case
        saved = (suggestion.saved_cpu_hours, suggestion.saved_gpu_hours, suggestion.saved_memory_gib_hours)
        for hours, name, unit in zip(saved, ("cpus", "gpus", "memory"), (1, 1, GIB), strict=True):
            fewer = getattr(before, name) * before.nodes - getattr(after, name) * after.nodes
            assert (hours or 0) == pytest.approx(max(0, fewer) / unit / 2, abs=1e-5), case
