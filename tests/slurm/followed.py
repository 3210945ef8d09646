"""A fake Slurm that is followed into a real store, on the fake's clock."""

from jobgauge.analysis.limits import Limits
from jobgauge.server.background.store_destination import StoreDestination
from jobgauge.server.site import Site
from jobgauge.slurm.following.delivery import Receipt
from jobgauge.slurm.following.loop import Following
from jobgauge.store.access import Identity

INTERVAL_S = 10


class Followed:
    """It is the follower's destination, and the event that the follower waits on."""

    def __init__(self, slurm, store):
        self.slurm, self.store, self.site = slurm, store, Site(store, Limits())
        self._destination = StoreDestination(self.site, "testbed")
        self.heard, self.history, self.sampled_nodes = [], [], []
        self.failure = None  # what the destination raises
        self.restart(since=slurm.now)

    def restart(self, after=0, since=None):
        self.slurm.now += after
        self._following = Following(self.slurm, self, INTERVAL_S, since, lambda *at: self.history.append(at))

    def cycle(self, times=1, after=0):
        """Returns the observations that were stored."""
        self.slurm.now += after
        before = len(self.heard)
        for _ in range(times):
            self._following.cycle(self)
        return self.heard[before:]

    def sees(self, *jobs):
        self.slurm.in_queue = self.slurm.records = list(jobs)
        return self.cycle()

    @property
    def runs(self):
        numbers = dict.fromkeys(str(job.base_id) for job in self.heard)
        return [run for number in numbers for run in self.store.runs.find(Identity("admin"), number)]

    @property
    def jobs(self):
        return [run.job for run in self.runs]

    @property
    def histories(self):
        return [(run.job.job_id, [job.state for job in run.snapshots]) for run in self.runs]

    def wait(self, seconds):
        self.slurm.now += round(seconds)
        return False

    def resume(self):
        return self._reached().resume()

    def record(self, jobs):
        self._reached().record(jobs)
        self.heard += jobs

    def report(self, status):
        self._reached().report(status)
        return Receipt(self.sampled_nodes)

    def _reached(self):
        if self.failure:
            raise self.failure
        return self._destination
