"""How a job asked for its resources, from each format that tells."""

import json
from dataclasses import replace

import pytest

from jobgauge.model.merge import merge
from jobgauge.model.request import Request, SiteFacts
from jobgauge.model.run import Run
from jobgauge.slurm.asking.live import Slurm
from jobgauge.slurm.asking.lookup import look_up
from jobgauge.slurm.records.squeue import parse_squeue
from jobgauge.slurm.records.typed_options import request_in_command, request_in_script
from jobgauge.store.jobs.run_rows import facts_of, job_of
from tests.slurm.recordings import EARLY, edited, queued, recording, saved
from tests.support.jobs import START, make_job

PER_CPU = Request(sets_memory=True, memory_option="mem-per-cpu")


def known(request):
    return {name: value for name, value in vars(request or Request()).items() if value not in (None, ())}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("sbatch -p gpu -Q --mem-per-cpu 2G run.sh", known(PER_CPU)),
        ("/usr/bin/salloc --exclusive --ntasks-per-node=4", {"is_exclusive": True, "tasks_per_node": 4}),
        ("srun -lG a100:2 --cpus-per-gpu=6 x", {"gpu_type": "a100", "gpus_per_job": 2, "cpus_per_gpu": 6}),
        ("sbatch --gpus-per-node=2 x", {"gpus_per_node": 2, "uses_gpus_per_node": True}),
        (
            "sbatch --gres=nvme:20G,gpu -wn1",
            {"gpus_per_node": 1, "other_gres": ("nvme:20G",), "names_nodes": True},
        ),
        ("sbatch --gres=gpu:1g.5gb:3", {"gpus_per_node": 3, "gpu_type": "1g.5gb"}),
        pytest.param("sbatch --exclusive=user run.sh", {}, id="shared with the user's other jobs"),
        pytest.param("sbatch run.sh --mem=5G", {}, id="an argument of the script"),
        pytest.param("sbatch --wrap srun --mem=5G x", {}, id="an option inside --wrap"),
        pytest.param("sbatch --gres=gpu:1+", {}, id="a cut cell"),
        pytest.param("sbatch --gres=x:$(id),y;z --ntasks-per-node=-1", {}, id="no values of Slurm's"),
        pytest.param("python --mem=5G", {}, id="no command of Slurm's"),
    ],
)
def test_a_command_line_gives_the_options_before_its_program(line, expected):
    assert known(request_in_command(line)) == expected


def test_a_script_gives_its_directives_up_to_the_first_command():
    script = '#!/bin/sh\n\n#SBATCH -J "a b" --mem-per-cpu=1G # --exclusive\n##SBATCH -G1\ntrue\n#SBATCH -G2\n'
    assert request_in_script(f"Batch Script for 7\n-----\n{script}") == PER_CPU
    assert request_in_script("Batch Script for 7\n-----\nNONE\n") is None


def test_saved_accounting_has_the_request_in_submit_line():
    (job,) = saved(
        "JobID|State|SubmitLine\n7|COMPLETED|sbatch --mem-per-cpu=1G x\n7.0|COMPLETED|srun -G1 y\n"
    )
    assert job.request == PER_CPU


def test_the_controller_knows_whether_memory_was_asked_for():
    assert [job.request.sets_memory for job in queued("early")] == [True, True, False, False]


GPU_OPTIONS = {
    "is_exclusive": True,
    "memory_option": "mem-per-gpu",
    "cpus_per_gpu": 3,
    "tasks_per_node": 2,
    "gpu_type": "ampere",
    "gpus_per_node": 2,
    "other_gres": ("nic:1",),
}


def test_the_controllers_json_gives_the_options():
    entry = json.loads(recording("squeue.early.json"))["jobs"][1] | {
        "shared": "none",
        "flags": [],
        "tasks_per_node": 2,
        "memory_per_tres": "gres:gpu:500",
        "cpus_per_tres": "gres:gpu:3",
        "tres_per_node": "gres:gpu:ampere:2,gres:nic:1",
    }
    (job,) = parse_squeue(json.dumps({"jobs": [entry]}), EARLY)
    assert (known(job.request), job.whole_nodes) == (GPU_OPTIONS, True)


def test_the_controllers_text_gives_the_options():
    changes = {
        "OverSubscribe=OK": "OverSubscribe=NO",
        "NtasksPerN:B:S:C=0": "NtasksPerN:B:S:C=2",
        "TresPerNode=gres:gpu:ampere:1": "CpusPerTres=gres/gpu:3\n   MemPerTres=gres/gpu:500\n   "
        "TresPerNode=gres/gpu:ampere:2,gres/nic:1",
    }
    (job,) = saved(edited(recording("scontrol.gpu.txt"), changes))
    assert (known(job.request), job.whole_nodes) == (GPU_OPTIONS | {"names_nodes": True}, True)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("scontrol/26.05-sluid-submitline.txt", {"is_exclusive": False, "gpus_per_node": 1}),
        ("json/scontrol-23.11-running.json", {"is_exclusive": False, "sets_memory": True}),
        ("json/slurmrestd-23.02-job-running.json", {"is_exclusive": True, "sets_memory": False}),
        ("json/squeue-21.08-running.json", {"is_exclusive": False, "sets_memory": True}),
    ],
)
def test_other_releases_give_the_options(shared, name, expected):
    assert known(saved((shared / "public" / name).read_bytes())[0].request).items() >= expected.items()


def test_accounting_adds_to_the_controllers_facts_without_a_new_snapshot():
    first = make_job(request=Request(is_exclusive=True), whole_nodes=True)
    later = make_job(
        request=PER_CPU, whole_nodes=False, site=SiteFacts(True), observed_at=first.observed_at + 9
    )
    run = Run.first_seen(first).with_observation(later)
    assert (run.job.request, run.job.whole_nodes) == (replace(PER_CPU, is_exclusive=True), True)
    assert (run.snapshots, job_of(facts_of(run.job))) == ((first,), run.job)


def test_saved_text_cannot_claim_nodes_that_slurm_says_were_shared():
    assert merge(make_job(whole_nodes=False), make_job(whole_nodes=True, verified=False)).whole_nodes is False


def test_the_script_of_a_job_that_the_controller_has_forgotten_yields_to_its_command_line(slurm):
    slurm.now, slurm.records = START + 86_400, [make_job(request=PER_CPU)]
    slurm.in_script = Request(memory_option="mem", gpus_per_job=2)
    assert look_up(slurm, "100")[0].request == replace(PER_CPU, gpus_per_job=2)


def test_a_release_without_submit_line_is_asked_for_it_once(fake_command, tmp_path):
    refusal = """echo 'sacct: error: Invalid field requested: "SubmitLine"' >&2; exit 1"""
    fake_command("sacct", f'echo >> {tmp_path}/calls; case "$*" in *SubmitLine*) {refusal};; esac')
    slurm = Slurm(30)
    assert (slurm.accounted(["1"]), slurm.accounted(["2"])) == ([], [])
    assert (tmp_path / "calls").read_text() == "\n" * 3
