"""How many calls scripts and submit lines cost. test_batch_scripts.py in tests/system reads real ones."""

import pytest

from jobgauge.model.errors import JobgaugeError
from jobgauge.model.submission import MAX_TEXT_LENGTH
from jobgauge.slurm.asking.live import IDS_PER_CALL, Slurm
from jobgauge.slurm.following.marks import SETTLING_S
from jobgauge.slurm.following.submissions import SCRIPTS_PER_POLL, SubmissionFetcher
from tests.support.jobs import START, make_job


class Asked:
    has_accounting = True

    def __init__(self):
        self.calls, self.sent, self.lines, self.failure = [], [], {}, None
        self.fetcher = SubmissionFetcher(self, self.send, 0)

    def submit_lines(self, job_ids):
        self.calls.append("lines")
        self.asked_ids = job_ids
        return self.lines

    def batch_script(self, job):
        self.calls.append(job.job_id)
        return "#!" + "x" * MAX_TEXT_LENGTH

    def send(self, texts):
        if self.failure:
            raise self.failure
        self.sent += texts

    def poll(self, *jobs):
        self.calls.clear()
        self.fetcher.notice(jobs)
        self.fetcher.take_turn()
        return self.calls


@pytest.fixture
def slurm(monkeypatch):
    monkeypatch.setattr(
        "jobgauge.slurm.following.pace.time.monotonic", lambda: 0
    )  # no call takes time, so none rests
    return Asked()


def test_each_script_is_fetched_once_and_a_poll_fetches_few(slurm):
    jobs = [make_job(job_id=str(number)) for number in range(1, SCRIPTS_PER_POLL + 3)]
    slurm.lines = {(job.raw_id, job.submit_time): "sbatch" for job in jobs}
    assert slurm.poll(*jobs) == ["lines", *(job.job_id for job in jobs[:-2])]
    assert slurm.poll(*jobs) == [job.job_id for job in jobs[-2:]]
    assert slurm.poll(*jobs) == []
    assert {len(one.text) for one in slurm.sent if one.is_script} == {MAX_TEXT_LENGTH}


def test_an_arrays_tasks_share_one_call(slurm):
    tasks = [make_job(job_id=f"7_{index}", raw_id=8 + index) for index in range(50)]
    assert len(slurm.poll(*tasks)) == 2
    assert [len(one.runs) for one in slurm.sent] == [50]


def test_what_accounting_lacked_or_the_server_missed_is_fetched_again(slurm):
    slurm.failure = JobgaugeError("the server is away")
    with pytest.raises(JobgaugeError):
        slurm.poll(make_job())
    slurm.failure, slurm.lines = None, {(100, START - 60): "sbatch late"}
    slurm.poll(make_job())
    assert [one.is_script for one in slurm.sent] == [False, True]


@pytest.mark.parametrize("at_first", [{}, {(100, START): ""}], ids=["no row", "a row without the line"])
def test_a_line_that_reaches_accounting_late_needs_no_change_of_its_job(slurm, monkeypatch, at_first):
    monkeypatch.setattr("time.time", lambda: START + 1)
    slurm.lines = at_first
    slurm.poll(make_job(submit_time=START))
    slurm.lines = {(100, START): "sbatch late"}
    assert slurm.poll() == ["lines"]
    assert slurm.sent[-1].text == "sbatch late"
    assert slurm.poll() == []


def test_jobs_without_a_line_hold_up_no_other_and_are_given_up(slurm, monkeypatch):
    monkeypatch.setattr("time.time", lambda: START + 1)
    jobs = [make_job(job_id=str(number), submit_time=START) for number in range(1, IDS_PER_CALL + 2)]
    slurm.lines = {(job.raw_id, START): "" for job in jobs}
    slurm.poll(*jobs)
    monkeypatch.setattr("time.time", lambda: START + SETTLING_S + 1)
    slurm.poll()
    assert slurm.asked_ids[0] == jobs[-1].job_id
    slurm.poll()
    assert "lines" not in slurm.poll(*jobs)


@pytest.mark.parametrize(("accounted", "expected"), [("#!kept", "#!kept\n"), ("NONE", "#!remembered\n")])
def test_the_controller_gives_a_script_that_accounting_lacks(fake_command, accounted, expected):
    fake_command("sacct", f"echo '{accounted}'")
    fake_command(
        "scontrol",
        "case $1 in write) echo '#!remembered';; *) echo 'AccountingStoreFlags = job_script';; esac",
    )
    assert Slurm(30).batch_script(make_job()) == expected
