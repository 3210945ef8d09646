"""How many calls scripts and submit lines cost. test_following.py in tests/system reads real ones."""

import pytest

from jobgauge.model.errors import JobgaugeError
from jobgauge.model.submission import MAX_TEXT_LENGTH
from jobgauge.slurm.following.submissions import SCRIPTS_PER_POLL, SubmissionFetcher
from tests.support.jobs import START, make_job


class Asked:
    has_accounting = True

    def __init__(self):
        self.calls, self.sent, self.lines, self.failure = [], [], {}, None
        self.fetcher = SubmissionFetcher(self, self.send, 0)

    def submit_lines(self, job_ids):
        self.calls.append("lines")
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
