from dataclasses import replace

from jobgauge.analysis.drawing.charts import charts_of
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.report import analyse
from jobgauge.model.catalogue import ABSENT, CATALOGUE
from jobgauge.model.run import Run
from jobgauge.series.block import JobSeries
from tests.support.every_metric import make_reason
from tests.support.jobs import make_job
from tests.support.series import make_block, make_series

BUSY = make_block("cpu_busy", [1, 2])


def report_on(*blocks, **facts):
    return analyse(Run.first_seen(make_job(**facts)), JobSeries(blocks), Limits())


def test_a_sampled_job_has_a_figure_or_a_reason_for_every_metric():
    report = report_on(
        BUSY, make_reason(["cpu_power"], "forbidden"), make_reason(["ipc"], "no PMU", value=ABSENT)
    )
    assert sorted([*report.metrics, *report.not_measured]) == sorted(CATALOGUE)
    assert (report.not_measured["cpu_power"], report.not_measured["ipc"]) == ("forbidden", "no PMU")
    assert report.not_measured.keys() - report.absent == {"cpu_power"}


def test_a_job_that_no_agent_saw_has_no_reasons():
    assert report_on().not_measured == {}


def test_the_reason_that_held_longest_comes_first():
    brief, long = (
        make_reason(["ipc"], "busy"),
        make_reason(["ipc"], "forbidden", node="node2", seconds=[30, 60]),
    )
    assert report_on(BUSY, brief, long).not_measured["ipc"] == "forbidden; busy"


def test_a_metric_with_figures_and_a_fault_is_partly_measured():
    report = report_on(BUSY, make_reason(["cpu_busy"], "hung", node="node2"))
    assert (report.partly_measured, "cpu_busy" in report.not_measured) == ({"cpu_busy": "hung"}, False)


def test_a_broken_gpu_driver_concerns_only_jobs_with_gpus():
    blocks = (BUSY, make_reason(["acc_power"], "NVML hangs"))
    assert report_on(*blocks, gpus=1).not_measured["acc_power"] == "NVML hangs"
    assert "acc_power" in report_on(*blocks, gpus=0).absent


def test_reasons_alone_do_not_make_a_job_look_sampled():
    reason = make_reason(["cpu_busy"], "hung")
    assert replace(report_on(reason), not_measured={}, absent=[]) == report_on()
    assert charts_of(JobSeries((reason,))) == []


def test_reasons_do_not_shape_the_time_axis():
    reason = make_reason(["ipc"], "busy", seconds=[1000, 2000, 3000, 4000])
    assert charts_of(JobSeries((BUSY, reason))) == charts_of(JobSeries((BUSY,)))


def test_a_jobs_own_figures_change_no_judgement():
    blocks = make_series(make_job()).blocks
    own = [make_block(f"app.{name}", [1e12, -5]) for name in CATALOGUE]
    assert replace(report_on(*blocks, *own), metrics={}) == replace(report_on(*blocks), metrics={})
