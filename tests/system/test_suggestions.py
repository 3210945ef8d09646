"""Suggested lines and fairness, against a real sbatch and a real configuration."""

import json

import pytest

from jobgauge.analysis.findings.finding import Evidence, Finding, Place
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.measured import measure
from jobgauge.analysis.suggestions.suggestion import suggest
from jobgauge.series.block import JobSeries
from jobgauge.slurm.asking.live import Slurm
from jobgauge.slurm.asking.lookup import look_up
from tests.support.jobs import MIB
from tests.support.resubmitting import followed, submit_script
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slurm


def run_all(cluster, scripts):
    """Each job as Slurm describes it, once accounting has all its steps."""
    ids = [submit_script(cluster, options, body) for options, body in scripts]

    def ended():
        jobs = Slurm(60).accounted(ids)
        steps_ended = all(job.steps and all(step.end_time for step in job.steps) for job in jobs)
        return len(jobs) == len(ids) and steps_ended and all(job.has_ended for job in jobs)

    wait_for("the jobs' ends", ended)
    return [look_up(Slurm(60), job_id)[-1] for job_id in ids]


def test_only_memory_that_was_asked_for_is_blamed_and_jobs_complete_with_their_lines(
    cluster, installed, monkeypatch
):
    monkeypatch.setenv("JOBGAUGE_MIN_RUNTIME", "0")
    hold = f"{cluster.work} hold=20 sleep=3"
    scripts = [
        (["--mem-per-cpu=900M"], hold),
        (["--mem=40M"], f"{cluster.work} hold=60"),
        (["--mem=900M"], f"srun --mem=40M {cluster.work} hold=60; sleep 3"),
        (["--cpus-per-task=2"], hold),
        (["--exclusive", "--mem=0"], hold),
    ]
    ids = [job.job_id for job in run_all(cluster, scripts)]
    reports = json.loads(cluster.run(installed, "report", "--json", *ids, user="alice"))["jobs"]
    found = [[one["id"] for one in report["findings"] if "memory" in one["id"]] for report in reports]
    assert found == [["memory-overrequest"], ["out-of-memory"], ["out-of-memory"], [], []]
    lines = [report["suggestion"]["sbatch"] for report in reports]
    assert lines[:3] == [["#SBATCH --mem-per-cpu=150M"], ["#SBATCH --mem=150M"], []]
    again = run_all(cluster, [(followed(scripts[n][0], lines[n]), scripts[n][1]) for n in (0, 1)])
    assert [(job.state, job.memory_bytes) for job in again] == [("COMPLETED", 150 * MIB)] * 2


def test_slurm_gives_what_the_lines_for_fewer_gpus_and_nodes_promise(cluster):
    """The testbed's GPUs cannot work, so the findings are given."""
    idle_gpu = Finding("idle-gpus", "warning", "", "", "", evidence=Evidence("agent", {"idle_gpus": 1}))
    idle_node = Finding(
        "idle-nodes", "warning", "", "", "", evidence=Evidence("agent", places=(Place("node2"),))
    )
    cases = [
        ("--gres=gpu:ampere:2 --mem-per-gpu=200M", idle_gpu, (1, 1, 1, 400 * MIB)),
        ("--gpus=2 --cpus-per-gpu=1", idle_gpu, (1, 2, 1, 512 * MIB)),
        ("--ntasks=1 --gpus-per-task=ampere:2 --mem=100M", idle_gpu, (1, 1, 1, 100 * MIB)),
        ("--nodes=2 --ntasks-per-node=1 --gpus-per-task=1 --gpus=2", idle_node, (1, 1, 1, 256 * MIB)),
    ]
    # For a job's first seconds, Slurm 22.05's accounting may list only the batch step's node, and keep that.
    is_recorded = '[ "$(sacct -nPXj $SLURM_JOB_ID -o nodelist)" = "$SLURM_JOB_NODELIST" ]'
    until_recorded = f"until {is_recorded}; do sleep 0.2; done"
    jobs = run_all(cluster, [(options.split(), until_recorded) for options, _, _ in cases])
    scripts = [
        (
            followed(options.split(), suggest(measure(job, JobSeries()), [finding], Limits()).sbatch),
            "srun true",
        )
        for job, (options, finding, _) in zip(jobs, cases, strict=True)
    ]
    given = [
        (job.state, (job.nodes, job.cpus, job.gpus, job.memory_bytes)) for job in run_all(cluster, scripts)
    ]
    assert given == [("COMPLETED", expected) for _, _, expected in cases]
