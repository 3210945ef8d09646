"""Saved output that lacks columns, rows or times."""

from dataclasses import replace

import pytest

from jobgauge.analysis.usage import caveats
from jobgauge.model.job import UNDATED, UNKNOWN_STATE, Job, Step
from tests.analysis.builders import cpu_finding, finding, options, report_of, saved_job, untimed
from tests.support.jobs import GIB, MIB, START

SCRIPT = untimed("batch", memory=16 * MIB, cpu_seconds=1)
SEFF = {"cpu_seconds": 7200, "fullest_step_memory_bytes": GIB, "fullest_step_is_one_task": True}


def in_gib(report):
    low, high = report.usage.memory_peak_range_bytes
    return tuple(round(amount / GIB, 1) for amount in (low, report.usage.memory_peak_bytes, high))


@pytest.mark.parametrize(
    ("steps", "facts", "expected"),
    [
        pytest.param([untimed("0", memory=3 * GIB)], {}, (3, 24, 24), id="a task for each CPU fits"),
        pytest.param([untimed("0", memory=3 * GIB, cpus=2)], {}, (3, 6, 6), id="the step's own CPUs"),
        pytest.param([untimed("0", memory=3 * GIB)], {"tasks": 2}, (3, 6, 24), id="the job's tasks"),
        pytest.param([untimed("0", memory=5 * GIB)], {}, (5, 5, 32), id="it would not fit"),
        pytest.param([untimed("0", memory=GIB)], {"memory_bytes": None}, (1, 1, 8), id="nothing to fit"),
        pytest.param(
            [untimed("0", memory=GIB), untimed("1", memory=5 * GIB)], {}, (5, 5, 32), id="one misfit"
        ),
        pytest.param(
            [untimed(str(number), memory=2 * GIB, tasks=1, cpus=1) for number in range(4)],
            {},
            (2, 2, 8),
            id="steps that may have overlapped",
        ),
        pytest.param(
            [untimed(str(number), memory=2 * GIB, tasks=1, elapsed_s=900) for number in range(4)],
            {},
            (2, 2, 2),
            id="steps that had no room to overlap",
        ),
        pytest.param(
            [
                untimed(str(n), memory=GIB, tasks=1, cpus=1, start_time=START + 9 * n, elapsed_s=9)
                for n in (0, 1)
            ],
            {},
            (1, 1, 1),
            id="starts and lengths without ends",
        ),
        pytest.param(
            [untimed("0", memory=GIB, all_tasks_memory_bytes=3 * GIB)], {}, (1, 3, 3), id="Slurm's own sum"
        ),
        pytest.param(
            [untimed("0", memory=GIB, tasks=4, all_tasks_memory_bytes=2 * GIB, elapsed_s=16)],
            {},
            (1, 2, 4),
            id="a brief step's sum may lack tasks",
        ),
        pytest.param(
            [untimed("0", memory=2 * GIB, tasks=8, mean_task_memory_bytes=GIB)],
            {},
            (2, 8, 16),
            id="the mean narrows the estimate alone",
        ),
        pytest.param(
            [untimed("0", memory=GIB)],
            {"fullest_step_memory_bytes": 4 * GIB, "fullest_step_is_one_task": False},
            (1, 4, 8),
            id="seff knew the tasks",
        ),
    ],
)
def test_memory_without_task_counts_or_times(steps, facts, expected):
    assert in_gib(report_of(saved_job(SCRIPT, *steps, **facts))) == expected


def test_one_tasks_peak_is_not_passed_off_as_the_jobs():
    report = report_of(saved_job(SCRIPT, untimed("0", memory=int(3.8 * GIB), cpu_seconds=28_000)))
    assert report.usage.memory_efficiency == 0.95
    assert finding(report, "memory-overrequest") is None
    assert report.hints == ["For more, give sacct's output with the column NTasks."]


def test_a_smaller_request_allows_for_a_task_on_every_cpu():
    report = report_of(saved_job(SCRIPT, untimed("0", memory=GIB, cpu_seconds=28_000)))
    assert "Allowing for up to 8 tasks" in finding(report, "memory-overrequest").message
    assert options(report) == ["--mem=11G"]


def test_no_number_of_tasks_is_suggested_from_a_guess():
    steps = [untimed(str(number), tasks=1, cpus=1, cpu_seconds=2000, memory=8 * GIB) for number in range(3)]
    report = report_of(saved_job(SCRIPT, *steps))
    assert finding(report, "idle-cpus")
    assert options(report) == []


@pytest.mark.parametrize("killed", [{"state": "OUT_OF_MEMORY"}, {"state": None, "exit_code": "0:125"}])
@pytest.mark.parametrize("memory", [0, None])
def test_a_step_that_was_killed_between_samples_leaves_memory_unknown(killed, memory):
    usage = report_of(saved_job(SCRIPT, untimed("0", memory=memory, **killed), state="FAILED")).usage
    assert usage.memory_peak_bytes is None
    assert usage.not_measured["memory_peak_bytes"] == "it ran out of memory, and no sample shows its peak"


@pytest.mark.parametrize("state", ["TIMEOUT", "FAILED", "CANCELLED"])
def test_a_job_that_was_cut_short_has_a_cpu_figure_that_is_only_a_floor(state):
    report = report_of(saved_job(state=state, cpu_seconds=7200))
    assert (report.usage.cpu_efficiency, cpu_finding(report)) == (0.25, None)
    assert report.usage.caveats["cpu_seconds"] == caveats.CPU_KILLED


def test_the_jobs_own_total_counts_the_steps_that_are_left_out():
    report = report_of(saved_job(replace(SCRIPT, disk_read_bytes=5), cpu_seconds=28_800))
    usage = report.usage
    assert (usage.cpu_efficiency, usage.memory_peak_bytes, usage.disk_read_bytes) == (1, None, None)
    assert usage.not_measured["memory_peak_bytes"] == "the steps that did its work are not in the output"
    assert report.findings == []


@pytest.mark.parametrize(
    "steps",
    [
        pytest.param([SCRIPT, Step("0")], id="an unreadable row"),
        pytest.param([SCRIPT, untimed("3", memory=MIB, cpu_seconds=1)], id="a gap in the numbers"),
        pytest.param([untimed("0", memory=MIB, cpu_seconds=1)], id="no script"),
    ],
)
def test_an_incomplete_table_accuses_no_one(steps):
    assert report_of(saved_job(SCRIPT)).findings, "the whole table does"
    report = report_of(saved_job(*steps))
    assert report.findings == []
    assert "so it may have used more" in report.usage.caveats["memory_peak_bytes"]


def test_steps_of_unknown_length_do_not_show_that_every_node_was_seen():
    ranks = untimed("0", nodes=2, tasks=2, memory=MIB, cpu_seconds=1)
    assert report_of(saved_job(SCRIPT, ranks, nodes=2)).findings
    assert report_of(saved_job(SCRIPT, replace(ranks, elapsed_s=None), nodes=2)).findings == []


@pytest.mark.parametrize(("first_node_cpus", "is_judged"), [(8, True), (4, False), (None, False)])
def test_the_batch_step_can_show_that_there_was_one_node(first_node_cpus, is_judged):
    report = report_of(saved_job(replace(SCRIPT, cpus=first_node_cpus), nodes=None))
    assert (bool(report.findings), report.nodes) == (is_judged, None)


@pytest.mark.parametrize(("gpus", "severity"), [(0, "warning"), (None, "note")])
def test_idle_cpus_that_may_have_fed_a_gpu_are_only_noted(gpus, severity):
    assert cpu_finding(report_of(saved_job(cpu_seconds=3600, gpus=gpus))).severity == severity


def test_shards_spare_the_cpus_that_feed_them():
    assert report_of(saved_job(cpu_seconds=3600, allocated_tres={"gres/shard": 2})).findings == []


def test_seff_alone_gives_its_figures_and_a_request_that_covers_other_steps():
    report = report_of(saved_job(**SEFF))
    assert (report.usage.cpu_efficiency, in_gib(report)) == (0.25, (1, 1, 1))
    assert options(report) == ["--mem=12G"]
    assert report_of(saved_job(**SEFF, nodes=2)).findings == []


def test_sstat_is_taken_to_be_of_the_moment_of_the_run_time():
    look = Step("batch", cpu_seconds=14_400, measured_at=UNDATED)
    usage = report_of(saved_job(look, state="RUNNING", start_time=START)).usage
    assert (usage.cpu_efficiency, usage.caveats["cpu_seconds"]) == (0.5, caveats.CPU_UNDATED)
    ended = report_of(saved_job(look, start_time=START, end_time=START + 3600))
    assert (ended.usage.cpu_seconds, ended.usage.cpu_efficiency, ended.findings) == (14_400, None, [])


def test_a_running_jobs_total_covers_only_its_ended_steps():
    look = Step("1", cpu_seconds=1000, measured_at=UNDATED)
    assert report_of(saved_job(state="RUNNING", cpu_seconds=500)).usage.cpu_seconds is None
    assert report_of(saved_job(look, state="RUNNING", cpu_seconds=500)).usage.cpu_seconds == 1500


def test_output_without_a_state_is_measured_but_not_judged():
    report = report_of(saved_job(SCRIPT, state=UNKNOWN_STATE, cpu_seconds=2))
    assert report.verdict.text == "The saved output does not give its state, so it is not judged."
    assert (report.usage.cpu_seconds, report.findings) == (2, [])
    assert report.hints == ["For more, give sacct's output with the column State."]


@pytest.mark.parametrize(
    ("state", "elapsed_s", "started"),
    [
        ("CANCELLED", 5, True),
        ("CANCELLED", 0, False),
        ("CANCELLED", None, None),
        ("FAILED", 0, None),
        ("COMPLETED", 0, True),
        ("PENDING", None, False),
    ],
)
def test_no_start_time_does_not_mean_that_it_never_started(state, elapsed_s, started):
    report = report_of(Job("1", state, UNDATED, elapsed_s=elapsed_s))
    assert report.started is started
    assert ("before it started" in report.verdict.text) == (state == "CANCELLED" and started is False)


@pytest.mark.parametrize("state", ["COMPLETED", UNKNOWN_STATE, "RUNNING"])
def test_no_time_is_invented(state):
    report = report_of(saved_job(state=state))
    assert (report.timeline, [snapshot.time for snapshot in report.snapshots]) == ([], [None])


def test_a_running_job_without_usage_is_told_the_command_that_gives_it():
    (hint,) = report_of(saved_job(state="RUNNING", job_id="7_2", raw_id=9)).hints
    assert hint.startswith("For its use so far: sstat -a -P")
    assert hint.endswith("-j 9")


@pytest.mark.parametrize(
    ("job_id", "count"),
    [
        ("7_[1-9:2,20%4]", 6),
        ("7_[0-3999999999]", 4_000_000_000),
        ("7_[1-5,7", None),
        ("7_[1-5,...]", None),
        ("7_3", None),
    ],
)
def test_a_waiting_range_is_counted_without_being_listed(job_id, count):
    assert report_of(Job(job_id, "PENDING", UNDATED)).array_tasks == count


def test_more_in_seff_than_the_steps_explain_stops_a_smaller_request():
    job = saved_job(SCRIPT, untimed("0", memory=GIB), fullest_step_memory_bytes=30 * GIB)
    assert finding(report_of(job), "memory-overrequest") is None
