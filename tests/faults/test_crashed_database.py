"""PostgreSQL crashes under load and comes back, while the server keeps running."""

import random
import threading
from contextlib import ExitStack

import pytest

from tests.faults.installation import KILLS, SEED, Installation
from tests.support.postgresql import Postgresql
from tests.support.shards import Shards
from tests.support.waiting import wait_for

pytestmark = pytest.mark.daemon


def has_a_whole_step(cluster, server):
    refused = cluster.answers[503]
    cluster.step(server.port)
    return cluster.answers[503] == refused


# The short run leaves the shards to tests/store/shards.
@pytest.mark.parametrize("kind", ["postgresql", "shards"] if KILLS >= 10 else ["postgresql"])
def test_nothing_acknowledged_is_lost(tmp_path, kind):
    chance = random.Random(SEED)
    with ExitStack() as started:
        # A site's choice of speed over safety must not reach the samples.
        databases = [started.enter_context(Postgresql(synchronous_commit="off"))]
        if kind == "shards":
            shards = started.enter_context(Shards())
            installation = Installation(tmp_path, shards.new_database(databases[0]))
            databases += shards.servers
        else:
            installation = Installation(tmp_path, databases[0].new_database())
        cluster, server = installation.new_cluster(SEED), started.enter_context(installation.server())

        for turn in range(max(2, KILLS // 10)):
            for _ in range(3):
                wait_for("the server to take samples", lambda: has_a_whole_step(cluster, server))
            database = databases[turn % len(databases)]
            crash = threading.Timer(chance.uniform(0, 0.3), database.crash)
            crash.start()
            while crash.is_alive():
                cluster.step(server.port)
            cluster.step(server.port)
            database.start()
            installation.assert_nothing_lost(cluster)

        assert cluster.answers[503]
        assert not cluster.answers[None]
        installation.assert_all_ends_well(server, cluster)
