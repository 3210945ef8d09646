import json
from dataclasses import replace

import pytest

from jobgauge.model.errors import BadInputError
from jobgauge.model.run import collect_runs
from jobgauge.slurm.saved.json_extent import MAX_NESTING
from jobgauge.slurm.saved.skipped import Skipped
from tests.slurm.printed import answer, found, job_in, jobs_in, tres_list, wrapped
from tests.slurm.recordings import facts, recording, saved, summary, the
from tests.support.jobs import GIB, MIB

SACCT, SQUEUE = recording("formats/sacct.json"), recording("formats/squeue.json")
ACCOUNTED, QUEUED = (
    next(entry for entry in json.loads(text)["jobs"] if entry["job_id"] == 1) for text in (SACCT, SQUEUE)
)
EITHER_SHAPE = pytest.mark.parametrize("entry", [ACCOUNTED, QUEUED], ids=["accounting", "controller"])
AS_SAVED = {
    "pretty": lambda entry: answer([entry], indent=2),
    "prompts": lambda entry: f"[bob@login1 ~]$ sacct --json\n{answer([entry])}[bob@login1 ~]$ ",
    "title": lambda entry: f'Job 1 {{as "JSON"}}\n```json\n{answer([entry])}\n```\n',
    "list": lambda entry: json.dumps([entry], indent=1),
    "one job": json.dumps,
    "slurped": lambda entry: f"[\n{answer([entry])}\n]",
    "after other JSON": lambda entry: '{"loss": 0.3, "jobs": 4}\n{"step": <1>}\n' + answer([entry]),
}
SAME_IN_A_TABLE = (
    *("job_id", "raw_id", "state", "user", "account", "submit_time", "start_time", "end_time", "elapsed_s"),
    *("time_limit_s", "nodes", "cpus", "memory_bytes", "gpus", "node_names"),
)
SAME_STEP_IN_A_TABLE = (
    *("step_id", "name", "state", "start_time", "end_time", "elapsed_s", "nodes", "tasks", "cpus"),
    *("largest_task_memory_bytes", "disk_read_bytes", "disk_written_bytes"),
)


def accounted(**changes):
    return job_in(answer([{**ACCOUNTED, **changes}]))


def solve_step(**changes):
    return accounted(steps=[{**ACCOUNTED["steps"][1], **changes}]).steps[0]


def assert_same_as_in_table(jobs, table, step_facts):
    for job in jobs:
        (row,) = (row for row in table if (row.raw_id, row.submit_time) == (job.raw_id, job.submit_time))
        assert facts(job, SAME_IN_A_TABLE) == facts(row, SAME_IN_A_TABLE)
        for step, step_row in zip(job.steps, row.steps, strict=True):
            assert facts(step, step_facts) == facts(step_row, step_facts)
            assert step.cpu_seconds == pytest.approx(step_row.cpu_seconds, abs=0.011)


def test_accountings_json_says_what_its_table_says():
    jobs = jobs_in(SACCT)
    assert len(jobs) == 12
    step_facts = (*SAME_STEP_IN_A_TABLE, "mean_task_memory_bytes", "all_tasks_memory_bytes")
    assert_same_as_in_table(jobs, saved(recording("formats/sacct.txt")), step_facts)


@pytest.mark.parametrize("text", [SACCT, SQUEUE], ids=["sacct", "squeue"])
def test_both_shapes_give_the_true_values(text):
    jobs = jobs_in(text)
    assert [summary(the(job_id, jobs)) for job_id in ("1", "4_[1,3,5,7,9,20%2]", "7", "10")] == [
        ("1", "COMPLETED", 2, 2, 600 * MIB, 2, 9, 600),
        ("4_[1,3,5,7,9,20%2]", "PENDING", 1, 1, 256 * MIB, 0, 0, 600),
        ("7", "COMPLETED", 1, 1, 256 * MIB, 0, 10, 600),
        ("10", "CANCELLED", 1, 1, 256 * MIB, 0, 0, 600),
    ]
    assert [the(job_id, jobs).suspended_s for job_id in ("1", "7", "10")] == [0, 4, None]
    assert all(not job.verified and job.observed_at == (job.end_time or job.submit_time) for job in jobs)


def test_the_two_shapes_merge_and_each_run_stays_apart():
    runs = collect_runs(jobs_in(SACCT + SQUEUE))
    assert len(runs) == 13
    assert [run.job.state for run in runs if run.job.job_id == "13"] == ["REQUEUED", "COMPLETED"]
    assert the("2", [run.job for run in runs]).exit_code == "3:0"


def test_the_zero_that_old_releases_print_for_any_exit_status_is_unknown():
    jobs = jobs_in(SACCT)
    assert [the(job_id, jobs).exit_code for job_id in ("1", "2", "8")] == ["0:0", None, "0:9"]
    assert [step.exit_code for step in the("1", jobs).steps] == ["0:0", "0:0", None]
    assert the("1", jobs).derived_exit_code is None


def test_a_task_or_step_that_was_never_sampled_is_not_zero():
    _, solve, post = accounted().steps
    assert (solve.largest_task_memory_bytes, solve.all_tasks_memory_bytes) == (86761472, None)
    assert (post.largest_task_memory_bytes, post.disk_read_bytes, post.disk_written_bytes) == (None,) * 3
    assert (solve.largest_task_gpu_busy, solve.energy_joules, accounted().cpu_seconds) == (None,) * 3


def test_a_step_cannot_have_more_cpus_than_the_store_can_count():
    assert solve_step(tres={"allocated": tres_list({"cpu": 2**40})}).cpus is None


def test_a_maximum_that_is_left_out_is_known_only_where_the_total_proves_it():
    step = solve_step(tres={"requested": {"total": tres_list({"mem": GIB, "gres/gpuutil": 0})}})
    assert (step.largest_task_memory_bytes, step.largest_task_gpu_busy) == (None, 0)


@pytest.mark.parametrize(
    ("step", "step_id"),
    [({"id": "8+1.0"}, "0"), ({"id": "8.2+1"}, "2+1"), ({"id": 2, "het": {"component": 1}}, "2+1")],
)
def test_a_step_has_the_id_that_sacct_prints(step, step_id):
    assert solve_step(step=step).step_id == step_id


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"array": {"job_id": 1, "task": "0x1D"}}, {"job_id": "1_[0,2-4]"}),
        ({"array": {"job_id": 1, "task": "0x4"}}, {"job_id": "1_[2-2]"}),
        ({"array": {"job_id": 1, "task": "3-9"}}, {"job_id": "1_[3-9]"}),
        ({"array": {"job_id": 1, "task": "0x" + "5" * 100_000}}, {"job_id": "1"}),
        ({"required": {"memory_per_cpu": wrapped(512)}}, {"memory_per_cpu_bytes": 512 * MIB}),
        ({"time": {"limit": wrapped(infinite=True)}}, {"time_limit_s": None, "elapsed_s": None}),
        ({"time": {"total": {"seconds": 2, "microseconds": 1_500_000}}}, {"cpu_seconds": 3.5}),
        ({"tres": {"allocated": tres_list({"cpu": 1, "energy": 900})}}, {"energy_joules": 900}),
        ({"tres": {"allocated": tres_list({"cpu": 1, "energy": -2})}}, {"allocated_tres": {"cpu": 1}}),
        ({"tres": {"allocated": tres_list({"cpu": 1, "gres/gpu:1g.10gb": 2})}}, {"gpus": 2}),
        ({"tres": {"allocated": tres_list({"cpu": 1, "mem": 2**61})}}, {"memory_bytes": None}),
        ({"name": 123, "user": None}, {"name": "123", "user": "alice"}),
        ({"name": "a\ud800\0"}, {"name": "a" + 2 * "\N{REPLACEMENT CHARACTER}"}),
    ],
)
def test_other_releases_and_sites_are_read_too(changes, expected):
    assert facts(accounted(**changes), expected) == expected


@pytest.mark.parametrize(
    ("changes", "elapsed"),
    [
        ({"job_state": "RUNNING"}, None),
        ({"job_state": "SUSPENDED", "pre_sus_time": 5, "suspend_time": QUEUED["start_time"] + 5}, 5),
        ({"job_state": ["COMPLETED", "COMPLETING"]}, 9),
        ({"end_time": None}, None),
    ],
)
def test_the_controllers_json_has_an_elapsed_time_only_where_it_proves_one(changes, elapsed):
    job = job_in(answer([{**QUEUED, **changes}]))
    assert (job.elapsed_s, job.observed_at) == (elapsed, job.start_time + (elapsed or 0))


def test_a_job_of_which_jq_kept_a_few_keys_has_only_those():
    job = job_in('{"job_id": 7, "job_state": ["RUNNING"]}')
    assert summary(job) == ("7", "RUNNING", *[None] * 6)


@EITHER_SHAPE
@pytest.mark.parametrize("way", AS_SAVED)
def test_json_as_people_save_it_reads_like_clean_json(entry, way):
    assert jobs_in(AS_SAVED[way](entry)) == [job_in(answer([entry]))]


@pytest.mark.parametrize("between", ["", "\n", "\n$ squeue --json\n"])
def test_documents_may_follow_each_other(between):
    assert jobs_in(SQUEUE.strip() + between + SACCT) == jobs_in(SQUEUE) + jobs_in(SACCT)


@pytest.mark.parametrize(
    "text",
    [
        " ".join(recording("scontrol.gpu.txt").split()),
        "JOB DETAILS FOR JOB 7",
        "Job ID: 7 CPU Utilized: 00:00:01",
    ],
    ids=["scontrol", "page", "seff"],
)
def test_a_string_in_json_is_never_read_as_a_record(text):
    assert accounted(name=text) == replace(accounted(), name=text)
    assert found("Job ID: 1\n" + json.dumps({"message": text})) == []


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (7, "the entry is not a JSON object"),
        ({**QUEUED, "job_id": -1}, "job_id is not a job's number"),
        ({**QUEUED, "job_state": []}, "job_state='' is not a job state"),
        ({**QUEUED, "nodes": "n[1-999999]"}, "nodes='n[1-999999]' names more than 200000 hosts"),
        ({**ACCOUNTED, "time": {"elapsed": "long"}}, "time.elapsed is not a number"),
        ({**ACCOUNTED, "steps": [{}]}, "a step has no id"),
    ],
)
def test_a_bad_entry_is_named_and_the_others_are_read(entry, cause):
    first, skipped, last = found("$ squeue\n" + answer([QUEUED, entry, ACCOUNTED]), first_line=10)
    assert (first.job_id, skipped, last.job_id) == ("1", Skipped("line 11, entry 2", cause), "1")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (answer([]), "the JSON lists no jobs"),
        ("[]\n", "the JSON lists no jobs"),
        (answer([], errors=[{"description": "No\njob", "error": "Bad id"}]), "answered 'No\\njob: Bad id'"),
        ('{"meta": {}, "errors": [{"error_number": 1007, "error": "Denied"}]}', "answered 'Denied'"),
    ],
)
def test_an_answer_without_jobs_gives_one_line(text, cause):
    (skipped,) = found(text)
    assert skipped.cause.endswith(cause)


@EITHER_SHAPE
def test_json_that_is_cut_off_is_refused(entry):
    text = answer([entry], indent=1)
    for length in range(60, len(text), 97):
        with pytest.raises(BadInputError, match=r"^line 1: the JSON that starts here is cut off"):
            found(text[:length])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SQUEUE.replace('"job_id":2,', '"job_id":2,,'), "damaged or cut off in line 3"),
        (SQUEUE.replace('"failed"', '"fai\nled"'), "damaged or cut off in line 3"),
        (SQUEUE.replace('"job_id":2', '"job_id":' + "2" * 5000), "a number with thousands of digits"),
        ("[" * 100_000, f"nested more than {MAX_NESTING} deep"),
        ('{"a":' * 100_000, f"nested more than {MAX_NESTING} deep"),
    ],
    ids=["comma", "wrapped", "digits", "lists", "objects"],
)
def test_damaged_json_is_refused_with_the_cause(text, message):
    with pytest.raises(BadInputError, match=f"^line 1: .*{message}"):
        found(text)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("squeue-21.08-running", ("26515966", "RUNNING", 1, 1, 67108864000, 0, None, 1814400)),
        ("sacct-23.02-running", ("4", "RUNNING", 4, 1, 32 * GIB, 2, 83853331, 432000)),
        ("sacct-23.11-many-steps", ("2710593", "RUNNING", 20, 1, 160 * GIB, 0, 46770, 414720)),
        ("scontrol-23.11-running", ("2710594", "RUNNING", 1, 1, 8 * GIB, 0, None, 1814400)),
        ("slurmrestd-23.02-job-running", ("310", "RUNNING", 32, 16, None, 0, None, 3600)),
        ("slurmrestd-24.05-job-gpu-pending", ("2", "PENDING", 1, 1, 512 * MIB, 4, 0, 60)),
        ("slurmrestd-24.11-db-timeout", ("6357", "TIMEOUT", 1, 1, 512 * MIB, 0, 65, 60)),
        ("slurmrestd-25.11-job-gpu-running", ("4716", "RUNNING", 1, 1, 512 * MIB, 1, None, 60)),
    ],
)
def test_other_sites_json_gives_its_true_values(shared, name, expected):
    job = job_in((shared / "public" / "json" / f"{name}.json").read_text())
    assert summary(job) == expected
    assert {step.cpu_seconds for step in job.steps} <= {None}


def test_a_real_error_is_quoted(shared):
    (skipped,) = found((shared / "public" / "json" / "slurmrestd-25.11-job-not-found.json").read_text())
    assert "Invalid job id specified" in skipped.cause


def test_the_recorded_clusters_json_says_what_its_table_says(shared):
    folder = shared / "slurm-22.05"
    jobs = [job for path in folder.glob("sacct.*.json") for job in jobs_in(path.read_text())]
    assert len(jobs) == 12
    assert_same_as_in_table(jobs, saved((folder / "sacct-P.all.txt").read_text()), SAME_STEP_IN_A_TABLE)


def test_the_recorded_clusters_queue_gives_its_true_values(shared):
    jobs = jobs_in((shared / "slurm-22.05" / "squeue.json").read_text())
    assert [job.state for job in jobs] == ["COMPLETED"] * 2 + ["RUNNING"] * 3 + ["PENDING"]
    job = job_in((shared / "slurm-22.05" / "slurmrestd-job.gpu-second.json").read_text())
    assert (job, job.user, job.placements[0].gpu_indices) == (the("5", jobs), "bob", (1,))
