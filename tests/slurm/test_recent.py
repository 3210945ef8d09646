"""Against a scripted sacct that, like the real one, brings all of an array's tasks for its number."""

import json
import sys
import time
from dataclasses import replace

import pytest

from jobgauge.model.errors import BadInputError
from jobgauge.model.job import Step
from jobgauge.model.job_query import JobQuery
from jobgauge.slurm.asking import recent
from jobgauge.slurm.asking.commands import SlurmError, SlurmTimeoutError
from jobgauge.slurm.asking.recent import RecentJobs
from jobgauge.slurm.asking.site import Node, Site
from tests.support.jobs import START, make_job

SACCT = """
import json, sys
folder, options = sys.argv[1], dict(word.partition("=")[::2] for word in sys.argv[2:])
print(json.dumps(options), file=open(folder + "/calls", "a"))
asked, delimiter = set(options.get("--jobs", "").split(",")), options.get("--delimiter")
for job in json.load(open(folder + "/jobs")):
    if "--jobs" in options and asked.isdisjoint((job["JobID"], job["JobIDRaw"], job["JobID"].split("_")[0])):
        continue
    step = {**job, "JobID": job["JobID"] + ".batch", "JobIDRaw": job["JobIDRaw"] + ".batch", "MaxRSS": "1024"}
    for row in [job] if "--allocations" in options else [job, step]:
        cells = [row.get(name, "") for name in options["--format"].split(",")]
        print(delimiter.join([*cells, ""]) if delimiter else "|".join(cells))
"""
EVERYTHING = JobQuery(since=0)


def record(raw_id, **cells):
    times = {"Submit": START + raw_id, "Start": START + raw_id, "End": START + raw_id + 60}
    usual = {"JobID": raw_id, "JobIDRaw": raw_id, "User": "alice", "State": "COMPLETED", "NodeList": "node1"}
    return {name: str(value) for name, value in {**usual, **times, **cells}.items()}


@pytest.fixture
def accounting(fake_command, tmp_path):
    """Sets sacct's records, and returns a function that gives the options of each call so far."""
    (tmp_path / "sacct.py").write_text(SACCT)
    fake_command("sacct", f'exec {sys.executable} -S {tmp_path}/sacct.py {tmp_path} "$@"')

    def hold(*records):
        (tmp_path / "jobs").write_text(json.dumps(records))
        return lambda: list(map(json.loads, (tmp_path / "calls").read_text().splitlines()))

    return hold


class Controller:
    def __init__(self):
        self.jobs, self.failure, self.questions = [], None, 0

    def queue(self, *_, **__):
        return self._answer(self.jobs)

    def site(self):
        return self._answer(Site({"node1": Node(2, 16, 1 << 36)}, {}))

    def may_sstat(self, job):
        return job.state == "RUNNING"

    def with_live_usage(self, jobs):
        return self._answer([replace(job, steps=(Step("batch", cpu_seconds=5),)) for job in jobs])

    def _answer(self, answer):
        self.questions += 1
        if self.failure:
            raise self.failure
        return answer


@pytest.fixture(autouse=True)
def controller(monkeypatch):
    fake = Controller()
    monkeypatch.setattr(recent, "Slurm", lambda *_: fake)
    return fake


def found(query=EVERYTHING, **options):
    asker = RecentJobs(query, 60)
    return sorted(asker.find(**options), key=lambda job: (job.raw_id, job.submit_time)), asker.notes


def test_every_run_comes_once_and_steps_are_asked_for_without_a_period_or_a_state(accounting):
    tasks = [record(1000 + n, JobID=f"1000_{n}") for n in range(350)]
    calls = accounting(record(1, State="REQUEUED"), record(1, Submit=START + 5000), *tasks)
    jobs, notes = found()
    assert ([job.raw_id for job in jobs], notes) == ([1, 1, *range(1000, 1350)], [])
    assert {job.steps[0].largest_task_memory_bytes for job in jobs} == {1024}
    _, *with_steps = calls()
    assert len(with_steps) == 3
    assert not any({"--starttime", "--endtime", "--state"} & call.keys() for call in with_steps)


def test_a_short_list_asks_for_few_steps(accounting):
    calls = accounting(*(record(n, State="FAILED" if n % 2 else "CANCELLED by 0") for n in range(1, 2001)))
    jobs, _ = found(replace(EVERYTHING, states=("CANCELLED",)), limit=5)
    assert [job.raw_id for job in jobs[-5:]] == [1992, 1994, 1996, 1998, 2000]
    assert sum(call["--jobs"].count(",") + 1 for call in calls()[1:]) <= 700


def test_a_limit_does_not_cut_what_was_submitted_in_one_second_or_must_be_sorted(accounting):
    accounting(*(record(n, Submit=START) for n in range(1, 400)))
    assert len(found(limit=1)[0]) == 399
    accounting(*map(record, range(1, 400)))
    assert len(found(replace(EVERYTHING, sort="cpus"), limit=1)[0]) == 399


def test_a_name_forges_no_field_and_a_filter_is_one_argument(accounting):
    name = "x|bob|FAILED\n7|7|"
    calls = accounting(record(1, JobName=name, Account="a b"))
    (job,), _ = found(replace(EVERYTHING, users=("alice",), accounts=("a b", "c --allusers")))
    assert (job.name, job.user, job.state) == (name, "alice", "COMPLETED")
    assert [(call["--accounts"], "--allusers" in call) for call in calls()] == [
        ("a b,c --allusers", False)
    ] * 2


def test_the_queue_adds_waiting_jobs_and_sstat_the_usage_of_running_ones(accounting, controller):
    accounting(record(1), record(2, State="RUNNING", End="Unknown"))
    controller.jobs = [
        make_job(job_id="1", submit_time=START + 1),
        make_job(job_id="2", submit_time=START + 2, state="RUNNING", observed_at=int(time.time())),
        make_job(job_id="3", state="PENDING", start_time=None),
        make_job(job_id="4", state="PENDING", start_time=None, user="bob"),
    ]
    jobs, _ = found(replace(EVERYTHING, users=("alice",)), with_site=True)
    assert [(job.job_id, job.state) for job in jobs] == [
        ("1", "COMPLETED"),
        ("2", "RUNNING"),
        ("3", "PENDING"),
    ]
    assert (jobs[0].threads_per_core, jobs[1].steps[0].cpu_seconds) == (2, 5)


def test_a_silent_controller_is_waited_for_once(accounting, controller):
    accounting(record(1), record(2, State="RUNNING", End="Unknown"))
    controller.failure = SlurmTimeoutError("sinfo gave no answer")
    jobs, notes = found(with_site=True)
    assert (len(jobs), controller.questions) == (2, 1)
    assert notes == ["The list lacks what only the controller knows: sinfo gave no answer"]


def test_without_accounting_the_queue_is_listed(fake_command, controller):
    fake_command("sacct", "echo 'Slurm accounting storage is disabled' >&2; exit 1")
    controller.jobs = [make_job()]
    jobs, (note,) = found()
    assert (jobs, "Only the queue" in note, "storage is disabled" in note) == (controller.jobs, True, True)
    controller.failure = SlurmError("squeue failed")
    with pytest.raises(SlurmError, match="storage is disabled"):
        found()


def test_an_unknown_user_is_bad_input(fake_command):
    fake_command("sacct", "echo 'sacct: error: Invalid user id: alcie' >&2; exit 1")
    with pytest.raises(BadInputError, match=r"^Slurm knows no user alcie$"):
        found(replace(EVERYTHING, users=("alcie",)))
