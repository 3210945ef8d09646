import pytest

from jobgauge.model.errors import BadInputError
from jobgauge.model.job import Step
from jobgauge.slurm.asking.commands import SlurmError, SlurmMissingError, SlurmTimeoutError
from jobgauge.slurm.asking.lookup import look_up
from tests.slurm.recordings import EARLY, accounted, queued
from tests.support.jobs import MIB, START, make_job

RUNNING = make_job(state="RUNNING")
RANGE = "4_[1,3,5,7,9,20%2]"


@pytest.mark.parametrize(
    ("job_id", "expected"),
    [
        ("1", [("1", "COMPLETED")]),
        ("5", [("5_1", "COMPLETED"), ("5_2", "COMPLETED"), ("5_3", "COMPLETED")]),
        ("5_2", [("5_2", "COMPLETED")]),
        ("6", [("5_1", "COMPLETED")]),
        ("5_[2-9%2]", [("5_2", "COMPLETED"), ("5_3", "COMPLETED")]),
        ("8", [("8+0", "COMPLETED"), ("8+1", "COMPLETED")]),
        ("8+1", [("8+1", "COMPLETED")]),
        ("11", [("11", "REQUEUED"), ("11", "PENDING")]),
        ("4", [(RANGE, "PENDING")]),
        ("4_[1-30]", [(RANGE, "PENDING")]),
        ("4_20", [("4_20", "PENDING")]),
    ],
)
def test_an_id_finds_every_run_that_it_names_oldest_first(slurm, job_id, expected):
    slurm.now, slurm.in_queue = EARLY, queued("midway")
    slurm.records = [job for job in accounted("late") if (job.job_id, job.state) != ("11", "COMPLETED")]
    assert [(job.job_id, job.state) for job in look_up(slurm, job_id)] == expected


@pytest.mark.parametrize("task", ["7_0", "7_4", "7_8", "7_20"])
def test_a_task_inside_a_pending_range_has_the_ranges_request_and_no_raw_id(slurm, task):
    slurm.in_queue = slurm.records = [make_job(job_id="7_[0-9:4,20%3]", raw_id=7, state="PENDING")]
    (job,) = look_up(slurm, task)
    assert (job.job_id, job.raw_id, job.cpus) == (task, None, 8)


@pytest.mark.parametrize("job_id", ["99", "7_3", "7_12", "8_4", "7+4"])
def test_an_unknown_id_is_bad_input(slurm, job_id):
    slurm.in_queue = slurm.records = [make_job(job_id="7_[0-9:4,20%3]", raw_id=7, state="PENDING")]
    with pytest.raises(BadInputError, match="Slurm knows no job"):
        look_up(slurm, job_id)


def test_a_running_job_has_the_controllers_word_and_all_its_steps(slurm):
    done, live = Step("0", cpu_seconds=5), Step("1", largest_task_memory_bytes=MIB, measured_at=START)
    slurm.in_queue, slurm.live_steps = [make_job(state="RUNNING", time_limit_s=9000)], (live,)
    slurm.records = [make_job(state="PENDING", steps=(done,))]
    (job,) = look_up(slurm, "100")
    assert (job.state, job.time_limit_s, job.steps, job.threads_per_core) == (
        "RUNNING",
        9000,
        (done, live),
        2,
    )


def test_an_ended_job_has_accountings_word_and_the_controllers_details(slurm):
    slurm.in_queue, slurm.records = [make_job(state="FAILED", command="run.sh")], [make_job(state="TIMEOUT")]
    (job,) = look_up(slurm, "100")
    assert (job.state, job.command) == ("TIMEOUT", "run.sh")


def test_the_queue_is_not_asked_for_a_job_that_ended_long_ago(slurm):
    slurm.now, slurm.records = START + 86400, [make_job()]
    assert (len(look_up(slurm, "100")), slurm.asked("queue")) == (1, [])


@pytest.mark.parametrize("method", ["accounted", "queue", "with_live_usage", "site"])
def test_one_failing_command_becomes_a_note(slurm, method):
    slurm.in_queue = slurm.records = [RUNNING]
    slurm.failures[method] = SlurmError("it is down")
    (job,) = look_up(slurm, "100")
    assert (job.state, job.notes) == ("RUNNING", ("it is down.",))


def test_a_controller_that_is_down_is_waited_for_only_once(slurm):
    slurm.records, slurm.failures["queue"] = [RUNNING], SlurmError("it is down")
    look_up(slurm, "100")
    assert [method for method, _ in slurm.calls] == ["accounted", "queue", "request_in_script"]


@pytest.mark.parametrize(
    ("method", "error", "raised", "message"),
    [
        ("accounted", SlurmError("no database"), SlurmError, "no database"),
        ("queue", SlurmError("no controller"), SlurmError, "no controller"),
        ("accounted", SlurmTimeoutError("no answer"), SlurmTimeoutError, "no answer"),
        ("accounted", SlurmMissingError("no sacct"), SlurmMissingError, "no sacct, and no server"),
        ("accounted", SlurmError("Slurm accounting storage is disabled"), BadInputError, "knows no job"),
        ("queue", SlurmError("Invalid job id specified"), BadInputError, "knows no job"),
    ],
)
def test_a_job_is_called_unknown_only_if_no_failure_hides_it(slurm, method, error, raised, message):
    slurm.failures[method] = error
    with pytest.raises(raised, match=message):
        look_up(slurm, "100")
