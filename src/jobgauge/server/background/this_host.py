"""The tasks of `serve --slurm` and `serve --local`."""

import threading
from contextlib import closing

from jobgauge.agent.all_sources import all_sources
from jobgauge.agent.options import short_host_name
from jobgauge.agent.sampler import Sampler
from jobgauge.agent.schedule import take_samples
from jobgauge.model.batch import Batch
from jobgauge.render.terminal.history_bar import HistoryBar
from jobgauge.server.background.store_destination import StoreDestination
from jobgauge.server.site import Site
from jobgauge.slurm.asking.live import Slurm
from jobgauge.slurm.following.cancelling import Canceller
from jobgauge.slurm.following.loop import Following
from jobgauge.slurm.following.submissions import SubmissionFetcher


def follow_slurm(
    site: Site, stop: threading.Event, slurm: Slurm, interval_s: float, since: int | None
) -> None:
    with closing(HistoryBar()) as bar:
        destination = StoreDestination(site, slurm.cluster)
        canceller = Canceller(slurm, destination) if site.notify.cancel_idle_gpus else None
        submissions = SubmissionFetcher(slurm, destination.record_submitted, interval_s)
        Following(slurm, destination, interval_s, since, bar.show, canceller, submissions).run(stop)


def sample_this_host(site: Site, stop: threading.Event, interval_s: float) -> None:
    sampler = Sampler(short_host_name(), sources=all_sources())
    topology = sampler.topology()
    for sample in take_samples(sampler, interval_s, stop):
        layout, frame = sample.pack()
        site.store.add_samples([Batch(sampler.node, (frame,), None, (layout,), topology)])
