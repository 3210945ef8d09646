"""Real output, through the readers."""

from datetime import UTC

import pytest

from jobgauge.analysis.limits import Limits
from jobgauge.analysis.report import analyse
from jobgauge.model.run import collect_runs
from jobgauge.render.terminal.report import print_reports
from jobgauge.series.block import JobSeries
from jobgauge.slurm.saved.files import SavedInput
from tests.support.jobs import GIB


@pytest.fixture
def reports(shared):
    def read(pattern):
        paths = sorted(map(str, (shared / "public").glob(pattern)))
        runs = collect_runs(SavedInput(UTC).read(paths))
        return {run.job.job_id: analyse(run, JobSeries(), Limits(min_runtime=0)) for run in runs}

    return read


@pytest.mark.parametrize("files", ["seff/131042.sacct.txt", "seff/131042.seff.txt", "seff/131042.*"])
def test_eight_tasks_fill_the_memory_of_which_one_takes_an_eighth(reports, files, capsys):
    report = reports(files)["131042"]
    assert report.usage.memory_peak_bytes / GIB == pytest.approx(14.86, abs=0.01)
    assert report.findings == []
    print_reports([report], None)
    assert "12 " not in capsys.readouterr().out


@pytest.mark.parametrize("files", ["seff/65638294.sacct.txt", "seff/65638294.seff.txt", "seff/65638294.*"])
def test_steps_in_turn_are_not_added(reports, files):
    usage = reports(files)["65638294"].usage
    assert (round(usage.memory_peak_bytes / GIB, 1), round(usage.cpu_efficiency, 3)) == (7.7, 0.986)


def test_gpu_use_and_the_sum_over_tasks(reports):
    found = reports("sacct/tres-usage-gpuutil.txt")
    usage = found["7965768"].usage
    assert (usage.gpu_efficiency, usage.gpu_memory_peak_bytes) == (0.9, 20_500_736 * 1024)
    assert found["7951797"].usage.memory_peak_bytes == (8_556_180 + 41_892) * 1024


def test_sstat_completes_sacct_for_a_running_job(reports):
    usage = reports("sstat/gpu-jobs.*")["8298012"].usage
    assert (round(usage.cpu_efficiency, 2), usage.gpu_efficiency) == (0.26, 0.87)
