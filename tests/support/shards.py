"""Three real PostgreSQL servers as the shards of a store."""

import atexit
import os
import signal
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from pathlib import Path

from jobgauge.store.database import Database
from jobgauge.store.shards.setup import set_up_shards
from tests.support.postgresql import Postgresql, shared_server


class Shards:
    """`with Shards() as shards` starts them. `shards.servers[0]` is shard 1. Keywords are their settings."""

    def __init__(self, count=3, **settings):
        self.servers = [Postgresql(fsync="on", **settings) for _ in range(count)]
        self._started = ExitStack()

    def __enter__(self):
        for server in self.servers:
            self._started.enter_context(server)
        return self

    def __exit__(self, *_):
        self._started.close()

    def empty_databases(self):
        return [server.empty_database() for server in self.servers]

    def new_database(self, coordinator=None):
        """The URL of a new store whose samples lie on these."""
        url = (coordinator or shared_server()).new_database()
        with closing(Database(Path(), url)) as database:
            set_up_shards(database, self.empty_databases())
        return url

    @contextmanager
    def down(self, number):
        """Crashes that shard, and starts it again afterwards."""
        self.servers[number - 1].crash()
        try:
            yield
        finally:
            self.servers[number - 1].start()

    @contextmanager
    def frozen(self, number):
        """Its processes stand still, while the kernel keeps their connections."""
        with ExitStack() as thawing:
            for pid in self.servers[number - 1].pids():
                with suppress(ProcessLookupError):  # that of a connection that was closing
                    os.kill(pid, signal.SIGSTOP)
                    thawing.callback(os.kill, pid, signal.SIGCONT)
            yield


@cache
def shared_shards():
    """For all tests that leave them running."""
    shards = Shards().__enter__()
    atexit.register(shards.__exit__)
    return shards
