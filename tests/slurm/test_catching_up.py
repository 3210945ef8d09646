"""Outages, late records and history."""

from dataclasses import replace

import pytest

from jobgauge.model.errors import BadInputError, JobgaugeError
from jobgauge.model.job import Step
from jobgauge.slurm.asking.commands import SlurmError, SlurmMissingError, SlurmTimeoutError, SlurmTooWideError
from jobgauge.slurm.following import outbox
from jobgauge.slurm.following.loop import followed_cluster
from tests.support.jobs import START, make_job

HOUR, DAY = 3600, 86400
DOWN, AWAY = SlurmError("it is down"), JobgaugeError("the server is away")
BATCH = Step("batch", cpu_seconds=5)


def ended_at(moments, first=1):
    return [
        make_job(job_id=str(number), start_time=moment - 10, elapsed_s=10, steps=(BATCH,))
        for number, moment in enumerate(moments, first)
    ]


def is_complete(followed):
    stored = {job.job_id: job.steps for job in followed.jobs}
    return stored == {job.job_id: job.steps for job in followed.slurm.records}


def widths(slurm):
    """Of the windows that lie in the past."""
    return [end - start for start, end in slurm.asked("listed") if end <= START]


def test_the_gap_of_its_own_outage_is_filled(followed, slurm):
    followed.cycle()
    slurm.records = ended_at(range(START + 20, START + 40 * DAY, 7 * HOUR))
    followed.restart(after=40 * DAY)
    followed.cycle()
    assert is_complete(followed)
    assert max(end - start for start, end in slurm.asked("listed")) == DAY


@pytest.mark.parametrize("method", ["listed", "accounted"])
def test_the_gap_of_an_outage_of_accounting_is_filled(followed, slurm, method):
    slurm.failures[method], slurm.records = DOWN, ended_at([START])
    followed.cycle(60)
    slurm.failures.clear()
    followed.cycle(13)
    assert (is_complete(followed), followed.site.slurm_problems()) == (True, [])


@pytest.mark.parametrize("restarts", [False, True])
def test_records_that_the_controller_replays_hours_late_are_waited_for(followed, slurm, restarts):
    followed.cycle()
    slurm.backlog = 6  # sacct answers all along
    for _ in range(6):
        if restarts:
            followed.restart()
        followed.cycle(2, after=HOUR)
    followed.cycle(after=HOUR)
    assert "slurmdbd has not taken" in followed.site.slurm_problems()[0]
    slurm.backlog, slurm.records = 0, ended_at([START + 30, START + 3 * HOUR])
    followed.cycle()
    assert (is_complete(followed), followed.site.slurm_problems()) == (True, [])


@pytest.mark.parametrize(
    "failures",
    [{"queue": DOWN, "accounting_backlog": DOWN}, {"accounting_backlog": SlurmTimeoutError("slow")}],
)
def test_a_controller_that_is_down_or_slow_may_hold_records_too(followed, slurm, failures):
    followed.cycle()
    slurm.failures = failures
    for _ in range(4):
        followed.cycle(after=HOUR)
    slurm.failures, slurm.records = {}, ended_at([START + 30])
    followed.cycle(5)
    assert is_complete(followed)


@pytest.mark.parametrize("sdiag_failure", [None, DOWN, SlurmMissingError("no sdiag")])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_second_reading_finds_what_came_late_unannounced(followed, slurm, sdiag_failure, restarts):
    slurm.failures["accounting_backlog"] = sdiag_failure
    early, late = ended_at([START, START])
    slurm.records = [replace(early, steps=())]
    followed.cycle(80)
    slurm.records = [early, late]
    if restarts:
        followed.restart()
    for _ in range(4):
        followed.cycle(after=10 * 60)
    assert (is_complete(followed), followed.site.slurm_problems()) == (True, [])


def test_the_first_start_reads_one_day(followed, slurm):
    slurm.records = ended_at([START - DAY - 1, START - DAY, START - HOUR])
    followed.restart()
    followed.cycle()
    assert [job.job_id for job in followed.jobs] == ["3", "2"]


def test_history_is_read_newest_first_beside_the_polls_and_resumes_where_it_stopped(followed, slurm):
    slurm.takes_s["listed"], slurm.records = 1, ended_at(range(START - 30 * DAY, START - 300, 5 * HOUR))
    followed.restart(since=START - 30 * DAY)
    followed.cycle(3)
    wanted_from, read_from, runs = followed.history[-1]
    assert (wanted_from < read_from < START - DAY, runs) == (True, len(followed.jobs))
    assert (len(slurm.asked("queue")), followed.jobs[0].job_id) == (3, slurm.records[-1].job_id)
    followed.restart()
    followed.cycle(10)
    assert (is_complete(followed), len(followed.heard)) == (True, len(slurm.records))
    assert followed.history[-1][:2] == (START - 30 * DAY, START - 30 * DAY)


def test_crowded_history_is_read_in_small_calls_even_where_thousands_end_in_one_second(followed, slurm):
    slurm.records = ended_at([START - 1000] * 4100 + [START - DAY])
    followed.restart(since=START - DAY)
    followed.cycle()
    assert [job.steps for job in followed.heard] == [(BATCH,)] * 4101
    assert max(map(len, slurm.asked("accounted"))) == 1000
    assert widths(slurm)[1] < widths(slurm)[0] / 2


def test_a_window_that_slurmdbd_refuses_is_narrowed_for_good(followed, slurm):
    slurm.failures["listed"] = lambda span: span[1] - span[0] > 1000 and SlurmTooWideError("too wide")
    slurm.records = ended_at(range(START - DAY, START, HOUR))
    followed.restart(since=START - DAY)
    followed.cycle()
    assert (is_complete(followed), followed.site.slurm_problems()) == (True, [])
    assert [width for width in widths(slurm) if width > 1000] == [3600, 1800]


def test_a_window_that_times_out_is_narrowed(followed, slurm):
    slurm.failures["listed"] = lambda span: span[1] - span[0] > 1000 and SlurmTimeoutError("no answer")
    slurm.records = ended_at(range(START - 3 * HOUR, START, 600))
    followed.restart(since=START - 3 * HOUR)
    followed.cycle(20)
    assert is_complete(followed)


def test_a_job_whose_steps_cannot_be_read_does_not_stop_the_history(followed, slurm, caplog):
    slurm.failures["accounted"] = lambda ids: "3" in ids and SlurmTimeoutError("no answer")
    slurm.records = ended_at([START - 1000] * 9)
    followed.restart(since=START - HOUR)
    followed.cycle(20)
    assert ([job.job_id for job in followed.jobs if not job.steps], len(followed.jobs)) == (["3"], 9)
    assert "job 3 is stored without its steps: no answer" in caplog.messages


def test_steps_are_not_given_up_while_all_of_accounting_hangs(followed, slurm):
    def hang(_):
        slurm.failures["listed"] = SlurmTimeoutError("no answer")
        return slurm.failures["listed"]

    slurm.failures["accounted"], slurm.records = hang, ended_at([START - 1000])
    followed.restart(since=START - HOUR)
    followed.cycle(20)
    slurm.failures.clear()
    followed.cycle(13)
    assert is_complete(followed)


def test_history_needs_accounting(slurm):
    slurm.has_accounting = False
    assert followed_cluster(slurm, None) == "testbed"
    with pytest.raises(BadInputError, match="--since needs slurmdbd"):
        followed_cluster(slurm, START)


def test_the_mark_of_an_older_server_is_taken_up(followed, slurm):
    followed.store.write_mark("accounted until, testbed", START - 9 * DAY)
    slurm.records = ended_at([START - 8 * DAY])
    followed.restart()
    followed.cycle()
    assert is_complete(followed)


def test_a_mark_from_a_clock_that_was_ahead_skips_nothing(followed, slurm):
    followed.store.write_mark("accounted until, testbed", START + DAY)
    followed.cycle()
    slurm.records = ended_at([START + 100])
    followed.restart(after=HOUR)
    followed.cycle()
    assert is_complete(followed)


def test_what_only_the_controller_knew_waits_for_a_destination_that_is_away(followed, slurm, caplog):
    slurm.has_accounting = False
    followed.cycle()
    followed.failure = AWAY
    followed.sees(make_job(state="PENDING", start_time=None, elapsed_s=0))
    for elapsed_s in range(10, 500, 10):
        followed.sees(make_job(state="RUNNING", elapsed_s=elapsed_s, command="run.sh"))
    followed.sees(make_job())
    followed.sees()
    followed.failure = None
    assert [job.elapsed_s for job in followed.cycle()] == [0, 10, 490, 3600]
    assert followed.histories == [("100", ["PENDING", "RUNNING", "COMPLETED"])]
    assert followed.jobs[0].command == "run.sh"
    assert caplog.messages == ["the server is away; trying again", "jobs are being stored again"]


def test_a_full_outbox_stops_the_polls_and_accounting_fills_in(followed, slurm, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_WAITING", 2)
    followed.cycle()
    followed.failure, slurm.records = AWAY, ended_at([START, START])
    followed.cycle(5)
    assert len(slurm.asked("queue")) == 2
    slurm.records += ended_at([START + HOUR], first=3)
    followed.failure = None
    followed.cycle(after=DAY)
    assert is_complete(followed)


def test_a_destination_that_is_away_at_the_start_is_waited_for(followed, slurm):
    followed.failure, slurm.records = AWAY, ended_at([START])
    assert followed.cycle(3) == []
    followed.failure = None
    followed.cycle()
    assert is_complete(followed)


def test_a_refusal_ends_the_following(followed):
    followed.failure = BadInputError("the token is unknown or revoked")
    with pytest.raises(BadInputError):
        followed.cycle()
