"""The task that keeps PostgreSQL's partitions of samples ready, on every shard."""

import threading
import time

from jobgauge.server.site import Site
from jobgauge.store.samples.partitions import prepare

_EVERY_S = 60


def keep_partitions(site: Site, stop: threading.Event) -> None:
    while not stop.is_set():
        prepare(site.store.database, time.time())
        stop.wait(_EVERY_S)
