from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest

from jobgauge.slurm.asking import lookup
from jobgauge.slurm.asking.site import Node, Site
from jobgauge.slurm.following import follower, pace
from jobgauge.slurm.following import loop as following
from jobgauge.store.store import Store
from tests.slurm.followed import Followed
from tests.support.jobs import GIB, START


@pytest.fixture
def fake_command(tmp_path, monkeypatch):
    """Puts a shell script on an otherwise empty PATH, so that no real Slurm is reached."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))

    def install(name, script):
        (folder / name).write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
        (folder / name).chmod(0o755)
        return folder / name

    return install


class FakeSlurm:
    """A cluster whose queue, records and clock a test sets."""

    def __init__(self):
        self.config, self.cluster, self.has_accounting = {}, "testbed", True
        self.now = START
        self.in_queue, self.records, self.live_steps = [], [], ()
        self.backlog, self.in_script = 0, None
        self.failures = {}  # the error that each method raises, or a function from its argument to one
        self.takes_s = {}
        self.calls = []

    def asked(self, method):
        return [argument for name, argument in self.calls if name == method]

    def queue(self, job_id=None):
        return self._answer("queue", job_id, self.in_queue)

    def accounting_backlog(self):
        self._answer("accounting_backlog", None, [])
        return self.backlog

    def listed(self, start, end, also_in=()):
        found = [
            replace(job, steps=())
            for job in self.records
            if (start <= job.end_time <= end if job.has_ended else job.state in also_in)
        ]
        return self._answer("listed", (start, end), found)

    def accounted(self, job_ids):
        ids = set(job_ids)
        found = [job for job in self.records if ids & {job.job_id, str(job.raw_id), str(job.base_id)}]
        return self._answer("accounted", job_ids, found) if job_ids else []

    def request_in_script(self, job_id):
        self._answer("request_in_script", job_id, [])
        return self.in_script

    def may_sstat(self, job):
        return job.state == "RUNNING"

    def with_live_usage(self, jobs):
        live = [replace(job, steps=job.steps + self.live_steps) for job in jobs]
        return self._answer("with_live_usage", [job.job_id for job in jobs], live)

    def site(self):
        self._answer("site", None, [])
        return Site(dict.fromkeys(("node1", "node2"), Node(2, 16, 64 * GIB)), {})

    def _answer(self, method, argument, jobs):
        self.calls.append((method, argument))
        self.now += self.takes_s.get(method, 0)
        failure = self.failures.get(method)
        if error := failure(argument) if callable(failure) else failure:
            raise error
        return [replace(job, observed_at=self.now) for job in jobs]


@pytest.fixture
def slurm(monkeypatch):
    fake = FakeSlurm()
    for module in (follower, following, lookup, pace):
        monkeypatch.setattr(
            module, "time", SimpleNamespace(time=lambda: fake.now, monotonic=lambda: fake.now)
        )
    return fake


@pytest.fixture
def followed(slurm, tmp_path):
    with closing(Store(tmp_path)) as store:
        yield Followed(slurm, store)
