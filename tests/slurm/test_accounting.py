"""Runs and steps from sacct, and running steps from sstat."""

import pytest

from jobgauge.model.job import Step
from jobgauge.slurm.records.sacct import parse_sacct
from jobgauge.slurm.records.sstat import COLUMNS, parse_sstat
from tests.slurm.recordings import DELIMITER, EARLY, RECORDED_COLUMNS, accounted, edited, recording, the
from tests.support.jobs import MIB


def test_an_ended_step_has_its_times_and_final_usage():
    assert the("1", accounted("late")).steps == (
        Step(
            "batch",
            name="batch",
            state="COMPLETED",
            start_time=EARLY - 10,
            end_time=EARLY + 4,
            nodes=1,
            tasks=1,
            cpu_seconds=1.017,
            largest_task_memory_bytes=107843584,
            all_tasks_memory_bytes=107843584,
            disk_read_bytes_per_task=4123,
            disk_written_bytes_per_task=1,
            cpus=1,
            elapsed_s=14,
            exit_code="0:0",
            mean_task_memory_bytes=107843584,
            disk_read_bytes=4123,
            disk_written_bytes=1,
            memory_bytes=300 * MIB,
        ),
    )


def test_accountings_stand_in_for_a_short_job_gives_it_no_name_and_not_to_root():
    real, stand_in = (
        "normal|~|alice|~|1001|~|physics|~|normal|~|main",
        "allocation|~|alice|~|0|~|physics|~||~|",
    )
    job = the(
        "1",
        parse_sacct(
            edited(recording("sacct.late.txt"), {real: stand_in}), DELIMITER, EARLY, RECORDED_COLUMNS
        ),
    )
    assert (job.name, job.uid, job.user) == (None, None, "alice")


def test_accounting_has_no_usage_for_a_running_step():
    _, step = the("2", accounted("early")).steps
    size = {"nodes": 2, "tasks": 2, "cpus": 2, "memory_bytes": 800 * MIB}
    assert step == Step("0", "solve", "RUNNING", step.start_time, elapsed_s=step.elapsed_s, **size)


def test_a_total_that_misses_a_task_is_unknown():
    _, step = the("2", accounted("late")).steps
    assert (step.tasks, step.largest_task_memory_bytes, step.all_tasks_memory_bytes) == (2, 128704512, None)


def test_a_step_that_died_before_any_sample_has_only_its_cpu_time():
    (step,) = the("14", accounted("late")).steps
    assert (step.state, step.cpu_seconds, step.largest_task_memory_bytes) == ("OUT_OF_MEMORY", 0.118, None)
    assert (step.disk_read_bytes_per_task, step.disk_written_bytes_per_task) == (None, None)


@pytest.mark.parametrize(
    ("job_id", "expected"),
    [
        ("11", [("REQUEUED", 5, 600, ["CANCELLED"]), ("COMPLETED", 9, 600, ["COMPLETED"])]),
        ("16", [("RESIZING", 6, None, ["RESIZING"]), ("COMPLETED", 12, None, [])]),
    ],
)
def test_each_run_of_a_job_has_its_own_steps(job_id, expected):
    runs = [job for job in accounted("late") if job.job_id == job_id]
    assert [(j.state, j.elapsed_s, j.time_limit_s, [s.state for s in j.steps]) for j in runs] == expected


def test_sstat_gives_dated_usage_by_job():
    steps = parse_sstat(recording("sstat.early.txt"), EARLY, COLUMNS[:-1])
    assert {job: [step.step_id for step in steps[job]] for job in steps} == {
        "1": ["batch"],
        "2": ["batch", "0"],
    }
    assert steps["2"][1] == Step(
        "0",
        tasks=2,
        cpu_seconds=1,
        largest_task_memory_bytes=128704512,
        disk_read_bytes_per_task=44968,
        disk_written_bytes_per_task=1,
        measured_at=EARLY,
        mean_task_memory_bytes=steps["2"][1].mean_task_memory_bytes,
        disk_read_bytes=89936,
        disk_written_bytes=2,
    )


def test_what_tasks_hold_at_the_moment_is_not_taken_for_their_peaks():
    ((step,),) = parse_sstat("7.0|8|900M|mem=16M|mem=2M|mem=2M||\n", EARLY).values()
    assert (step.largest_task_memory_bytes, step.all_tasks_memory_bytes) == (900 * MIB, None)


def test_an_odd_cell_costs_only_itself():
    text = edited(recording("sacct.late.txt"), {"|~|00:01.017|~|1|~|107843584": "|~|00:01.017|~|1|~|lots"})
    jobs = parse_sacct(text, DELIMITER, EARLY, RECORDED_COLUMNS)
    assert len(jobs) == len(accounted("late"))
    assert (jobs[0].steps[0].cpu_seconds, jobs[0].notes) == (
        1.017,
        ("MaxRSS='lots' is not a size such as 500M or 1.5G.",),
    )


def test_no_output_is_no_jobs():
    assert (parse_sacct("", DELIMITER, EARLY), parse_sstat("", EARLY)) == ([], {})


@pytest.mark.parametrize("text", ["Welcome to the cluster\n", f"1{DELIMITER}1{DELIMITER}\n"])
def test_other_columns_are_refused(text):
    with pytest.raises(ValueError, match="does not have the columns"):
        parse_sacct(text, DELIMITER, EARLY)
    with pytest.raises(ValueError, match="does not have the columns"):
        parse_sstat(text, EARLY)
