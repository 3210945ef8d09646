import csv
import io
import json
import re

import pytest
from rich.cells import cell_len

from jobgauge.analysis.job_row import row_of_job
from jobgauge.analysis.limits import Limits
from jobgauge.model.job import UNNAMED_STEP, GpuUsage, Jobstats, NodeUsage, Step
from jobgauge.render.data.job_list import job_csv, job_json
from jobgauge.render.terminal.job_list import job_table
from jobgauge.series.block import JobSeries
from tests.support.job_mix import accounted_job, job_mix
from tests.support.jobs import GIB, make_job


def rows(*jobs):
    return [row_of_job(job, JobSeries(), Limits()) for job in jobs]


def cells(job, **options):
    heading, line = (re.split(r"  +", text.strip()) for text in job_table(rows(job), **options))
    return dict(zip(heading, line, strict=True))


def test_a_line():
    assert cells(accounted_job(busy_cpus=2, tasks=4, task_gib=4)) == {
        "Job": "100",
        "Name": "solve",
        "State": "COMPLETED",
        "Started": "2024-03-09 16:00",
        "Elapsed": "01:00:00",
        "CPUs": "8",
        "Mem": "32 GiB",
        "CPU": "25%",
        "Memory": "50%",
        "Time": "50%",
    }


def test_memory_starts_at_the_best_estimate_and_not_at_one_tasks_peak():
    step = Step("0", nodes=1, tasks=8, largest_task_memory_bytes=4 * GIB, all_tasks_memory_bytes=30 * GIB)
    assert cells(make_job(steps=(step,)))["Memory"] == "94%"
    unnamed = Step(UNNAMED_STEP, largest_task_memory_bytes=GIB)
    assert cells(make_job(tasks=8, steps=(unnamed,)))["Memory"] == "3-25%"


def test_accountings_gpu_use_shows_as_the_bound_that_it_is():
    step = Step("0", all_tasks_gpu_busy=0.87, all_tasks_gpu_memory_bytes=GIB)
    sampled = Jobstats(3600, (NodeUsage("node1", gpus=(GpuUsage("0", 0.87),)),))
    assert cells(make_job(gpus=1, steps=(step,)))["GPU"] == "0-87%"
    assert cells(make_job(gpus=1, jobstats=sampled))["GPU"] == "87%"


def test_unknown_is_never_zero():
    line = cells(make_job(state="PENDING", start_time=None, elapsed_s=0, gpus=2))
    assert [line[title] for title in ("Started", "Elapsed", "CPU", "Memory", "GPU", "Time")] == ["-"] * 6
    assert cells(accounted_job(busy_cpus=0.01))["CPU"] == "<1%"


@pytest.mark.parametrize("width", [45, 60, 80, 100, 200])
def test_the_table_fits_and_stays_aligned(width):
    long_range = make_job(job_id=f"7_[{','.join(map(str, range(1, 99, 2)))}]", name="日本語" * 30)
    lines = job_table(rows(*job_mix(), long_range), width)
    (taken,) = set(map(cell_len, lines))
    assert taken <= width
    assert {"Job", "State", "CPU", "Memory"} <= set(lines[0].split())


def test_a_name_cannot_steer_the_terminal():
    job = make_job(name="a\x1b[2J\nb\u202e\x7f😀")
    assert cells(job)["Name"] == r"a\x1b[2J\nb\u202e\x7f😀"
    assert "\x1b" not in job_csv(rows(job), for_terminal=True)
    text = job_json(rows(job))
    assert (text.isascii(), "\x7f" in text, json.loads(text)["jobs"][0]["name"]) == (True, False, job.name)


@pytest.mark.parametrize(
    ("facts", "coloured"),
    [
        ({}, ["12%", "3%"]),
        ({"elapsed_s": 60}, []),
        ({"state": "CANCELLED"}, []),
        ({"state": "FAILED"}, ["FAILED"]),
        ({"busy_cpus": 4, "task_gib": 30, "threads_per_core": 2}, []),
    ],
)
def test_only_a_fair_finding_or_a_failure_is_coloured(facts, coloured):
    _, line = job_table(rows(accounted_job(**{"busy_cpus": 1, "task_gib": 1, **facts})), colour=True)
    assert re.findall(r"\x1b\[3\dm *(\S+?) *\x1b", line) == coloured


@pytest.mark.parametrize("name", ["=1+1", "+x", "-x", "@x", "\tx", "\rx", " =1"])
def test_a_formula_stays_text_in_csv(name):
    (row,) = csv.DictReader(io.StringIO(job_csv(rows(accounted_job(name=name, account=name))), newline=""))
    assert (row["name"], row["account"]) == (f"'{name}", f"'{name}")


def test_csv_keeps_numbers_and_ordinary_text():
    (row,) = csv.DictReader(io.StringIO(job_csv(rows(accounted_job(name='a,"b"\n=c'))), newline=""))
    assert (row["name"], row["cpu_efficiency"], row["gpu_efficiency"]) == ('a,"b"\n=c', "1.0", "")
    assert job_csv([]).startswith("job_id,cluster,")
