"""Any job that a reader might make, through the analysis and every renderer."""

import contextlib
import io
import re
from dataclasses import replace

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from jobgauge.analysis.report import Report
from jobgauge.model.job import UNDATED, UNNAMED_JOB, UNNAMED_STEP, GpuUsage, Job, Jobstats, NodeUsage, Step
from jobgauge.render.data.as_json import render_json
from jobgauge.render.html import environment
from jobgauge.render.overview import overview_of
from jobgauge.render.terminal.report import print_reports
from tests.analysis.builders import report_of, saved_job, untimed
from tests.support.jobs import GIB, MIB, START

TEMPLATES = environment()
COUNTS, SIZES = [None, 0, 1, 2, 8, 10**6], [None, 0, 1, 90 * MIB, 3 * GIB, 2**62]
TIMES, SPANS = [None, START, START + 3600, START + 10**7], [None, 0, 1, 3600, 10**9]
SHARES = [None, 0.0, 0.4, 1.0, 800.0]
STEP_FACTS = {
    "step_id": ["batch", "extern", "0", "0", "1", "7", "0+1", UNNAMED_STEP],
    "state": [None, "RUNNING", "CANCELLED", "OUT_OF_MEMORY"],
    "exit_code": [None, "0:125", "x"],
    "measured_at": [UNDATED, *TIMES],
    **dict.fromkeys(["start_time", "end_time"], TIMES),
    **dict.fromkeys(["elapsed_s", "cpu_seconds"], SPANS),
    **dict.fromkeys(["nodes", "tasks", "cpus"], COUNTS),
    **{name: SHARES for name in Step.__dataclass_fields__ if name.endswith("_busy")},
    **{name: SIZES for name in Step.__dataclass_fields__ if "_bytes" in name or "_joules" in name},
}
JOB_FACTS = {
    "job_id": ["7_1", "7+1", "7_[1-9%2]", "7_[1-", "7_9+", UNNAMED_JOB],
    "state": ["PENDING", "RUNNING", "FAILED", "TIMEOUT", "CANCELLED", "OUT_OF_MEMORY", "UNKNOWN", "NOVEL"],
    "verified": [True],
    "fullest_step_is_one_task": [True, False],
    "allocated_tres": [{"gres/shard": 2}, {"gres/gpu:1g.5gb": 1, "billing": 3}, {"gres/gpu:a": 0}],
    **dict.fromkeys(["nodes", "cpus", "gpus", "tasks", "restarts"], COUNTS),
    **{name: SIZES for name in Job.__dataclass_fields__ if "_bytes" in name or "_joules" in name},
    **dict.fromkeys(["submit_time", "start_time", "end_time"], TIMES),
    **dict.fromkeys(["elapsed_s", "suspended_s", "time_limit_s", "cpu_seconds"], SPANS),
}


def altered(record, facts):
    """Most facts stay those of a wasteful job, so that the rules are reached."""
    changes = st.sampled_from([(name, value) for name, values in facts.items() for value in values])
    return st.lists(changes, max_size=10).map(lambda chosen: replace(record, **dict(chosen)))


def few(elements):
    return st.lists(elements, max_size=3).map(tuple)


pick = st.sampled_from
gpus = st.builds(GpuUsage, st.just("0"), pick(SHARES), pick(SIZES))
nodes = st.builds(NodeUsage, pick("abc"), pick(COUNTS), pick(SPANS), pick(SIZES), pick(SIZES), few(gpus))
jobs = st.builds(
    replace,
    altered(saved_job(time_limit_s=86_400), JOB_FACTS),
    steps=few(altered(untimed("batch", memory=GIB, cpu_seconds=3600), STEP_FACTS)),
    jobstats=st.none() | st.builds(Jobstats, pick(SPANS), few(nodes)),
)


@settings(max_examples=300)
@given(jobs)
def test_figures_are_consistent_and_findings_rest_on_known_ones(job):
    report = report_of(job, min_runtime=0)
    usage, found = report.usage, {finding.id for finding in report.findings}
    assert usage.sources.keys() == usage.caveats.keys()
    assert all(getattr(usage, key) is not None for key in usage.sources)
    assert all(getattr(usage, key) is None for key in usage.not_measured)
    assert 0 <= (usage.gpu_efficiency or 0) <= 1
    if usage.memory_peak_bytes is not None:
        low, high = usage.memory_peak_range_bytes
        assert 0 < low <= usage.memory_peak_bytes <= high
    assert not found - {"out-of-memory", "low-gpu-use", "idle-gpus"} or job.state in ("COMPLETED", "TIMEOUT")
    assert not found & {"idle-cpus", "serial-code"} or usage.cpu_efficiency < 0.6
    assert "memory-overrequest" not in found or usage.memory_efficiency <= 0.5
    assert "time-overrequest" not in found or usage.time_efficiency <= 0.3
    if "memory-overrequest" in found and report.suggestion.memory_per_node_bytes:
        assert report.suggestion.memory_per_node_bytes >= usage.memory_peak_range_bytes[0] / (job.nodes or 3)
    assert not re.search(r"=(0[MG]?$|-)", "\n".join(report.suggestion.sbatch), re.MULTILINE)
    assert all(change.time > START - 1 for change in report.timeline)


@given(jobs)
def test_every_renderer_takes_it(job):
    report = report_of(job, min_runtime=0)
    with contextlib.redirect_stdout(io.StringIO()) as terminal:
        print_reports([report], None)
        print_reports([report] * 21, None)
    page = TEMPLATES.get_template("report.html").render(report=report, charts=[])
    page += TEMPLATES.get_template("overview.html").render(
        reports=[(report, [])], overview=overview_of([report])
    )
    assert not re.search(r"\b(nan|inf|None|1970)\b", terminal.getvalue() + page)
    assert msgspec.json.decode(render_json([report]), type=dict[str, list[Report]]) == {"jobs": [report]}
