import json
import random
import re
import subprocess
import sys
from dataclasses import asdict, replace

import pytest

from jobgauge.analysis.drawing.charts import charts_of
from jobgauge.model.catalogue import CATALOGUE
from jobgauge.model.job import UNNAMED_STEP, Job, Placement, Step
from jobgauge.series.block import JobSeries
from tests.analysis.builders import report_of, report_on, step
from tests.support.jobs import GIB, START, make_job
from tests.support.series import make_block

COUNTS, SIZES = [None, 0, 1, 2, 7, 10**6], [None, 0, 1, GIB, 2**62]
TIMES, SPANS = [None, 0, START, START + 3600, START + 10**7], [None, 0, 1, 3600, 10**9]
JOB_FACTS = {
    "state": ["PENDING", "RUNNING", "FAILED", "CANCELLED", "UNKNOWN", "NOVEL"],
    "placements": [(Placement("node1"),), (Placement("node1", 3), Placement("node2", 5))],
    "node_names": [(), ("node1", "node2")],
    **{name: [{"cpu": 0, "billing": 0}, {"cpu": 1}] for name in ("requested_tres", "allocated_tres")},
    **dict.fromkeys(["nodes", "cpus", "gpus", "tasks", "threads_per_core"], COUNTS),
    **dict.fromkeys(["memory_bytes", "memory_per_cpu_bytes", "memory_per_node_bytes"], SIZES),
    **dict.fromkeys(["submit_time", "start_time", "end_time"], TIMES),
    **dict.fromkeys(["elapsed_s", "time_limit_s"], SPANS),
}
STEP_FACTS = {
    "step_id": ["0", "1", "extern", UNNAMED_STEP],
    "cpu_seconds": SPANS,
    **dict.fromkeys(["nodes", "tasks"], COUNTS),
    **dict.fromkeys(["largest_task_memory_bytes", "all_tasks_memory_bytes"], SIZES),
    **dict.fromkeys(["start_time", "end_time", "measured_at"], TIMES),
}


def odd_run(seed):
    """A wasteful job, so that the rules are reached, with some facts unknown, extreme or at odds."""
    dice = random.Random(seed)
    odds = dice.choice([0.1, 0.3, 0.8])

    def altered(record, facts):
        return replace(record, **{name: dice.choice(facts[name]) for name in facts if dice.random() < odds})

    steps = tuple(altered(step(busy=1), STEP_FACTS) for _ in range(dice.randrange(4)))
    blocks = []
    for node in ("node1", "node2")[: dice.randrange(3)]:
        for metric in dice.sample(list(CATALOGUE), dice.choice([3, len(CATALOGUE)])):
            seconds = dice.choice([[0], [3599], [0, 10**6], range(100, 3601, 100), range(100, 3601, 100)])
            values = [dice.choice([0, 1, 1, -1, 3e38])] * len(seconds)
            rows = dict.fromkeys(range(4), values) if metric == "cpu_used" else values
            blocks.append(make_block(metric, rows, node=node, seconds=seconds))
    return altered(make_job(steps=steps, time_limit_s=86_400), JOB_FACTS), JobSeries(tuple(blocks))


@pytest.mark.filterwarnings("error")
def test_any_job_gives_a_report_and_charts_with_only_finite_figures():
    found = set()
    for seed in range(1000):
        job, series = odd_run(seed)
        report = report_of(job, series, min_runtime=0)
        text = json.dumps([asdict(report), *(vars(line) for line in lines_of(series, job))], allow_nan=False)
        assert not re.search(r"\b(nan|inf|None)\b", text), seed
        assert not re.search(r"=(0[MG]?$|-)", "\n".join(report.suggestion.sbatch), re.MULTILINE), seed
        found |= {finding.id for finding in report.findings}
    assert found >= {"idle-cpus", "serial-code", "memory-overrequest", "time-overrequest", "metadata-storm"}


def lines_of(series, job):
    return [line for chart in charts_of(series, job) for line in chart.lines]


def test_a_job_of_which_nothing_is_known_has_no_figures():
    report = report_of(Job("1", "COMPLETED", START, steps=(Step("batch"),)))
    figures = {name: value for name, value in vars(report.usage).items() if value is not None}
    assert {name for name, value in figures.items() if value != {}} == {"not_measured"}
    assert (report.billing_hours, report.findings, report.metrics) == (None, [], {})


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        ({"state": "PENDING", "start_time": None}, "the job has not started"),
        ({"state": "CANCELLED", "start_time": None}, "the job never started"),
        ({"state": "RUNNING"}, "no agent or sstat has reported it yet"),
    ],
)
def test_a_missing_figure_comes_with_its_reason(facts, reason):
    assert report_on(**facts).usage.not_measured == {"cpu_seconds": reason, "memory_peak_bytes": reason}


def test_disk_figures_come_from_the_steps_that_read_and_wrote_most():
    reader = step("0", disk_read_bytes_per_task=9, disk_written_bytes_per_task=0)
    usage = report_on(step(), reader, step("1", disk_written_bytes_per_task=5)).usage
    assert (usage.disk_read_bytes_per_task, usage.disk_written_bytes_per_task) == (9, 5)


def test_a_report_without_series_does_not_load_numpy():
    program = """
import sys
from jobgauge.analysis.drawing.charts import charts_of
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.report import analyse
from jobgauge.model.job import Job, Step
from jobgauge.model.run import Run
from jobgauge.series.block import JobSeries

batch = Step("batch", cpu_seconds=600, largest_task_memory_bytes=1)
job = Job("1", "COMPLETED", 1, start_time=1, elapsed_s=600, nodes=1, cpus=8, steps=(batch,))
report = analyse(Run.first_seen(job), JobSeries(), Limits())
print(report.findings[0].id, charts_of(JobSeries(), job), "numpy" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "serial-code [] False\n"
