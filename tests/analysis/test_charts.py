from math import nan

import pytest

from jobgauge.analysis.drawing.charts import MAX_POINTS, charts_of
from jobgauge.series.block import JobSeries
from tests.analysis.builders import on_nodes
from tests.support.every_metric import make_every_metric
from tests.support.jobs import GIB, START, make_job
from tests.support.series import make_block, make_series


def labels(job, **agent):
    charts = charts_of(make_series(job, **agent), job)
    return {chart.metric: [line.label for line in chart.lines] for chart in charts}


def test_without_series_there_are_no_charts():
    assert charts_of(JobSeries(), make_job()) == []


def test_counters_are_not_drawn_and_peak_and_cache_join_the_memory_chart():
    assert labels(make_job(cpus=2), cpusets={"node1": 2}) == {
        "cpu_busy": ["Busy CPUs"],
        "cpu_used": ["CPU 0", "CPU 1"],
        "mem_used": ["Memory in use", "Memory peak", "Page cache"],
    }


def test_lines_name_their_nodes_where_there_are_several():
    assert labels(make_job(**on_nodes(1, 1)), cpusets={"node1": 1, "node2": 1}) == {
        "cpu_busy": ["node1", "node2"],
        "cpu_used": ["node1 CPU 0", "node2 CPU 0"],
        "mem_used": ["node1", "node2", "Memory peak (highest node)", "Page cache (highest node)"],
    }


def test_too_many_lines_become_their_median_highest_and_lowest():
    (chart,) = charts_of(JobSeries((make_block("cpu_used", {cpu: [(cpu / 8) ** 2] for cpu in range(9)}),)))
    assert chart.times == [START + 30]
    assert [(line.label, line.values) for line in chart.lines] == [
        ("Median of 9", [0.25]),
        ("Highest", [1]),
        ("Lowest", [0]),
    ]


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({}, [8, 32 * GIB]),
        (on_nodes(4, 4), [4, 16 * GIB]),
        (on_nodes(7, 1), [None, None]),
        ({"memory_bytes": None}, [8, None]),
    ],
)
def test_what_was_given_is_drawn_only_where_all_nodes_had_the_same(facts, expected):
    job = make_job(**facts)
    assert [chart.given for chart in charts_of(make_series(job), job)] == expected


def test_a_long_job_has_few_points_and_an_outage_stays_a_gap():
    series = make_series(make_job(elapsed_s=86_400), seen=lambda t: abs(t - 40_000) > 1800)
    chart = charts_of(series)[0]
    drawn = dict(zip(chart.times, chart.lines[0].values, strict=True))
    assert len(drawn) <= MAX_POINTS
    assert {value for time, value in drawn.items() if abs(time - START - 40_000) < 1500} == {None}
    assert {value for time, value in drawn.items() if time - START < 38_000} == {1}


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        (None, ["hwthread", "node", "accelerator", "socket"]),
        ("node", ["node", "node", "node", "node"]),
        ("socket", ["socket", "socket", "accelerator", "socket"]),
        ("core", ["core", "memoryDomain", "accelerator", "memoryDomain"]),
        ("accelerator", ["node", "node", "accelerator", "node"]),
    ],
)
def test_each_metric_is_drawn_as_near_to_the_wanted_scope_as_it_can_be(wanted, expected):
    scopes = {chart.metric: chart.scope for chart in charts_of(make_every_metric(), scope=wanted)}
    assert [scopes[name] for name in ("cpu_used", "mem_used", "acc_power", "mem_bw")] == expected


def test_what_a_node_was_given_is_not_drawn_beside_its_memory_domains():
    charts = charts_of(make_every_metric(), make_job(), "memoryDomain")
    (memory,) = (chart for chart in charts if chart.metric == "mem_used")
    assert (memory.given, [line.label for line in memory.lines]) == (None, ["domain 0", "domain 1"])


def test_nodes_that_measured_at_different_scopes_are_compared_as_nodes():
    blocks = (make_block("flops_any", {0: [1], 1: [2]}), make_block("flops_any", [5], node="node2"))
    (chart,) = charts_of(JobSeries(blocks))
    assert [(line.label, line.values) for line in chart.lines] == [("node1", [3]), ("node2", [5])]


def test_on_many_nodes_each_mount_has_one_line_and_the_quietest_share_one():
    blocks = tuple(
        make_block("fs_read_bw", [rate * scale], node=f"node{scale}", device=f"nfs:/{rate}")
        for rate in range(1, 10)
        for scale in (1, 3)
    )
    (chart,) = charts_of(JobSeries(blocks))
    lines = {line.label: line.values for line in chart.lines}
    assert (len(lines), lines["/9 (mean of 2)"], lines["2 others"]) == (8, [18], [2 + 4])


def test_a_heat_map_shows_each_of_many_gpus():
    use = {gpu: [0 if gpu == 3 else 0.5, nan if gpu == 4 else 1] for gpu in range(12)}
    (chart,) = charts_of(JobSeries((make_block("acc_utilization", use, scope="accelerator"),)))
    rows = dict(zip(chart.heatmap.labels, chart.heatmap.levels, strict=True))
    assert (len(rows), rows["GPU 2"], rows["GPU 3"], rows["GPU 4"]) == (12, [50, 100], [0, 100], [50, None])


def test_a_heat_map_of_thousands_of_threads_averages_neighbours():
    (chart,) = charts_of(JobSeries((make_block("cpu_used", {cpu: [cpu % 2] * 600 for cpu in range(1024)}),)))
    assert chart.heatmap.labels[:2] == ["CPU 0 to CPU 3", "CPU 4 to CPU 7"]
    assert len(chart.heatmap.times) <= 60
    assert chart.heatmap.levels == [[50] * len(chart.heatmap.times)] * 256
