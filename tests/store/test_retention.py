"""What is thinned and deleted by age, and what is spared."""

import time
from math import inf, nan

import pytest
from sqlalchemy import insert, select

from jobgauge.analysis.limits import Limits
from jobgauge.model.batch import Gap
from jobgauge.model.retention import RetentionSettings
from jobgauge.server.background.summarise import summarise_some
from jobgauge.store.access import Identity
from jobgauge.store.retention.clock import advance_clock
from jobgauge.store.samples.layouts import UNUSED_AFTER_S
from jobgauge.store.schema.derived_tables import archived_blocks
from jobgauge.store.schema.people_tables import audit_log
from jobgauge.store.schema.sample_tables import layouts, sample_gaps
from tests.support.ageing import DAY, job_batch, keep_house_after
from tests.support.jobs import GIB, START, make_job
from tests.support.jobs_listed import listed_ids, stored_row
from tests.support.stores import count

pytestmark = pytest.mark.both_databases

HOUR = range(0, 3600, 30)


def load_of(store, node="node1"):
    blocks = store.node_series(node, None, (0, 2**60)).of("cpu_load")
    return [value for block in blocks for value in block.values[0].tolist()]


def memory_of(store, job_id="100"):
    (run,) = store.runs.find(Identity("admin"), job_id)
    return [
        value / GIB for block in store.series_of(run).of("mem_used") for value in block.values[0].tolist()
    ]


def archive_job(store, job=100, start=START):
    store.runs.record([make_job(job_id=str(job), start_time=start)])
    store.add_samples([job_batch(HOUR, job=job, start=start)])
    assert summarise_some(store, Limits()) == 1


def test_a_nodes_samples_are_thinned_and_then_deleted_while_its_job_keeps_all(store):
    archive_job(store)
    for days, load in [(13.9, [0, 30] * 60), (14.1, [15] * 12), (89.9, [15] * 12), (90.1, [])]:
        keep_house_after(days, store)
        assert (load_of(store), len(memory_of(store))) == (load, 120)


@pytest.mark.sqlite_only
def test_never_means_never(store):
    archive_job(store)
    keep_house_after(10_000, store, samples_downsample_days=inf, samples_delete_days=inf)
    assert (len(load_of(store)), len(memory_of(store))) == (120, 120)


@pytest.mark.parametrize("days", [15, 91], ids=["thinned", "deleted"])
@pytest.mark.parametrize("state", ["RUNNING", "COMPLETED"])
def test_samples_wait_for_their_job_to_be_archived(store, state, days):
    store.runs.record([make_job(state=state, observed_at=START + 2 * DAY)])
    store.add_samples([job_batch(HOUR), job_batch(HOUR, "node2", job=200)])
    keep_house_after(days, store)
    assert [len(load_of(store, node)) for node in ("node1", "node2")] == [120, 12 if days == 15 else 0]
    store.runs.record([make_job(observed_at=START + 3 * DAY)])
    summarise_some(store, Limits())
    keep_house_after(days, store)
    assert (load_of(store), len(memory_of(store))) == (load_of(store, "node2"), 120)


def test_a_job_whose_end_is_never_told_holds_only_its_own_time_and_not_for_ever(store):
    store.runs.record([make_job(state="RUNNING")])
    store.add_samples([job_batch(HOUR), job_batch(HOUR, job=200, start=START + DAY)])
    for days, left in [(20, 120 + 12), (95, 0)]:
        keep_house_after(days, store)
        assert len(load_of(store)) == left


def test_damaged_series_are_not_thinned_but_are_deleted(store):
    archive_job(store)
    with store.database.write() as connection:
        connection.execute(archived_blocks.update().values(data=b"damaged"))
    for days, is_left in [(31, True), (101, False)]:
        keep_house_after(days, store, series_downsample_days=30, series_delete_days=100)
        assert bool(count(store, archived_blocks)) == is_left
    assert listed_ids(store) == ["100"]


@pytest.mark.sqlite_only
def test_thinned_samples_never_measure_a_job(store):
    store.add_samples([job_batch(HOUR)])
    keep_house_after(15, store)
    store.runs.record([make_job()])
    assert (len(load_of(store)), memory_of(store)) == (12, [])


def test_a_repeat_of_thinned_samples_changes_nothing(store):
    for _ in range(2):
        store.add_samples([job_batch(HOUR)])
        keep_house_after(15, store)
        assert load_of(store) == [15] * 12


def test_an_old_jobs_series_are_thinned_with_their_peaks_and_then_deleted_and_its_row_stays(store):
    archive_job(store)
    row, thinned = stored_row(store)[0], [1] * 6 + [31] + [1] * 5
    for days, memory in [(29, [1] * 61 + [31] + [1] * 58), (31, thinned), (32, thinned), (101, [])]:
        keep_house_after(days, store, series_downsample_days=30, series_delete_days=100)
        assert memory_of(store) == memory
    store.use_rules(Limits(time_threshold=0.9).fingerprint)
    store.add_samples([job_batch([45])])
    assert summarise_some(store, Limits(time_threshold=0.9)) == 0
    assert (stored_row(store)[0], memory_of(store)) == (row, [])


def test_old_jobs_go_with_their_gaps_and_running_ones_stay(store):
    archive_job(store)
    archive_job(store, 101, START + 5 * DAY)
    store.runs.record([make_job(job_id="102", state="RUNNING", node_names=("node2",))])
    gaps = tuple(Gap(at * 1000, at * 1000 + 5, 3, "the spool was full") for at in (START, START + 5 * DAY))
    store.add_samples([job_batch([0])._replace(gaps=gaps)])
    keep_house_after(33, store, jobs_delete_days=30)
    assert (sorted(listed_ids(store)), count(store, sample_gaps)) == (["101", "102"], 1)
    assert len(memory_of(store, "101")) == 120


def test_old_entries_of_the_audit_log_go(store):
    with store.database.write() as connection:
        for days in (0, 5):
            connection.execute(
                insert(audit_log).values(time=START + days * DAY, actor="a", action="", subject="")
            )
    keep_house_after(33, store, audit_delete_days=30)
    with store.database.read() as connection:
        assert connection.scalars(select(audit_log.c.time)).all() == [START + 5 * DAY]


def test_a_silent_node_goes_only_after_its_samples(store):
    store.add_samples([job_batch(HOUR), job_batch(HOUR, "node2", start=START + 50 * DAY)])
    for days, left in [(60, ["node1", "node2"]), (91, ["node2"])]:
        keep_house_after(days, store, nodes_delete_days=30)
        assert [node.name for node in store.nodes()] == left


def test_a_layout_goes_a_day_after_its_use_unless_a_raw_frame_names_it(store):
    now = int(time.time())
    store.add_samples([job_batch([0]), job_batch([0], job=101, start=now + 2 * UNUSED_AFTER_S)])
    with pytest.MonkeyPatch.context() as patch:
        for later_s, left in [(UNUSED_AFTER_S - 600, 2), (UNUSED_AFTER_S + 600, 1)]:
            patch.setattr(time, "time", lambda: now + 2 * UNUSED_AFTER_S)  # so that no frame is far ahead
            keep_house_after((now + later_s - START) / DAY, store)
            assert count(store, layouts) == left


@pytest.mark.sqlite_only
def test_a_clock_that_jumps_ahead_ages_the_data_by_a_day_in_each_round(store, caplog):
    ahead = START + 1000 * DAY
    given = [advance_clock(store.database, now) for now in (START, ahead, ahead, START + 60)]
    assert given == [START, START + DAY, START + 2 * DAY, START + 60]
    assert "999.0 days ahead" in caplog.text
    assert advance_clock(store.database, ahead, is_trusted=True) == ahead


@pytest.mark.sqlite_only
@pytest.mark.parametrize("days", [0, 0.5, -1, nan])
def test_an_age_under_a_day_is_refused(days):
    with pytest.raises(ValueError, match="jobs_delete_days must be at least 1"):
        RetentionSettings(jobs_delete_days=days)
