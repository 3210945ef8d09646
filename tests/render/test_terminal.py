import io
import json
import sys

import pytest

from jobgauge.analysis.limits import Limits
from jobgauge.analysis.report import analyse
from jobgauge.model.job import Step
from jobgauge.model.run import Run
from jobgauge.render.data.as_json import render_json
from jobgauge.render.terminal.report import print_reports
from jobgauge.series.assemble import blocks_from_frames
from jobgauge.series.block import JobSeries
from tests.support.jobs import GIB, make_job
from tests.support.samples import make_batch

HOSTILE = "[bold]x[/bold]\x1b]0;title\x07\nforged\u202e"
SERIAL = Step("batch", tasks=1, nodes=1, cpu_seconds=3600, largest_task_memory_bytes=8 * GIB)


def report_on(job, series=None):
    return analyse(Run.first_seen(job), series or JobSeries(), Limits())


@pytest.fixture
def shown(capsys):
    def lines(job, series=None):
        print_reports([report_on(job, series)], None)
        return capsys.readouterr().out.splitlines()

    return lines


def row(lines, label):
    return next(" ".join(line.split()) for line in lines if line.startswith(f"  {label}"))


def test_the_verdict_comes_first_then_bars_findings_and_lines_to_paste(shown):
    lines = shown(make_job(steps=(SERIAL,), allocated_tres={"billing": 12}))
    assert (
        lines[0] == "Job 100 (solve): Completed, but ran on one CPU and was given more memory than it needed."
    )
    assert row(lines, "Memory") == "Memory █████░░░░░░░░░░░░░░░ 25 % 8 GiB of 32 GiB (accounting)"
    assert lines.index("serial-code") < lines.index("memory-overrequest") < lines.index("#SBATCH --mem=10G")
    assert row(lines, "Billing") == "Billing 12 billing hours, at 12 an hour"
    assert lines == [line.rstrip() for line in lines]


def test_what_is_unknown_has_no_bar_and_a_reason(shown):
    lines = shown(make_job(gpus=2))
    assert (
        row(lines, "CPU")
        == "CPU not measured 8 CPUs given (neither an agent nor Slurm's accounting recorded it)"
    )
    assert row(lines, "GPU").startswith("GPU not measured 2 GPUs given")


def test_a_waiting_job_says_why_and_what_it_asked_for(shown):
    lines = shown(make_job(state="PENDING", reason="Priority", start_time=None, elapsed_s=0))
    assert lines[0].endswith("Waiting: jobs with a higher priority are ahead of it (Priority).")
    assert row(lines, "Time") == "Time not started 2 h asked for"


def test_a_sparkline_starts_from_zero_and_keeps_its_gaps(shown):
    batches = [make_batch([30, 60], cpu_busy=8), make_batch([120, 150], cpu_busy=0)]
    frames = [frame for batch in batches for frame in batch.frames]
    layout = batches[0].layouts[0]
    series = JobSeries(tuple(blocks_from_frames("node1", frames, {layout.id: layout}, job=100)))
    assert "  Busy CPUs  ██ ▁▁  avg 4, max 8" in shown(make_job(elapsed_s=150), series)


def test_users_text_cannot_steer_the_terminal(shown):
    job = make_job(name=HOSTILE, work_dir=HOSTILE, notes=(HOSTILE,))
    lines = shown(job)
    assert sum(r"[bold]x[/bold]\x1b]0;title\x07\nforged\u202e" in line for line in lines) == 3
    assert all(line.isprintable() for line in lines)
    as_json = render_json([report_on(job)])
    assert all(line.isprintable() for line in as_json.split("\n"))
    assert json.loads(as_json)["jobs"][0]["name"] == HOSTILE


def test_a_terminal_without_unicode_gets_plain_bars(monkeypatch):
    output = io.TextIOWrapper(io.BytesIO(), encoding="ascii", write_through=True)
    monkeypatch.setattr(sys, "stdout", output)
    print_reports([report_on(make_job())] * 2, None)
    assert output.buffer.getvalue().count(b"##########..........") == 2


def test_json_keeps_a_name_that_is_not_unicode():
    assert json.loads(render_json([report_on(make_job(name="a\udcff"))]))["jobs"][0]["name"] == "a\udcff"
