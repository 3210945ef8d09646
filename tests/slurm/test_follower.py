"""What the polls see."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import pytest

from jobgauge.model.job import Step
from jobgauge.slurm.asking.commands import SlurmError, SlurmTimeoutError
from tests.support.jobs import MIB, START, make_job

DOWN = SlurmError("it is down")
RUNNING = make_job(state="RUNNING", start_time=START - 600, elapsed_s=600, threads_per_core=None)
PENDING = replace(RUNNING, state="PENDING", reason="Priority", start_time=None, elapsed_s=0, node_names=())
BATCH = Step("batch", cpu_seconds=500)
BARE = make_job(start_time=START - 600, elapsed_s=600, threads_per_core=None)
ENDED = replace(BARE, steps=(BATCH,))
LIVE = Step("1", largest_task_memory_bytes=MIB, measured_at=START)


def many(job, count, first=1):
    return [replace(job, job_id=str(number), raw_id=number) for number in range(first, first + count)]


def test_a_job_is_followed_from_the_queue_to_its_final_totals(followed):
    for job in (PENDING, RUNNING, ENDED):
        followed.sees(job)
    assert followed.histories == [("100", ["PENDING", "RUNNING", "COMPLETED"])]
    assert (followed.jobs[0].steps, followed.jobs[0].threads_per_core) == ((BATCH,), 2)


def test_only_changes_are_passed_on(followed):
    jobs = (PENDING, PENDING, replace(PENDING, reason="Resources"), ENDED, ENDED)
    assert [len(followed.sees(job)) for job in jobs] == [1, 0, 1, 1, 0]


def test_a_job_that_came_and_went_between_polls_is_found_in_accounting(followed, slurm):
    slurm.records = [ENDED]
    assert [(job.state, job.steps) for job in followed.cycle()] == [("COMPLETED", (BATCH,))]


@pytest.mark.parametrize(("old_state", "new"), [("REQUEUED", PENDING), ("RESIZING", RUNNING)])
def test_a_requeue_or_a_resize_ends_one_run_and_adds_another(followed, slurm, old_state, new):
    followed.sees(RUNNING)
    slurm.in_queue = [replace(new, submit_time=START + 2)]
    slurm.records = [replace(ENDED, state=old_state)]
    followed.cycle()
    assert followed.histories == [("100", ["RUNNING", old_state]), ("100", [new.state])]
    assert [job.steps for job in followed.jobs] == [(BATCH,), ()]


@pytest.mark.parametrize("last", [replace(RUNNING, job_id="100_2"), replace(BARE, job_id="100_[2-3]")])
def test_an_arrays_range_becomes_its_last_task_or_its_cancelled_rest(followed, last):
    first = replace(RUNNING, job_id="100_1", raw_id=101)
    followed.sees(replace(PENDING, job_id="100_[1-3]"))
    followed.sees(replace(PENDING, job_id="100_[2-3]"), first)
    followed.sees(last, first)
    assert [(job.job_id, job.state) for job in followed.jobs] == [
        (last.job_id, last.state),
        ("100_1", "RUNNING"),
    ]


def test_a_waiting_job_that_accounting_does_not_list_stays_pending(followed, slurm):
    slurm.in_queue = [replace(PENDING, reason="BeginTime")]
    followed.cycle(2, after=3600)
    assert followed.histories == [("100", ["PENDING"])]


def test_late_steps_are_fetched_until_the_job_has_settled(followed, slurm):
    followed.sees(BARE)
    followed.sees(ENDED)
    assert followed.jobs[0].steps == (BATCH,)
    followed.cycle(8)
    slurm.calls.clear()
    assert (followed.cycle(3), slurm.asked("accounted")) == ([], [])


def test_steps_are_fetched_for_as_long_as_the_job_is_completing(followed, slurm):
    slurm.in_queue, slurm.records = [replace(RUNNING, state="COMPLETING")], [BARE]
    followed.cycle(40)
    slurm.in_queue, slurm.records = [], [ENDED]
    followed.cycle(7)
    assert [(job.state, job.steps) for job in followed.jobs] == [("COMPLETED", (BATCH,))]


@pytest.mark.parametrize("failures", [{}, {"listed": DOWN}])
def test_accounting_keeps_the_last_word_on_an_ended_job_across_a_restart(followed, slurm, failures):
    slurm.in_queue, slurm.records = [replace(BARE, state="FAILED")], [replace(ENDED, state="OUT_OF_MEMORY")]
    followed.cycle(40)
    slurm.failures = failures
    followed.restart()
    followed.cycle(2)
    assert [job.state for job in followed.jobs] == ["OUT_OF_MEMORY"]


def test_while_the_controller_is_down_no_job_vanishes_or_goes_back(followed, slurm):
    slurm.in_queue, slurm.records = [*many(PENDING, 1), RUNNING], [PENDING]
    followed.cycle()
    slurm.failures["queue"] = DOWN
    followed.cycle(after=3600)
    assert followed.site.slurm_problems() == ["testbed: it is down"]
    assert {job.job_id: job.state for job in followed.jobs} == {"100": "RUNNING", "1": "PENDING"}


def test_without_the_queue_jobs_come_from_accounting_alone(followed, slurm):
    slurm.failures["queue"] = DOWN
    for job in (PENDING, RUNNING, ENDED):
        followed.sees(job)
    assert followed.histories == [("100", ["PENDING", "RUNNING", "COMPLETED"])]


def test_a_vanished_job_is_unknown_until_accounting_says_how_it_ended(followed, slurm):
    followed.sees(RUNNING)
    followed.sees()
    slurm.records = [ENDED]
    followed.cycle()
    assert followed.histories == [("100", ["RUNNING", "UNKNOWN", "COMPLETED"])]


@pytest.mark.parametrize("was_seen", [True, False])
def test_a_job_that_runs_on_in_accounting_alone_is_unknown_until_someone_closes_it(followed, slurm, was_seen):
    if was_seen:
        followed.sees(RUNNING)
    slurm.in_queue, slurm.records = [], [RUNNING]
    followed.cycle(40)
    slurm.failures["queue"] = DOWN
    followed.cycle()
    assert [job.state for job in followed.jobs] == ["UNKNOWN"]
    slurm.records = [replace(BARE, end_time=START - 600)]  # sacctmgr ends it when it began
    followed.cycle()
    assert [job.state for job in followed.jobs] == ["COMPLETED"]


def test_a_job_that_started_after_the_queue_was_read_is_not_called_unknown(followed, slurm):
    slurm.records = [replace(RUNNING, submit_time=slurm.now)]
    followed.cycle()
    followed.sees(*slurm.records)
    assert followed.histories == [("100", ["RUNNING"])]


def test_a_job_that_the_controller_hides_is_followed_through_accounting(followed, slurm):
    slurm.config["PrivateData"], slurm.records = "jobs,usage", [RUNNING]
    followed.cycle(2)
    assert followed.histories == [("100", ["RUNNING"])]


def test_a_stored_job_that_ended_long_before_a_restart_is_looked_up_at_once(followed, slurm):
    followed.sees(RUNNING)
    slurm.in_queue, slurm.records = [], [ENDED]
    followed.restart(after=90 * 86400)
    followed.cycle()
    assert (followed.histories, followed.jobs[0].steps) == ([("100", ["RUNNING", "COMPLETED"])], (BATCH,))


@pytest.mark.parametrize("stored", [replace(RUNNING, verified=False), replace(RUNNING, cluster="other")])
def test_imported_jobs_and_other_clusters_jobs_do_not_vanish(followed, stored):
    followed.store.runs.record([stored])
    assert followed.cycle() == []


def test_a_federations_other_clusters_are_left_to_their_own_followers(followed):
    assert followed.sees(replace(RUNNING, cluster="other"), *many(replace(ENDED, cluster="other"), 1)) == []


def test_a_cluster_without_accounting_is_followed_through_its_queue(followed, slurm):
    slurm.has_accounting = False
    followed.sees(replace(BARE, cluster=None), *many(RUNNING, 1))
    followed.sees()
    assert [(job.state, job.cluster) for job in followed.jobs] == [
        ("COMPLETED", "testbed"),
        ("UNKNOWN", "testbed"),
    ]
    assert {method for method, _ in slurm.calls} == {"queue", "site", "with_live_usage"}


@pytest.mark.parametrize("count", [1, 1500])
def test_a_poll_makes_the_same_calls_whatever_the_number_of_jobs(followed, slurm, count):
    followed.cycle()
    slurm.calls.clear()
    followed.sees(*many(ENDED, count), *many(RUNNING, count, 10_000), *many(PENDING, count, 20_000))
    once = ("queue", "accounting_backlog", "listed", "accounted", "with_live_usage")
    assert Counter(method for method, _ in slurm.calls) == dict.fromkeys(once, 1)
    assert len(slurm.asked("accounted")[0]) <= 1000
    followed.cycle()
    assert len({job.raw_id for job in followed.heard if job.has_ended and job.steps}) == count


def test_a_job_with_too_many_steps_does_not_keep_the_others_from_theirs(followed, slurm):
    slurm.failures["accounted"] = lambda ids: "1" in ids and SlurmTimeoutError("no answer")
    slurm.records = many(ENDED, 20)
    followed.cycle(25)
    assert [job.job_id for job in followed.jobs if not job.steps] == ["1"]


def moments_of_asking(followed, method, cycles):
    moments = []
    for _ in range(cycles):
        now, before = followed.slurm.now, len(followed.slurm.asked(method))
        followed.cycle()
        moments += [now] * (len(followed.slurm.asked(method)) - before)
    return [later - earlier for earlier, later in pairwise(moments)]


def test_a_failing_controller_is_asked_less_and_less_often_while_accounting_is_still_read(followed, slurm):
    slurm.failures["queue"] = DOWN
    assert moments_of_asking(followed, "queue", 41) == [10, 10, 20, 40, 80, 120, 120]
    assert len(slurm.asked("listed")) >= 41
    slurm.failures.clear()
    assert (moments_of_asking(followed, "queue", 14), followed.site.slurm_problems()) == ([10, 10], [])


def test_a_slow_controller_rests_four_times_as_long_as_it_took(followed, slurm):
    slurm.takes_s["queue"], slurm.in_queue = 8, [PENDING]
    assert moments_of_asking(followed, "queue", 9) == [40, 40]
    assert followed.histories == [("100", ["PENDING"])]


def test_a_running_job_has_its_finished_and_its_live_steps(followed, slurm):
    slurm.in_queue, slurm.records, slurm.live_steps = [RUNNING], [replace(RUNNING, steps=(BATCH,))], (LIVE,)
    assert [job.steps for job in followed.cycle()] == [(BATCH, LIVE)]


@pytest.mark.parametrize(("sampled", "calls"), [(["node1", "node2"], []), (["node1"], [["100"]])])
def test_sstat_is_skipped_where_agents_report_from_every_node(followed, slurm, sampled, calls):
    followed.sampled_nodes = sampled
    followed.cycle()
    followed.sees(replace(RUNNING, node_names=("node1", "node2")))
    assert slurm.asked("with_live_usage") == calls


@pytest.mark.parametrize(("elapsed_s", "calls"), [(600, 2), (20, 7)])
def test_sstat_is_asked_once_a_minute_and_sooner_for_a_young_job(followed, slurm, elapsed_s, calls):
    for _ in range(7):
        followed.sees(replace(RUNNING, elapsed_s=elapsed_s))
    assert len(slurm.asked("with_live_usage")) == calls


def test_many_jobs_take_turns_at_sstat(followed, slurm):
    followed.sees(*many(RUNNING, 70))
    followed.cycle(after=60)
    first, second = slurm.asked("with_live_usage")
    assert (len(first), len(second), len({*first, *second})) == (50, 50, 70)


@pytest.mark.parametrize("method", ["with_live_usage", "site", "listed", "accounted"])
def test_a_failing_extra_is_logged_once_and_loses_no_job(followed, slurm, method, caplog):
    slurm.failures[method] = SlurmError("it is\x1b down")
    assert [job.state for job in followed.sees(RUNNING)] == ["RUNNING"]
    followed.cycle()
    assert caplog.messages == ["it is\\x1b down"]


def test_sinfo_is_asked_until_it_answers_and_then_rarely(followed, slurm):
    slurm.failures["site"] = DOWN
    followed.cycle()
    slurm.failures.clear()
    followed.cycle(2)
    assert len(slurm.asked("site")) == 2


def test_run_times_take_turns_and_hold_up_no_change(followed, monkeypatch):
    def after(seconds):
        ages = {"1": 100, "2": 1000, "3": 2000}
        return [replace(RUNNING, job_id=n, raw_id=int(n), elapsed_s=age + seconds) for n, age in ages.items()]

    monkeypatch.setattr("jobgauge.slurm.following.follower._RUN_TIMES_PER_POLL", 1)
    followed.sampled_nodes = ["node1"]
    followed.sees(*after(0))
    *same, oldest = after(10)
    assert [job.job_id for job in followed.sees(*same, replace(oldest, time_limit_s=9))] == ["1", "3"]
    told = [
        [job.job_id for job in followed.sees(*after(10 * n)[:2], replace(oldest, time_limit_s=9))]
        for n in range(2, 12)
    ]
    assert sorted(told) == [["1"]] * 9 + [["2"]]
