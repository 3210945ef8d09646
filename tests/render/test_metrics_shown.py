import re

import pytest

from jobgauge.analysis.drawing.charts import EVERY_SCOPE, charts_of
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.report import analyse
from jobgauge.model.catalogue import ABSENT, CATALOGUE, GROUPS
from jobgauge.model.run import Run
from jobgauge.render import html
from jobgauge.render.terminal.report import print_reports
from jobgauge.series.block import JobSeries
from tests.support.every_metric import make_every_metric, make_reason
from tests.support.jobs import make_job
from tests.support.series import make_block, make_series


def report_on(blocks, scope=None):
    return analyse(Run.first_seen(make_job(gpus=2)), JobSeries(tuple(blocks)), Limits(), scope)


@pytest.fixture
def shown(capsys):
    def lines(*blocks, scope=None):
        print_reports([report_on(blocks, scope)], None)
        return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]

    return lines


def test_the_terminal_and_the_page_name_every_metric(shown):
    series = make_every_metric()
    text = "\n".join(shown(*series.blocks))
    page = html.render_html_file([(report_on(series.blocks), charts_of(series))])
    # The terminal wraps the titles of its table of file systems.
    assert [
        m.title for m in CATALOGUE.values() if m.title not in text and m not in GROUPS["File systems"]
    ] == []
    assert [m.title for m in CATALOGUE.values() if m.title not in page] == []


def test_the_lines_to_paste_come_before_the_metrics(shown):
    lines = shown(*make_series(make_job()).blocks)
    assert max(place for place, line in enumerate(lines) if line.startswith("#SBATCH")) < lines.index("CPU")


def test_what_other_jobs_share_is_marked_in_rows_tables_and_zeros(shown):
    power = make_block("cpu_power", {0: [100, 200]}, scope="socket")
    lines = shown(power, make_block("net_bw", [0, 0]), make_block("io_read_bw", [2048, 2048]), scope="socket")
    assert "CPU power ▅█ avg 150 W, max 200 W shared" in lines
    assert "Read by the job ██ avg 2 KiB/s, max 2 KiB/s" in lines
    assert "Zero throughout (shared): Network traffic" in lines
    assert lines[lines.index("node1 socket 0 150 W (200 W)") - 1].endswith("(shared)")


def test_zeros_are_folded_but_an_idle_gpu_keeps_its_row(shown):
    lines = shown(make_block("mem_swap", [0]), make_block("acc_utilization", {0: [0]}, scope="accelerator"))
    assert {"Zero throughout: Swap", "GPU use ▁ avg 0 %, max 0 %"} <= set(lines)


def test_file_systems_are_a_table_with_the_busiest_first_and_unknown_is_not_zero(shown):
    lines = shown(
        make_block("fs_read_bw", [1024], device="nfs:/home"),
        make_block("fs_open", [0], device="nfs:/home"),
        make_block("fs_read_bw", [2**20], device="nvme:/tmp"),
        make_block("fs_read_bw", [0], device="hdd:/old"),
    )
    first = lines.index("Average Read Opens") + 1
    assert lines[first : first + 3] == [
        "/tmp (nvme) 1 MiB/s -",
        "/home (nfs) 1 KiB/s 0/s",
        "No activity seen: /old",
    ]


def test_reasons_are_folded_and_absent_hardware_has_none(shown):
    lines = shown(
        make_block("cpu_busy", [1]),
        make_reason(["cpu_power", "mem_power", "mem_bw"], "only for root"),
        make_reason(["ic_read_bw"], "no InfiniBand", value=ABSENT),
    )
    assert "Memory bandwidth, Power: only for root" in lines
    assert not any("InfiniBand" in line or "Interconnect" in line for line in lines)


def test_of_many_threads_the_lowest_and_highest_are_listed(shown):
    blocks = (
        make_block(
            "cpu_used",
            {cpu: [0.01 if (node, cpu) == (7, 99) else 0.9] for cpu in range(256)},
            node=f"n{node}",
        )
        for node in range(32)
    )
    rows = [line for line in shown(*blocks, scope="hwthread") if re.match(r"n\d+ CPU", line)]
    assert (len(rows), rows[0]) == (16, "n7 CPU 99 1.0 % (1.0 %)")


def test_a_jobs_own_figure_is_drawn_over_its_own_range(shown):
    assert "app.gain ▁█ avg -2e-08, min -3e-08, max -1e-08" in shown(make_block("app.gain", [-3e-8, -1e-8]))


def test_names_mounts_and_reasons_stay_text(shown):
    text = "[red]</script><b>\x1b[2J"
    blocks = (
        make_block(f"app.{text}", [1]),
        make_block("fs_read_bw", [1], device=f"nfs:{text}"),
        make_reason(["ipc"], text),
    )
    lines = shown(*blocks, scope="node")
    assert sum(r"[red]</script><b>\x1b[2J" in line for line in lines) == 4
    page = html.render_html_file([(report_on(blocks), charts_of(JobSeries(blocks)))])
    assert ("<b>" in page, "\x1b" in page, "&lt;b&gt;" in page) == (False, False, True)


def test_a_file_stops_taking_charts_at_its_limit_and_says_so(monkeypatch):
    monkeypatch.setattr(html, "MAX_VALUES_IN_A_FILE", 5)
    series = JobSeries((make_block("cpu_busy", [1, 2, 3]),))
    page = html.render_html_file([(report_on(series.blocks), charts_of(series, scope=EVERY_SCOPE))] * 3)
    assert (page.count('"metric":"cpu_busy"'), page.count("No charts in this file")) == (2, 1)
