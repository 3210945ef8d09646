import time

import pytest
from sqlalchemy import delete

from jobgauge.analysis.limits import Limits
from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.server.site import Site
from jobgauge.store.access import Identity
from jobgauge.store.samples.registry import UnknownLayoutError
from jobgauge.store.schema.sample_tables import frames
from tests.support.jobs import START, make_job
from tests.support.jobs_listed import stored_row
from tests.support.samples import make_batch

pytestmark = pytest.mark.both_databases

ADMIN = Identity("admin")


def sampled_seconds(store):
    (run,) = store.runs.find(ADMIN, "100")
    return [int(ms) // 1000 - START for block in store.series_of(run).of("mem_used") for ms in block.times_ms]


def summarise(store, **limits):
    site = Site(store, Limits(**limits))
    store.use_rules(site.limits.fingerprint)
    return summarise_stale_runs(site)


def test_samples_may_come_twice_out_of_order_and_before_their_job(store):
    assert (
        store.add_samples([make_batch([60, 30]), make_batch([30]), make_batch([10], cpu_time=1, mem_used=2)])
        == [None] * 3
    )
    store.runs.record([make_job()])
    assert sampled_seconds(store) == [10, 30, 60]


@pytest.mark.parametrize(
    "stray",
    [
        make_batch([40], node="node2"),
        make_batch([40], job=101),
        make_batch([40], cluster="other"),
        make_batch([-5, 3700]),
    ],
    ids=["another node", "another job", "another cluster", "outside its run"],
)
def test_a_job_gets_only_its_own_samples(store, stray):
    store.runs.record([make_job()])
    store.add_samples([make_batch([30]), stray])
    assert sampled_seconds(store) == [30]


def test_a_node_that_slurm_knows_by_its_full_name_is_found(store):
    store.runs.record([make_job(node_names=("node1.cluster",))])
    store.add_samples([make_batch([30])])
    assert sampled_seconds(store) == [30]


def test_a_refused_batch_writes_nothing_and_spares_the_others(store):
    store.runs.record([make_job()])
    good = make_batch([10])
    short = good._replace(frames=(*make_batch([20]).frames, good.frames[0]._replace(values=b"")))
    unknown, wrong, accepted = store.add_samples([make_batch([30])._replace(layouts=()), short, good])
    assert isinstance(unknown, UnknownLayoutError)
    assert "one value for each series" in str(wrong)
    assert (accepted, sampled_seconds(store)) == (None, [10])


def test_an_ended_jobs_series_outlive_the_raw_frames_and_take_late_samples(store):
    store.runs.record([make_job()])
    store.add_samples([make_batch([30, 60])])
    summarise(store)
    with store.database.write() as connection:
        connection.execute(delete(frames))
    assert sampled_seconds(store) == [30, 60]
    store.add_samples([make_batch([45])])
    assert summarise(store) == 1
    assert sampled_seconds(store) == [30, 45, 60]


def test_a_running_jobs_row_is_made_again_only_after_a_pause(store, monkeypatch):
    store.runs.record([make_job(state="RUNNING", elapsed_s=90)])
    summarise(store)
    store.add_samples([make_batch([100], cpu_time=400)])
    store.runs.record([make_job(state="RUNNING", elapsed_s=100)])
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now - 60)
    assert summarise(store) == 0
    monkeypatch.setattr(time, "time", lambda: now + 60)
    assert summarise(store) == 1
    assert stored_row(store)[0].usage.cpu_efficiency == 0.5


def test_summaries_are_made_once_and_again_when_a_threshold_changes(store):
    store.runs.record([make_job()])
    assert [summarise(store), summarise(store)] == [1, 0]
    assert "time" not in stored_row(store)[1].verdict
    assert summarise(store, time_threshold=0.9) == 1
    assert "more time" in stored_row(store)[1].verdict
