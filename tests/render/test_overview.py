import re

from jobgauge.render.html import render_html_file
from jobgauge.render.overview import overview_of
from jobgauge.render.terminal.report import print_reports
from tests.analysis.builders import report_of, report_on, saved_job, step
from tests.support.jobs import GIB


def array():
    tasks = [report_on(step(busy=n, memory=n * 4 * GIB), job_id=f"7_{n}") for n in range(1, 8)]
    return [
        *tasks,
        report_on(job_id="7_8", state="FAILED", name="<b>x</b>"),
        report_on(step(busy=0.01), job_id="7_9", state="RUNNING"),
        report_of(saved_job(job_id="7_[10-100%2]", state="PENDING", elapsed_s=0)),
    ]


def test_an_array_gets_a_line_for_each_task_and_a_summary(capsys):
    print_reports(array(), None)
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert sum(line.startswith("7_") for line in lines) == 10
    assert "Array 7, 100 tasks: 91 PENDING, 7 COMPLETED, 1 FAILED, 1 RUNNING" in lines
    assert "Memory peak 7 4 GiB 16 GiB 28 GiB" in lines
    assert "Idle CPUs 3 jobs" in lines
    assert lines[-1].startswith("One in full: add --job 7_8.")
    assert "Details" not in lines


def test_only_ended_jobs_with_a_figure_are_in_its_spread():
    cpu = overview_of(array()).distributions[0]
    assert (cpu.count, cpu.figures) == (7, ("12 %", "50 %", "88 %"))
    assert cpu.bins == (0, 1, 1, 1, 0, 1, 1, 1, 1, 0)


def test_a_handful_of_jobs_and_the_runs_of_one_stay_in_full(capsys):
    for reports in (array()[:5], [report_on()] * 8):
        print_reports(reports, None)
        assert capsys.readouterr().out.count("\nDetails\n") == len(reports)


def test_the_page_leads_from_the_overview_to_every_report():
    page = render_html_file([(report, []) for report in array()])
    links = re.findall(r'href="#([\w-]+)"', page)
    assert len(links) == 10
    assert links == re.findall(r'<article class="report" id="([\w-]+)"', page)
    assert "<b>x" not in page
