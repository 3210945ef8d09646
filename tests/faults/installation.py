"""A store under test, and how hard it is tested."""

import os
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from jobgauge.store.store import Store
from tests.faults import audit
from tests.faults.unruly_cluster import UnrulyCluster
from tests.support.serving import Server
from tests.support.waiting import wait_for

KILLS, SEED = int(os.environ.get("FAULT_KILLS", 4)), int(os.environ.get("FAULT_SEED", 1))


class Installation(NamedTuple):
    folder: Path
    url: str = ""

    def opened(self):
        return closing(Store(self.folder, self.url))

    def new_cluster(self, seed):
        with self.opened() as store:
            return UnrulyCluster(store, seed)

    def server(self):
        return Server(self.folder, JOBGAUGE_DATABASE=self.url)

    def assert_nothing_lost(self, cluster):
        with self.opened() as store:
            audit.assert_nothing_lost(store, cluster)

    def assert_all_ends_well(self, server, cluster):
        """The nodes catch up. Then each sample is stored once, and each job's archive is whole."""
        wait_for("the nodes to catch up", lambda: cluster.catch_up(server.port))
        with self.opened() as store:
            wait_for("the archives", lambda: audit.is_archiving_done(store), 300)
            server.stop()
            assert cluster.reported
            assert not cluster.lacked_retry_after
            audit.assert_archives_whole(store, cluster)
            audit.assert_each_once(store, cluster.acknowledged)
