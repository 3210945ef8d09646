"""The questions to Slurm, answered by scripts that print recordings."""

import os
import shlex

import pytest

from jobgauge.model.errors import BadInputError
from jobgauge.model.job import Step
from jobgauge.slurm.asking.live import Slurm
from jobgauge.slurm.asking.site import with_site_facts
from jobgauge.slurm.records import sacct
from tests.slurm.recordings import DELIMITER, FOLDER, RECORDED_COLUMNS, queued
from tests.support.jobs import make_job

RECORDINGS = shlex.quote(str(FOLDER))


def test_an_owner_that_the_json_leaves_out_is_found_by_uid(fake_command):
    nameless = """-e 's/"user_name": "[a-z]*"/"user_name": ""/' -e 's/1001/0/g' -e 's/1002/4000000123/g'"""
    fake_command("squeue", f"sed {nameless} {RECORDINGS}/squeue.early.json")
    assert [job.user for job in Slurm(30).queue()] == ["root", None, None, "root"]


def test_sacct_is_asked_in_batches_each_with_a_new_delimiter(fake_command, tmp_path):
    unrecorded = DELIMITER * (len(sacct.COLUMNS) + 1 - len(RECORDED_COLUMNS))
    fake_command(
        "sacct",
        f"""echo "$@" >> {tmp_path}/calls
        for word; do case $word in --delimiter=*) delimiter=${{word#*=}};; esac; done
        sed -e "s/$/{unrecorded}/" -e "s/{DELIMITER}/$delimiter/g" {RECORDINGS}/sacct.early.txt""",
    )
    ids = [str(number) for number in range(1500)]
    assert len(Slurm(30).accounted(ids)) == 2 * 4
    first, second = (
        dict(word.partition("=")[::2] for word in call.split())
        for call in (tmp_path / "calls").read_text().splitlines()
    )
    assert f"{first['--jobs']},{second['--jobs']}" == ",".join(ids)
    assert first["--delimiter"] != second["--delimiter"]


@pytest.mark.usefixtures("fake_command")
def test_no_ids_ask_nothing():
    assert Slurm(30).accounted([]) == []


def test_live_usage_joins_the_steps_of_its_own_job(fake_command):
    fake_command("sstat", f"sed -e 's/^1[.]/9_4./' -e 's/$/|gres\\/gpuutil=80/' {RECORDINGS}/sstat.early.txt")
    task, stepless = make_job(job_id="9_4", raw_id=12), make_job(job_id="77")
    multinode = make_job(job_id="2", steps=(Step("0", name="solve"),))
    jobs = Slurm(30).with_live_usage([task, stepless, multinode])
    assert [[(step.name, step.largest_task_memory_bytes) for step in job.steps] for job in jobs] == [
        [(None, 107843584)],
        [],
        [("solve", 128704512), (None, 4018176)],
    ]
    assert jobs[0].steps[0].largest_task_gpu_busy == 0.8


@pytest.mark.parametrize(
    ("uid", "allowed"), [(0, ["1", "2"]), (64030, ["1", "2"]), (1001, ["1"]), (4030, [])], ids=str
)
def test_sstat_is_for_running_jobs_and_for_root_slurm_or_the_owner(fake_command, monkeypatch, uid, allowed):
    fake_command("scontrol", "echo 'SlurmUser               = slurm(64030)'")
    monkeypatch.setattr("os.geteuid", lambda: uid)
    assert [job.job_id for job in filter(Slurm(30).may_sstat, queued("early"))] == allowed


@pytest.mark.parametrize(
    ("nodes", "threads"), [(("a2",), 1), (("a1", "b"), 2), (("a1", "gone"), None), ((), None)]
)
def test_threads_per_core_are_known_only_for_known_nodes(fake_command, nodes, threads):
    fake_command("sinfo", "echo '1 8 1000 a[1-2]\n2 8 1000 b'")
    fake_command("scontrol", "")
    job = make_job(node_names=nodes, threads_per_core=None)
    assert with_site_facts(job, Slurm(30).site()).threads_per_core == threads


def test_the_backlog_is_not_the_other_queue_of_sdiag(fake_command):
    fake_command("sdiag", "echo 'Agent queue size:     3\nDBD Agent queue size: 41'")
    assert Slurm(30).accounting_backlog() == 41


@pytest.mark.parametrize(("here", "is_elsewhere"), [("testbed", False), ("login", True)])
def test_another_cluster_is_asked_through_slurms_own_option(fake_command, tmp_path, here, is_elsewhere):
    note = f'echo "$@" >> {tmp_path}/calls'
    fake_command("scontrol", f"echo 'ClusterName = {here}'")
    fake_command("squeue", f"{note}; echo 'CLUSTER: testbed'; cat {RECORDINGS}/squeue.early.json")
    fake_command("sacct", note)
    fake_command("sinfo", note)
    slurm = Slurm(30, "Testbed")
    assert (len(slurm.queue()), slurm.accounted(["1"]), slurm.site().nodes) == (4, [], {})
    calls = (tmp_path / "calls").read_text().splitlines()
    assert ["--clusters=testbed" in call for call in calls] == [is_elsewhere] * 3
    assert slurm.may_sstat(make_job(state="RUNNING", uid=os.geteuid())) is not is_elsewhere


def test_this_clusters_jobs_are_never_taken_for_anothers(fake_command):
    fake_command("squeue", f"cat {RECORDINGS}/squeue.early.json")
    assert Slurm(30, "other").queue() == []


@pytest.mark.parametrize("name", ["", "all", "a,b", "-x", "a b"])
def test_a_cluster_is_one_name(name):
    with pytest.raises(BadInputError, match="is not the name of one cluster"):
        Slurm(30, name)
