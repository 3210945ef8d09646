"""Every shape of job, in the words that the terminal and the page share."""

import pytest

from jobgauge.model.job import UNDATED, UNNAMED_JOB, Step
from jobgauge.render.details import details_of, timeline_in_words
from jobgauge.render.gauges import gauges_of
from jobgauge.render.html import render_html_file
from jobgauge.render.step_rows import step_table
from jobgauge.render.terminal.report import print_reports
from jobgauge.render.titles import job_name, run_labels
from tests.analysis.builders import report_of, report_on, saved_job, step, untimed
from tests.support.jobs import GIB, START


@pytest.mark.parametrize(
    ("facts", "label", "text"),
    [
        ({}, "Given", "8 CPUs, 32 GiB"),
        ({"state": "CANCELLED", "elapsed_s": None}, "Resources", "8 CPUs, 32 GiB"),
        ({"memory_bytes": None, "memory_per_node_bytes": GIB}, "Given", "8 CPUs, 1 GiB a node"),
        ({"gpus": 2, "allocated_tres": {"gres/gpu:l4": 2}}, "Given", "8 CPUs, 32 GiB, 2 l4 GPUs"),
        ({"job_id": "7_[1-9%2]"}, "Array", "9 tasks, at most 2 at a time. The figures are for each."),
        ({"job_id": "7_[1-9,1"}, "Array", "Several tasks. The figures are for each."),
        ({"job_id": "7+1"}, "Part of", "heterogeneous job 7. The figures are for component 1 alone."),
        ({"job_id": "7_12+"}, "Part of", None),
        ({"suspended_s": 90}, "Suspended", "1 min 30 s, not counted as run time"),
        ({"energy_joules": 9_000_000}, "Energy", "2.5 kWh"),
        ({"state": "TIMEOUT", "exit_code": "0:0"}, "Exit", None),
    ],
)
def test_details(facts, label, text):
    assert dict(details_of(report_of(saved_job(**facts)))).get(label) == text


@pytest.mark.parametrize(
    ("steps", "facts", "label", "words"),
    [
        ([], {}, "Time", "50 % 1 h of 2 h"),
        ([], {"time_limit_s": None}, "Time", "1 h the saved text gives no limit"),
        ([], {"time_limit_s": None, "verified": True}, "Time", "1 h it has no limit"),
        ([], {"elapsed_s": None}, "Time", "not measured 2 h allowed the saved text does not state it"),
        ([], {"elapsed_s": None, "cpu_seconds": 60}, "CPU", "1 min of CPU time, over an unknown time"),
        ([untimed("0", memory=3 * GIB)], {}, "Memory", "75 % about 24 GiB of 32 GiB"),
        ([untimed("0", memory=8 * GIB)], {}, "Memory", "25 to 100 % 8 GiB to 32 GiB of 32 GiB"),
        ([untimed("batch", all_tasks_gpu_busy=0.9)], {"gpus": 1}, "GPU", "up to 90 % of 1 GPU"),
    ],
)
def test_gauges(steps, facts, label, words):
    (gauge,) = (gauge for gauge in gauges_of(report_of(saved_job(*steps, **facts))) if gauge.label == label)
    assert " ".join(filter(None, (gauge.figure, gauge.text, gauge.why_missing))) == words


def test_a_run_without_its_start_is_not_said_to_have_waited_until_its_end():
    report = report_of(saved_job(submit_time=START, end_time=START + 4000))
    assert [words for _, words in timeline_in_words(report)] == ["Submitted", "Completed"]


@pytest.mark.parametrize(
    ("runs", "labels"),
    [
        ([{}], [None]),
        ([{"restarts": 2}], ["run 3"]),
        ([{"submit_time": 9}, {"submit_time": 5, "state": "REQUEUED"}], ["run 2 of 2", "run 1 of 2"]),
        ([{"restarts": 1}, {"restarts": 2}], ["run 2 of 3", "run 3 of 3"]),
        ([{}, {}], ["1 of 2 with this id", "2 of 2 with this id"]),
        ([{"cluster": "a"}, {"cluster": "b"}], ["on a", "on b"]),
        ([{"job_id": UNNAMED_JOB}] * 2, [None, None]),
    ],
)
def test_runs_are_told_apart(runs, labels):
    assert run_labels([report_of(saved_job(**facts)) for facts in runs]) == labels


def test_the_title_names_the_run_in_the_terminal_and_on_the_page(capsys):
    reports = [report_on(state="REQUEUED"), report_on(start_time=START + 9000)]
    print_reports(reports, None)
    assert "Job 100 (solve), run 2 of 2: Completed" in capsys.readouterr().out
    assert "<h1>Job 100, run 2 of 2 " in render_html_file([(report, []) for report in reports])
    assert job_name(report_of(saved_job(job_id=UNNAMED_JOB))) == "Job without an id"


def test_a_long_table_keeps_the_steps_that_matter():
    odd = {500: {"state": "FAILED"}, 600: {"memory": GIB}, 700: {"span": (0, 99)}}
    steps = [step(str(number), **{"span": (0, 1), **odd.get(number, {})}) for number in range(1000)]
    report = report_on(step(), *steps)
    columns, left_out = step_table(report.steps, 12)
    assert len(columns[0].cells) == 12
    assert {"batch", "500", "600", "700"} <= set(columns[0].cells)
    assert left_out.startswith("12 of 1,001 steps")


def test_a_steps_name_stays_text(capsys):
    report = report_on(step("0", name="[red]<i>\x1b[2J"))
    print_reports([report], None)
    assert r"[red]<i>\x1b[2J" in capsys.readouterr().out
    assert r"[red]&lt;i&gt;\x1b[2J" in render_html_file([(report, [])])


def test_a_narrow_terminal_drops_columns_instead_of_folding_them(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    print_reports([report_on(step("0", name="solver", cpus=8, disk_read_bytes=GIB))], None)
    (heading,) = (line for line in capsys.readouterr().out.splitlines() if "Run time" in line)
    assert "Largest task" in heading
    assert "Read" not in heading


def test_each_caveat_reaches_the_terminal_and_the_page(capsys):
    busy = Step("batch", cpu_seconds=9, largest_task_memory_bytes=GIB, disk_read_bytes=1, measured_at=UNDATED)
    report = report_of(saved_job(busy, state="RUNNING", energy_joules=5))
    print_reports([report], None)
    shown, page = " ".join(capsys.readouterr().out.split()), render_html_file([(report, [])])
    assert len(report.usage.caveats) == 4
    for caveat in report.usage.caveats.values():
        assert caveat in shown
        assert caveat.replace("'", "&#39;") in page


def test_a_command_in_a_hint_stays_on_one_line(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    report = report_of(saved_job(state="RUNNING"))
    print_reports([report], None)
    assert report.hints[0] in capsys.readouterr().out.splitlines()[-1]
