"""A job of 8 tasks, of which only the largest task's peak is known, from shortly before its end."""

from datetime import UTC

import pytest

from jobgauge.analysis.limits import Limits
from jobgauge.analysis.report import analyse
from jobgauge.model.job import UNNAMED_STEP, Step
from jobgauge.model.run import collect_runs
from jobgauge.series.block import JobSeries
from jobgauge.slurm.saved.files import SavedInput
from tests.analysis.builders import options, report_on
from tests.support.jobs import GIB, MIB, START


@pytest.fixture
def saved(shared):
    (run,) = collect_runs(SavedInput(UTC).read([str(shared / "job-details-page" / "job-340492.txt")]))
    return analyse(run, JobSeries(), Limits())


@pytest.fixture
def built():
    return report_on(
        Step(UNNAMED_STEP, largest_task_memory_bytes=int(1.1 * GIB), measured_at=START + 3999),
        elapsed_s=4027,
        time_limit_s=28_800,
        tasks=8,
        gpus=1,
        memory_bytes=73_136 * MIB,
        memory_per_cpu_bytes=9142 * MIB,
        threads_per_core=None,
        verified=False,
    )


@pytest.fixture(params=["saved", "built"])
def report(request):
    return request.getfixturevalue(request.param)


def test_the_page_gives_its_facts(saved):
    assert (saved.job_id, saved.user, saved.uid) == ("340492", "user001", 50001)
    assert (saved.account, saved.qos, saved.partition) == ("a100free", "a100free", "a100")
    assert (saved.state, saved.exit_code, saved.node_list) == ("COMPLETED", "0:0", "srvrocgpu010")
    assert (saved.elapsed_s, saved.time_limit_s) == (4027, 28_800)
    assert (saved.cpus, saved.memory_bytes, saved.gpus) == (8, 73_136 * MIB, 1)
    assert saved.placements[0].gpu_indices == (1,)
    assert saved.billing_hours == pytest.approx(16 * 4027 / 3600, abs=1e-4)
    assert saved.usage.disk_read_bytes_per_task == 1_285_269_061
    assert saved.usage.disk_written_bytes_per_task == 20_122
    assert [snapshot.state for snapshot in saved.snapshots] == ["RUNNING", "COMPLETED"]


def test_cpu_and_gpu_use_are_not_measured(report):
    usage = report.usage
    assert (usage.cpu_seconds, usage.cpu_efficiency, usage.gpu_efficiency) == (None, None, None)
    assert usage.not_measured == {
        "cpu_seconds": "the saved text does not state it",
        "gpu_efficiency": "no source gives GPU use",
    }


def test_memory_use_is_the_largest_tasks_and_may_be_eight_times_that(report):
    usage = report.usage
    assert (round(usage.memory_efficiency, 3), round(usage.time_efficiency, 3)) == (0.015, 0.14)
    assert usage.memory_peak_range_bytes == pytest.approx((1.1 * GIB, 8.8 * GIB))


def test_the_suggestion_is_far_below_the_request_yet_covers_every_task(report):
    assert [finding.id for finding in report.findings] == ["memory-overrequest", "time-overrequest"]
    assert options(report) == ["--mem-per-cpu=1450M", "--time=01:45:00"]
    assert 8 * 1.1 * GIB < report.suggestion.memory_per_node_bytes < report.memory_bytes / 6
