from dataclasses import replace

import pytest

from jobgauge.analysis.usage import caveats
from jobgauge.model.job import GpuUsage, Jobstats, NodeUsage
from tests.analysis.builders import finding, on_nodes, report_on, step
from tests.support.jobs import GIB

NODE = NodeUsage("node1.example.org", 8, 7200, 4 * GIB, 32 * GIB)
ACCOUNTED = step(busy=2, memory=3 * GIB)


def summary(*nodes, span_s=3600):
    return Jobstats(span_s, nodes or (NODE,))


def sources(report):
    return [report.usage.sources.get(key) for key in ("cpu_seconds", "memory_peak_bytes")]


def test_a_whole_summary_ranks_above_accounting_and_below_the_agent():
    report = report_on(ACCOUNTED, jobstats=summary())
    assert (report.usage.cpu_efficiency, report.usage.memory_efficiency) == (0.25, 0.125)
    assert sources(report) == ["jobstats"] * 2
    assert "jobstats can miss brief spikes" in finding(report, "memory-overrequest").advice
    assert sources(report_on(jobstats=summary(), agent={"busy": 2, "memory": 4 * GIB})) == ["agent"] * 2


@pytest.mark.parametrize(
    "facts",
    [
        pytest.param({"jobstats": summary(span_s=600)}, id="part of the run"),
        pytest.param({"jobstats": summary(span_s=9000)}, id="another run"),
        pytest.param({"jobstats": summary(span_s=None)}, id="no span"),
        pytest.param({"jobstats": summary(NodeUsage("node1"))}, id="no figures"),
        pytest.param({"jobstats": summary(replace(NODE, cpus=4)), **on_nodes(4, 4)}, id="one node of two"),
    ],
)
def test_a_partial_summary_accuses_no_one(facts):
    assert report_on(**facts).findings == []


def test_accounting_stands_in_for_a_partial_summary():
    early = summary(replace(NODE, cpu_seconds=100, memory_peak_bytes=GIB), span_s=600)
    assert sources(report_on(ACCOUNTED, jobstats=early)) == ["accounting"] * 2


def test_what_only_accounting_saw_widens_the_range():
    report = report_on(step(memory=30 * GIB), jobstats=summary())
    assert report.usage.memory_peak_range_bytes == (4 * GIB, 30 * GIB)
    assert report.usage.caveats["memory_peak_bytes"] == caveats.MEMORY_SOURCES_DIFFER
    assert finding(report, "memory-overrequest") is None


def test_a_request_follows_the_fullest_node():
    nodes = [NodeUsage(name, 4, 14_400, peak * GIB) for name, peak in (("a", 4), ("b", 1))]
    report = report_on(jobstats=summary(*nodes), memory_per_node_bytes=16 * GIB, **on_nodes(4, 4))
    assert (report.usage.memory_peak_bytes, report.suggestion.memory_per_node_bytes) == (5 * GIB, 5 * GIB)


def test_the_summary_tells_the_allocation_where_nothing_else_does():
    unknown = dict.fromkeys(("nodes", "cpus", "memory_bytes", "gpus"))
    report = report_on(jobstats=summary(replace(NODE, gpus=(GpuUsage("0"),))), node_names=(), **unknown)
    assert (report.cpus, report.memory_bytes, report.gpus) == (8, 32 * GIB, 1)


def with_gpus(*shares):
    gpus = tuple(GpuUsage(str(index), share, GIB) for index, share in enumerate(shares))
    return {"gpus": len(gpus), "jobstats": summary(replace(NODE, memory_peak_bytes=24 * GIB, gpus=gpus))}


def test_gpu_use_is_the_mean_over_the_gpus():
    report = report_on(step(all_tasks_gpu_busy=2), **with_gpus(0.8, 0.4))
    assert (report.usage.gpu_efficiency, report.usage.gpu_memory_peak_bytes) == (0.6, 2 * GIB)
    assert report.verdict.level == "good"


def test_an_unknown_gpu_is_not_an_idle_one():
    usage = report_on(**with_gpus(0.8, None)).usage
    assert usage.gpu_efficiency == 0.8
    assert usage.caveats["gpu_efficiency"].startswith("Of only 1 of its 2 GPUs.")
    assert report_on(step(all_tasks_gpu_busy=1), **with_gpus(0.8, None)).usage.gpu_efficiency == 0.5
    assert report_on(**with_gpus(None)).usage.gpu_efficiency is None


def test_a_job_with_an_idle_gpu_is_not_called_healthy():
    verdict = report_on(**with_gpus(0)).verdict
    assert (verdict.level, verdict.text) == ("warning", "Completed, but left GPUs idle.")
