from contextlib import closing

import pytest

from jobgauge.model.job import Placement
from jobgauge.store.access import Identity
from jobgauge.store.store import Store
from tests.support.jobs import START, make_job
from tests.support.jobs_listed import listed_ids

pytestmark = pytest.mark.both_databases

ADMIN = Identity("admin")


def test_observations_of_one_run_become_one_record_with_a_history(store):
    running = make_job(state="RUNNING", elapsed_s=10, placements=(Placement("node1", gpu_indices=(1,)),))
    ended = make_job(placements=(Placement("node1"),))
    assert store.runs.record([running]) == store.runs.record([ended, ended, running])
    (run,) = store.runs.find(ADMIN, "100")
    assert [snapshot.state for snapshot in run.snapshots] == ["RUNNING", "COMPLETED"]
    assert (run.job.state, run.job.placements[0].gpu_indices) == ("COMPLETED", (1,))
    assert store.runs.active_jobs() == []


def test_a_requeue_adds_a_run_and_another_cluster_has_its_own(store):
    again = make_job(start_time=START + 9000)
    store.runs.record([again, make_job(state="REQUEUED"), make_job(cluster="other")])
    assert [run.job.state for run in store.runs.find(ADMIN, "100", "testbed")] == ["REQUEUED", "COMPLETED"]
    assert len(store.runs.find(ADMIN, "100")) == 3


@pytest.mark.parametrize(
    ("asked", "found"), [("7", ["7_1", "7_2"]), ("7_2", ["7_2"]), ("8", ["7_1"]), ("9", [])]
)
def test_a_task_answers_to_its_typed_id_its_raw_id_and_its_array(store, asked, found):
    store.runs.record([make_job(job_id="7_1", raw_id=8), make_job(job_id="7_2", raw_id=7)])
    assert [run.job.job_id for run in store.runs.find(ADMIN, asked)] == found


def test_a_failure_part_way_records_nothing(store):
    def observations():
        yield make_job()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.runs.record(observations())
    assert listed_ids(store) == []


@pytest.mark.parametrize(
    ("viewer", "visible"),
    [
        (Identity("user", "alice"), {"1"}),
        (Identity("user"), set()),
        (Identity("manager", "alice", ("chemistry",)), {"1", "2"}),
        (Identity("manager", None, ("physics",)), {"1"}),
        (Identity("agent", "alice"), set()),
        (Identity("support"), {"1", "2", "3"}),
    ],
)
def test_every_query_shows_only_what_the_viewer_may_see(store, viewer, visible):
    owners = {"1": ("alice", "physics"), "2": ("bob", "chemistry"), "3": (None, None)}
    run_ids = store.runs.record(
        make_job(job_id=i, user=user, account=account) for i, (user, account) in owners.items()
    )
    assert set(listed_ids(store, viewer)) == visible
    assert {job_id for job_id in owners if store.runs.find(viewer, job_id)} == visible
    assert {run.job.job_id for run_id in run_ids if (run := store.runs.get(viewer, run_id))} == visible


@pytest.mark.parametrize(
    ("search", "found"),
    [("", ["2", "1"]), ("bob", ["2"]), ("SOLV", ["1"]), ("%", ["2"]), ("' OR 1=1 --", [])],
)
def test_a_search_is_text_and_the_latest_job_comes_first(store, search, found):
    store.runs.record(
        [make_job(job_id="1"), make_job(job_id="2", user="bob", name="100%", start_time=START + 1)]
    )
    assert listed_ids(store, ADMIN, search) == found


def test_a_batch_gives_the_same_runs_as_its_observations_one_by_one(store, tmp_path):
    observations = [
        make_job(state="PENDING", job_id="7_[1-2]", raw_id=7, start_time=None, elapsed_s=0),
        make_job(job_id="7_1", raw_id=8, state="RUNNING", elapsed_s=5),
        make_job(job_id="8", raw_id=None),
        make_job(job_id="7_2", raw_id=7),
        make_job(state="REQUEUED"),
        make_job(start_time=START + 9000),
        make_job(job_id="9"),
        make_job(job_id="9"),
    ]
    store.runs.record(observations)
    with closing(Store(tmp_path / "other")) as other:
        for job in observations:
            other.runs.record([job])
        for job_id, count in (("7", 2), ("100", 2), ("9", 1)):
            found = [
                {(repr(run.job), repr(run.snapshots)) for run in s.runs.find(ADMIN, job_id)}
                for s in (store, other)
            ]
            assert (found[0], len(found[0])) == (found[1], count)


def test_a_job_that_was_seen_once_keeps_that_snapshot_when_it_changes(store):
    first = make_job(state="RUNNING", elapsed_s=10)
    store.runs.record([first])
    store.runs.record([make_job(state="RUNNING", elapsed_s=20)])
    (run,) = store.runs.find(ADMIN, "100")
    assert (run.snapshots, run.job.elapsed_s) == ((first,), 20)


def test_jobs_with_a_cut_id_are_stored_once_each(store):
    jobs = [make_job(job_id="15715316_97+", notes=(f"line {line}",)) for line in (3, 6)]
    assert len(store.runs.record(jobs) | store.runs.record(jobs + jobs)) == 2
    assert len(store.runs.find(ADMIN, "15715316")) == 2
