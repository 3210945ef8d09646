import pytest

from jobgauge.analysis.usage import caveats
from jobgauge.analysis.usage.gpu_kinds import gpus_in_words
from tests.analysis.builders import report_on, step
from tests.support.jobs import GIB, START


def on_gpu(step_id="batch", largest=None, total=None, held=GIB, **facts):
    gpu = {"largest_task_gpu_busy": largest, "all_tasks_gpu_busy": total, "all_tasks_gpu_memory_bytes": held}
    return step(step_id, **gpu, **facts)


@pytest.mark.parametrize(
    ("steps", "gpus", "share"),
    [
        pytest.param([on_gpu(largest=0.9, total=0.9), on_gpu("extern", 0, 0, 0)], 1, 0.9, id="one GPU"),
        pytest.param([on_gpu(largest=3, total=3)], 4, 0.75, id="one task's sum over its GPUs"),
        pytest.param([on_gpu("0", 0.9, 1.2, tasks=2)], 2, 0.6, id="the sum over tasks"),
        pytest.param([on_gpu("0", 0.5, tasks=2)], 2, 0.5, id="only the largest task"),
        pytest.param([on_gpu("0", 0.8, 3.2, tasks=4)], 1, 1, id="tasks that took turns on one GPU"),
        pytest.param([on_gpu("0", 1, 1, span=(0, 900))], 1, 0.25, id="a step for a part of the run"),
        pytest.param([on_gpu(largest=0.87, total=0.07, measured_at=START)], 1, 0.87, id="sstat's latest sum"),
        pytest.param([on_gpu(largest=0, total=0)], 1, 0, id="idle, though it held memory"),
    ],
)
def test_accounting_bounds_the_mean(steps, gpus, share):
    usage = report_on(*steps, gpus=gpus).usage
    assert (usage.gpu_efficiency, usage.sources["gpu_efficiency"]) == (share, "accounting")
    assert usage.caveats["gpu_efficiency"] == (caveats.GPU_ACCOUNTED if share else caveats.GPU_ZERO)


@pytest.mark.parametrize(
    ("steps", "facts", "reason"),
    [
        ([on_gpu(largest=0, total=0, held=0)], {"gpus": 1}, "or the site does not gather it"),
        ([on_gpu(total=0)], {"gpus": 1, "allocated_tres": {"gres/gpu:a100_1g.10gb": 1}}, "a MIG slice"),
        ([on_gpu(total=0.3)], {"allocated_tres": {"gres/shard": 1}}, "other jobs may use the same GPU"),
        ([on_gpu(total=0.3)], {"gpus": None}, "the number of GPUs is unknown"),
        ([step(), on_gpu("extern", 0, 0, 0)], {"gpus": 1}, "no source gives GPU use"),
    ],
)
def test_a_figure_that_proves_nothing_is_not_measured(steps, facts, reason):
    usage = report_on(*steps, **facts).usage
    assert usage.gpu_efficiency is None
    assert reason in usage.not_measured["gpu_efficiency"]


@pytest.mark.parametrize(("second_span", "peak"), [((0, 3600), 5), ((1800, 3600), 3)])
def test_gpu_memory_adds_only_steps_that_overlapped(second_span, peak):
    steps = on_gpu("0", held=2 * GIB, span=(0, 1800)), on_gpu("1", held=3 * GIB, span=second_span)
    assert report_on(*steps, gpus=2).usage.gpu_memory_peak_bytes == peak * GIB


def test_a_bound_on_gpu_use_does_not_make_a_job_healthy():
    verdict = report_on(on_gpu(total=1, busy=8, memory=24 * GIB), gpus=1).verdict
    assert verdict.text.endswith("its GPU use is not fully known.")


@pytest.mark.parametrize(
    ("gpus", "tres", "words"),
    [
        (2, {"gres/gpu": 2}, ["2 GPUs"]),
        (2, {"gres/gpu": 2, "gres/gpu:h100": 2, "gres/gpumem": 9}, ["2 h100 GPUs"]),
        (3, {"gres/gpu:h100": 2}, ["2 h100 GPUs", "1 other GPU"]),
        (1, {"gres/gpu:3g.40gb": 1}, ["1 MIG slice of a GPU (3g.40gb)"]),
        (0, {"gres/shard": 4, "gres/shard:l4": 4}, ["4 shards of a shared l4 GPU"]),
        (None, {}, []),
    ],
)
def test_gpus_are_named_by_their_kind(gpus, tres, words):
    assert gpus_in_words(gpus, tres) == words
