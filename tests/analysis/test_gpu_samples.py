"""GPU use from the agent's series. The job runs for an hour, which gives 119 samples."""

from math import nan

import pytest

from jobgauge.analysis.usage import caveats
from jobgauge.model.catalogue import NOT_MEASURED
from jobgauge.render.gauges import gauges_of
from jobgauge.series.block import JobSeries
from tests.analysis.builders import on_nodes, report_of, step
from tests.support.jobs import GIB, make_job
from tests.support.series import make_block, make_series

SAMPLES = 119


def steady(value, known=SAMPLES - 1):
    return [value] * known + [nan] * (SAMPLES - known)


def gpus(metric, *rows, node="node1"):
    known = max(sum(value == value for value in row) for row in rows)
    return make_block(metric, {n: row[:known] for n, row in enumerate(rows)}, node=node, scope="accelerator")


def report(*blocks, **facts):
    job = make_job(**{"gpus": 2, **facts})
    series = make_series(job, busy=7.5, memory=28 * GIB)
    return report_of(job, JobSeries((*series.blocks, *blocks)), time_threshold=0)


def test_an_idle_gpu_halves_the_use_and_memory_is_the_peak_of_the_sum():
    rising = [sample * GIB for sample in range(1, 101)] + [0] * 19
    falling = [0] * 100 + [50 * GIB] * 19
    usage = report(
        gpus("acc_utilization", steady(0.9), steady(0)), gpus("acc_mem_used", rising, falling)
    ).usage
    assert (usage.gpu_efficiency, usage.gpu_memory_peak_bytes) == (0.45, 100 * GIB)
    assert usage.sources["gpu_efficiency"] == usage.sources["gpu_memory_peak_bytes"] == "agent"
    assert usage.caveats["gpu_efficiency"] == caveats.GPU_SAMPLED


def test_a_gpu_is_called_idle_only_if_it_was_seen_throughout():
    assert "left GPUs idle" in report(gpus("acc_utilization", steady(0.9), steady(0))).verdict.text
    for rows in ([steady(0.9)], [steady(0.1, 60), steady(0, 60)], [steady(0.9), steady(0, 60)]):
        assert "GPU use is not fully known" in report(gpus("acc_utilization", *rows)).verdict.text


def test_a_gpu_that_was_not_seen_is_not_taken_for_idle():
    usage = report(gpus("acc_utilization", steady(0.9)), **on_nodes(4, 4)).usage
    assert usage.gpu_efficiency == 0.9
    assert usage.caveats["gpu_efficiency"].startswith("Of only 1 of its 2 GPUs.")


def test_time_that_was_not_seen_is_not_taken_for_idle():
    usage = report(gpus("acc_utilization", steady(0.8, 30), steady(0.8, 30))).usage
    assert usage.gpu_efficiency == 0.8
    assert usage.caveats["gpu_efficiency"].startswith(caveats.GPU_PART_OF_RUN)


def test_the_jobs_total_counts_idle_gpus_that_the_agent_could_not_name():
    blocks = gpus("acc_utilization", steady(1)), gpus("acc_mem_used", steady(GIB))
    usage = report(*blocks, make_block("acc_busy", [1] * (SAMPLES - 1)), gpus=4).usage
    assert (usage.gpu_efficiency, usage.caveats["gpu_efficiency"]) == (0.25, caveats.GPU_SAMPLED)
    assert (usage.gpu_memory_peak_bytes, usage.caveats["gpu_memory_peak_bytes"]) == (GIB, caveats.GPU_MEMORY)


def test_a_job_that_never_touched_a_gpu_reads_zero():
    assert report(make_block("acc_busy", [0] * (SAMPLES - 1))).usage.gpu_efficiency == 0


def test_a_total_that_is_known_only_while_the_gpus_idle_gives_no_zero():
    idle_moments = make_block("acc_busy", [0] * 30, interval_s=120)
    assert report(idle_moments).usage.gpu_efficiency is None


def test_a_total_that_lacks_a_node_is_not_divided_by_all_gpus():
    blocks = gpus("acc_utilization", steady(1)), make_block("acc_busy", [1] * (SAMPLES - 1))
    assert report(*blocks, **on_nodes(4, 4)).usage.gpu_efficiency == 1


def test_a_display_gpu_that_every_job_may_open_counts_for_none():
    assert report(gpus("acc_utilization", steady(0), steady(0.9)), gpus=1).usage.gpu_efficiency == 0.9
    assert report(gpus("acc_utilization", steady(0)), gpus=0).usage.gpu_efficiency is None


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        ({"gpus": 0, "allocated_tres": {"gres/shard": 1}}, "other jobs may use the same GPU"),
        ({"gpus": 1, "allocated_tres": {"gres/gpu:1g.10gb": 1}}, "a MIG slice has no figure for it"),
    ],
)
def test_a_part_of_a_gpu_has_memory_but_no_use(facts, reason):
    blocks = gpus("acc_utilization", steady(0.1)), gpus("acc_mem_used", steady(GIB))
    usage = report(*blocks, make_block("acc_busy", [0] * SAMPLES), **facts).usage
    assert (usage.gpu_efficiency, usage.gpu_memory_peak_bytes) == (None, GIB)
    assert usage.not_measured["gpu_efficiency"] == reason


@pytest.mark.parametrize(("known", "source"), [(118, "agent"), (80, "agent"), (10, "accounting")])
def test_accountings_bound_stands_only_against_a_few_samples(known, source):
    block = gpus("acc_utilization", steady(0.3, known))
    usage = report(block, gpus=1, steps=(step(largest_task_gpu_busy=1.0),)).usage
    assert usage.sources["gpu_efficiency"] == source


def test_the_agents_reason_reaches_the_report():
    why = make_block(NOT_MEASURED, {"acc_utilization": [1] * 5}, scope="node", device="NVML does not answer")
    assert report(why).usage.not_measured["gpu_efficiency"] == "NVML does not answer"


def test_without_a_count_of_gpus_the_gauge_is_of_those_that_were_used():
    gauge = next(
        g for g in gauges_of(report(gpus("acc_utilization", steady(0.7)), gpus=None)) if g.label == "GPU"
    )
    assert (gauge.share, gauge.text) == (0.7, "of the GPUs that it used")
