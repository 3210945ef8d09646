from dataclasses import replace

import pytest

from jobgauge.analysis.limits import Limits
from jobgauge.model.job import Step
from jobgauge.notify.notifier import Notifier
from jobgauge.notify.settings import NotifySettings
from jobgauge.notify.setup import channels_of
from jobgauge.server.notifying import context_of
from jobgauge.server.site import Site
from tests.support.gpu_frames import gpu_batch
from tests.support.jobs import GIB, START, make_job
from tests.support.mailbox import running_mailbox
from tests.support.stores import store_on


class Centre:
    """A data folder on a clock that the test sets. Each round is a new start of `notify`."""

    def __init__(self, store, settings):
        self.store, self.settings, self.limits, self.now = store, NotifySettings(**settings), Limits(), START
        self.running = {}

    @property
    def context(self):
        return context_of(Site(self.store, self.limits, notify=self.settings))

    def set(self, **settings):
        self.settings = replace(self.settings, **settings)

    def round(self, after=0, **options):
        self.now += after
        return Notifier(self.context, channels_of(self.settings), clock=lambda: self.now).run_round(**options)

    def ended(self, job_id="100", used=GIB, **facts):
        """A job that ends now. It kept its 8 CPUs busy for an hour, and needed `used` of its 32 GiB."""
        start = self.now - 3600
        step = Step(
            *("batch", None, "COMPLETED", start, self.now, 1, 1),
            cpu_seconds=8 * 3600,
            largest_task_memory_bytes=used,
            all_tasks_memory_bytes=used,
        )
        job = make_job(**{"job_id": job_id, "start_time": start, "steps": (step,), **facts})
        self.store.runs.record([job])
        return job

    def start(self, job_id="100", **facts):
        """With two GPUs and one CPU on each node."""
        nodes = facts.setdefault("node_names", ("node1",))
        usual = {"gpus": 2 * len(nodes), "nodes": len(nodes), "cpus": len(nodes), "time_limit_s": 10 * 86400}
        facts = {"state": "RUNNING", "start_time": self.now, "elapsed_s": 0, "uid": 1001, **usual, **facts}
        self.running[job_id] = make_job(job_id=job_id, **facts)

    def work(self, seconds, is_bound=True, skip=(), nodes=None, **use):
        """Time passes, and the running jobs send a sample every 30 s, but for those in `skip`."""
        times = [moment for moment in range(self.now + 30, self.now + seconds + 1, 30) if moment not in skip]
        self.now += seconds
        for job in self.running.values():
            self.store.runs.record([replace(job, observed_at=self.now, elapsed_s=self.now - job.start_time)])
            batches = [
                gpu_batch(job.raw_id, node, times, start=job.start_time, **use)._replace(is_bound=is_bound)
                for node in (job.node_names if nodes is None else nodes)
            ]
            assert not any(self.store.add_samples(batches))


@pytest.fixture
def mailbox():
    with running_mailbox() as running:
        yield running


@pytest.fixture
def centre(backend, tmp_path, mailbox):
    """`notify` has had its first run."""
    with store_on(backend, tmp_path / "data") as store:
        centre = Centre(store, mailbox.settings)
        centre.round()
        yield centre
