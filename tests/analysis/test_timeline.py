from jobgauge.analysis.history.timeline import timeline_of
from jobgauge.model.run import collect_runs
from tests.support.jobs import START, make_job


def waiting(second, reason):
    return make_job(state="PENDING", reason=reason, start_time=None, elapsed_s=0, observed_at=START + second)


def seen(second, state):
    return make_job(state=state, elapsed_s=second)


def timeline(*observations):
    (run,) = collect_runs(observations)
    return [(change.time - START, change.state, change.reason) for change in timeline_of(run)]


def test_slurms_own_times_suffice():
    assert timeline(make_job()) == [(-60, "PENDING", None), (0, "RUNNING", None), (3600, "COMPLETED", None)]


def test_reasons_and_suspensions_are_dated_when_first_seen():
    assert timeline(
        waiting(-55, "Priority"),
        waiting(-20, "Resources"),
        seen(5, "RUNNING"),
        seen(100, "SUSPENDED"),
        seen(200, "RUNNING"),
        make_job(),
    ) == [
        (-60, "PENDING", "Priority"),
        (-20, "PENDING", "Resources"),
        (0, "RUNNING", None),
        (100, "SUSPENDED", None),
        (200, "RUNNING", None),
        (3600, "COMPLETED", None),
    ]


def test_a_reason_that_arrives_late_does_not_follow_the_start():
    changes = timeline(waiting(-55, "Priority"), waiting(2, "Resources"), seen(10, "RUNNING"))
    assert changes[1:] == [(0, "PENDING", "Resources"), (0, "RUNNING", None)]


def test_a_job_that_was_cancelled_in_the_queue_never_ran():
    cancelled = make_job(state="CANCELLED", start_time=None, elapsed_s=0)
    assert timeline(cancelled) == [(-60, "PENDING", None), (0, "CANCELLED", None)]
