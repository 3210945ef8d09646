"""SIGKILL in the middle of ingest, compaction, archiving and migration. `make faults` kills 100 times."""

import itertools
import random
import time
from collections import Counter
from contextlib import closing

import pytest

from jobgauge.store.database import Database
from tests.faults.installation import KILLS, SEED, Installation
from tests.faults.next_release import take_back, write_next_release
from tests.faults.victim import Victim, Work
from tests.support.postgresql import shared_server
from tests.support.waiting import wait_for

INGEST = Work("ingest", "samples/frames.py", "add", 60)
INGEST_OF_LINES = Work("ingest", "samples/collected_frames.py", "add", 60)
COMPACTION = Work("compaction", "samples/rewriting.py", "rewrite", 60)
COMPACTION_COMMIT = Work("compaction", "samples/rewriting.py", "_commit", 20)
ARCHIVING = Work("archiving", "store/store.py", "save_summaries", 20)
MIGRATION = Work("migration", "versions/next.py", "upgrade", 6)
FIRST_TABLES = Work("migration", "r0001_first_tables.py", "upgrade", 20)
ROUNDS = (INGEST, COMPACTION_COMMIT, ARCHIVING, MIGRATION, INGEST_OF_LINES, COMPACTION, ARCHIVING, MIGRATION)
_MOST_STEPS = 400  # only to end a test that would hang


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.daemon)])
def installation(request, tmp_path):
    url = shared_server().empty_database() if request.param == "postgresql" else ""
    return Installation(tmp_path / "data", url)


def victim_of(installation, work, chance, source=None):
    arguments = ["serve", "--data", installation.folder, "--port", 0]
    sightings = chance.randint(1, work.most_sightings)
    return Victim(arguments, work, sightings, source, JOBGAUGE_DATABASE=installation.url)


def kill_under_load(installation, cluster, work, chance):
    with victim_of(installation, work, chance) as server:
        is_ingest = work.name == "ingest"
        wait_for("the server", lambda: server.has_ended or (server.port and (is_ingest or server.has_worker)))
        for _ in range(_MOST_STEPS):
            if server.has_ended:
                break
            cluster.step(server.port)
            time.sleep(0.05)
        return server.place_of_death()


def kill_in_migration(installation, work, chance, source=None):
    """Tries again where the migration was over before the tripwire had seen enough of it."""
    while True:
        with victim_of(installation, work, chance, source) as server:
            wait_for("the migration", lambda server=server: server.has_ended or server.port)
            place = server.place_of_death() if server.has_ended else None
        if work is FIRST_TABLES:
            return place
        with closing(Database(installation.folder, installation.url, migrates=False)) as database:
            take_back(database)
        if place:
            return place
        work = work._replace(most_sightings=max(1, work.most_sightings // 2))


def test_every_acknowledged_sample_is_there_exactly_once(installation, tmp_path):
    chance, kills, places = random.Random(SEED), Counter(), set()
    next_release = write_next_release(tmp_path / "next")
    assert kill_in_migration(installation, FIRST_TABLES, chance)
    cluster = installation.new_cluster(SEED)

    for work in itertools.islice(itertools.cycle(ROUNDS), KILLS):
        if work is MIGRATION:
            places.add(kill_in_migration(installation, work, chance, next_release))
        else:
            places.add(kill_under_load(installation, cluster, work, chance))
        kills[work.name] += 1
        installation.assert_nothing_lost(cluster)
        print(f"\r{kills.total()} of {KILLS} kills", end="", flush=True)

    with installation.server() as server:
        installation.assert_all_ends_well(server, cluster)
    print(
        f": {dict(kills)}, at {len(places)} different lines. Each of {len(cluster.acknowledged):,} samples"
        f" is stored once, and the archives of {len(cluster.reported):,} jobs are whole."
    )
