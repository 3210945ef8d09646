from dataclasses import fields
from math import nan

import pytest

from jobgauge.analysis.usage.metrics import (
    Filesystem,
    MetricSummary,
    Part,
    summarise_filesystems,
    summarise_metrics,
)
from jobgauge.model.catalogue import GROUPS
from jobgauge.series.block import JobSeries
from tests.support.series import make_block, make_topology


def test_a_summary_is_over_the_node_scope_series():
    blocks = (
        make_block("cpu_used", {0: [1, 1], 1: [0, 1]}),
        make_block("cpu_used", {0: [0, 0.5]}, node="node2"),
    )
    scopes = ["node", "socket", "memoryDomain", "core", "hwthread"]
    assert summarise_metrics(JobSeries(blocks, {"node1": make_topology(2)})) == {
        "cpu_used": MetricSummary("share", 0.5, 0, 1, scopes, shared=False, sparkline=[0.25, 0.75])
    }


def test_a_total_that_began_again_with_the_agent_is_not_added_to_itself():
    series = JobSeries((make_block("io_written_bytes", [1100, 1300, nan, 300, 2000]),))
    assert summarise_metrics(series)["io_written_bytes"].max == 2000


def test_metrics_follow_the_catalogue_and_a_sites_own_come_last():
    summaries = summarise_metrics(
        JobSeries(tuple(make_block(name, [1]) for name in ("fan_speed", "cpu_load", "cpu_busy")))
    )
    assert [(name, summary.shared) for name, summary in summaries.items()] == [
        ("cpu_busy", False),
        ("cpu_load", True),
        ("fan_speed", False),
    ]


def test_a_long_jobs_sparkline_is_short_and_keeps_a_memory_spike():
    sparkline = summarise_metrics(JobSeries((make_block("mem_used", [1] * 999 + [9] + [1] * 999),)))[
        "mem_used"
    ].sparkline
    assert len(sparkline) <= 32
    assert set(sparkline) == {1, 9}


def test_parts_are_given_for_the_metrics_that_have_the_scope():
    blocks = (
        make_block("flops_any", {0: [10, 30], 2: [10, 50], 1: [100, nan]}),
        make_block("cpu_busy", [1, 1]),
    )
    series = JobSeries(blocks, {"node1": make_topology(2, threads_per_core=2)})
    assert {name: summary.parts for name, summary in summarise_metrics(series, "core").items()} == {
        "cpu_busy": [],
        "flops_any": [Part("node1", "0", 50, 20, 80), Part("node1", "1", 100, 100, 100)],
    }
    assert summarise_metrics(series, "node")["flops_any"].parts == [Part("node1", None, 100, 80, 120)]


def test_each_file_system_has_what_is_known_of_it_and_the_node_has_their_sum():
    series = JobSeries(
        (
            make_block("fs_read_bw", [10, 30], device="nvme:/tmp"),
            make_block("fs_read_bw", [1, 1], device="nfs:/a:b"),
            make_block("fs_open", [4, 4], device="nfs:/a:b"),
        )
    )
    remote, local = summarise_filesystems(series)
    assert (remote.name, remote.type, remote.read_bw.avg, remote.open.avg) == ("/a:b", "nfs", 1, 4)
    assert (local.name, local.type, local.read_bw.max, local.open) == ("/tmp", "nvme", 30, None)
    assert summarise_metrics(series)["fs_read_bw"].avg == 21


def test_a_file_system_has_a_key_for_each_metric_of_the_catalogue():
    keys = {f"fs_{field.name}" for field in fields(Filesystem)} - {"fs_name", "fs_type"}
    assert keys == {metric.name for metric in GROUPS["File systems"]}


def test_a_jobs_own_figure_keeps_its_magnitude_and_sign():
    summary = summarise_metrics(JobSeries((make_block("app.loss", [3e-8, -1e-8]),)))["app.loss"]
    assert (summary.avg, summary.min, summary.max) == pytest.approx((1e-8, -1e-8, 3e-8), rel=1e-6, abs=0)
