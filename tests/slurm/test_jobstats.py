import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobgauge.model.job import UNNAMED_JOB, GpuUsage, Jobstats, NodeUsage
from jobgauge.model.run import collect_runs
from jobgauge.slurm.records.jobstats import MAX_SUMMARY_BYTES, parse_jobstats
from jobgauge.slurm.saved.skipped import Skipped
from tests.slurm.printed import answer, found, job_in, jobs_in, summary_blob
from tests.slurm.recordings import edited, recording, summary
from tests.support.jobs import GIB

NODE = {"cpus": 4, "total_time": 120.5, "used_memory": GIB, "total_memory": 8 * GIB}
GPUS = {"gpu_total_memory": {"0": 40 * GIB, "1": 40 * GIB}, "gpu_utilization": {"1": 0}}
BLOB = summary_blob({"total_time": 60, "nodes": {"n1": {**NODE, **GPUS}}})
USED_GPUS = (GpuUsage("0", None, None, 40 * GIB), GpuUsage("1", 0, None, 40 * GIB))
SUMMARY = Jobstats(60, (NodeUsage("n1", 4, 120.5, GIB, 8 * GIB, USED_GPUS),))
RECORD, WORK_DIR = recording("scontrol.gpu.txt"), "WorkDir=/srv/slurm/jobs\n"
AMOUNTS = st.integers(1, 2**50)


def test_a_missing_key_is_unknown_and_an_idle_gpu_is_zero():
    assert parse_jobstats(f"moved to gpu; {BLOB}") == SUMMARY


@given(st.integers(1, 10**7), st.lists(st.tuples(AMOUNTS, AMOUNTS, AMOUNTS, st.integers(0, 100)), max_size=4))
def test_a_summary_is_read_back_as_written(span, figures):
    nodes = {
        f"n{place}": {
            "total_time": cpu,
            "used_memory": used,
            "total_memory": held,
            "gpu_utilization": {"0": busy},
        }
        for place, (cpu, used, held, busy) in enumerate(figures)
    }
    usage = tuple(
        NodeUsage(f"n{place}", None, cpu, used, held, (GpuUsage("0", busy / 100),))
        for place, (cpu, used, held, busy) in enumerate(figures)
    )
    assert parse_jobstats(summary_blob({"total_time": span, "nodes": nodes})) == Jobstats(span, usage)


def test_an_impossible_figure_is_unknown():
    blob = summary_blob({"total_time": 2**60, "nodes": {"n1": {"cpus": 2**40, "used_memory": -1}}})
    assert parse_jobstats(blob) == Jobstats(None, (NodeUsage("n1"),))


@pytest.mark.parametrize("comment", ["", "JS1:Short", "JS1:None", "requeued by hand"])
def test_a_comment_without_figures_is_no_summary(comment):
    assert parse_jobstats(comment) is None


@pytest.mark.parametrize(
    ("comment", "cause"),
    [
        (BLOB[:60], "is cut off"),
        (BLOB[:30] + "AAAA" + BLOB[34:], "damaged|cut off"),
        (summary_blob([]), "damaged"),
        (summary_blob({"nodes": {"n1": {"cpus": 1e300}}}), "damaged"),
        (summary_blob(b'{"x":' + b"[" * 100_000), "damaged"),
        (summary_blob(b" " * (MAX_SUMMARY_BYTES + 1024)), "unpacks to more than 16 MiB"),
    ],
    ids=["cut", "changed", "shape", "huge number", "nested", "bomb"],
)
def test_a_bad_summary_is_refused_with_the_cause(comment, cause):
    with pytest.raises(ValueError, match=cause):
        parse_jobstats(comment)


def test_it_is_read_from_the_admin_comment_in_every_format():
    accounted, queued = (
        json.loads(recording(f"formats/{name}.json"))["jobs"][0] for name in ("sacct", "squeue")
    )
    record = edited(RECORD, {WORK_DIR: f"{WORK_DIR}   AdminComment={BLOB} \n   Comment=x\n"})
    document = answer([{**accounted, "comment": {"administrator": BLOB}}, {**queued, "admin_comment": BLOB}])
    jobs = jobs_in(f"{record}{' '.join(record.split())}\n{document}")
    assert [job.jobstats for job in jobs] == [SUMMARY] * 4


@pytest.mark.parametrize("imitation", [BLOB, f"x\n{BLOB}", f"x\n   AdminComment={BLOB}"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("JobName=gpu-second", "JobName={}"),
        (WORK_DIR, WORK_DIR + "   Comment={}\n"),
        (WORK_DIR, "SubmitLine=sbatch WorkDir=/ {}\n   " + WORK_DIR),
    ],
)
def test_it_is_never_read_from_a_users_text(old, new, imitation):
    assert job_in(edited(RECORD, {old: new.format(imitation)})).jobstats is None


def test_a_job_with_a_damaged_summary_is_read_without_it():
    job = job_in(edited(RECORD, {WORK_DIR: f"{WORK_DIR}   AdminComment={BLOB[:60]}\n"}))
    assert (job.cpus, job.jobstats) == (1, None)
    assert job.notes == ("The job's AdminComment holds a JS1: summary that is cut off.",)


def test_each_bare_summary_is_a_job_of_its_own():
    first, skipped, last = found(f'{BLOB}\nJS1:Short\n{BLOB[:60]}\n  "{BLOB}"', first_line=3)
    assert summary(first) == (UNNAMED_JOB, "UNKNOWN", 4, 1, 8 * GIB, 2, 60, None)
    assert skipped == Skipped("line 5", "it holds a JS1: summary that is cut off")
    assert (last.jobstats, "line 6" in last.notes[0]) == (SUMMARY, True)
    assert len(collect_runs([first, last])) == 2


def test_other_sites_summaries_give_their_decoded_values(shared):
    folder = shared / "public" / "jobstats"
    decoded = map(json.loads, (folder / "blobs.decoded.jsonl").read_text().splitlines())
    for job, expected in zip(jobs_in((folder / "blobs.txt").read_text()), decoded, strict=True):
        (node,) = job.jobstats.nodes
        figures = expected["nodes"][node.node]
        assert (job.elapsed_s, job.gpus or 0) == (expected["total_time"], expected["gpus"])
        assert (node.cpu_seconds, node.memory_peak_bytes) == (
            figures.get("total_time"),
            figures.get("used_memory"),
        )
        busy = {gpu.index: gpu.busy * 100 for gpu in node.gpus if gpu.busy is not None}
        assert busy == pytest.approx(figures.get("gpu_utilization", {}))
