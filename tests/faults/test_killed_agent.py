"""SIGKILL while the real agent empties its spool into the real server."""

import random
import time
from contextlib import closing

from jobgauge.agent.spool import Spool
from jobgauge.model.frames import Sample, SeriesKey
from tests.faults import audit
from tests.faults.installation import KILLS, SEED, Installation
from tests.faults.unruly_cluster import values_in
from tests.faults.victim import Victim, Work
from tests.support.waiting import wait_for

NODE = "n1"
SENDING = Work("sending", "agent/sender.py", "drain", 60)
FORGETTING = Work("forgetting what was sent", "agent/spool.py", "remove", 5)
SPOOLING = Work("spooling", "agent/spool.py", "add", 1)
_FRAMES_PER_KILL = 400  # more than one batch takes


def spool_old_samples(folder, times_s, chance):
    keys = [SeriesKey("cpu_user", "hwthread", str(thread), job=7) for thread in range(4)]
    values = {}
    with closing(Spool(folder)) as spool:
        for time_s in times_s:
            sample = Sample(1000 * time_s, {key: chance.randrange(1000) / 10 for key in keys})
            spool.add(*sample.pack())
            values |= values_in(NODE, sample)
    return values


def times_in(folder):
    return {int(file.name.partition("-")[0]) for file in folder.glob("*.frame")}


def test_each_spooled_frame_arrives_exactly_once(tmp_path):
    chance, installation, spool = (
        random.Random(SEED),
        Installation(tmp_path / "data"),
        tmp_path / "spool" / NODE,
    )
    start, spooled, own_times = int(time.time()) - 86_400, {}, set()
    kinds = [SENDING, FORGETTING, SPOOLING] * max(1, KILLS // 12)

    with installation.server() as server, installation.opened() as store:
        options = ["--server", server.url, "--node", NODE, "--spool", spool.parent, "--app-socket", ""]
        agent, token = ["agent", "--interval", 0.5, *options], server.token("agent")
        for turn, work in enumerate(kinds):
            first = start + turn * _FRAMES_PER_KILL
            spooled |= spool_old_samples(spool, range(first, first + _FRAMES_PER_KILL), chance)
            with Victim(agent, work, chance.randint(1, work.most_sightings), JOBGAUGE_TOKEN=token) as victim:
                victim.place_of_death()
            waiting, stored = times_in(spool), audit.stored_values(store)
            assert all(key.time_ms in waiting or key in stored for key in spooled)
            own_times |= waiting

        with Victim(agent, SENDING, 0, JOBGAUGE_TOKEN=token) as spared:
            wait_for("the spool to empty", lambda: not times_in(spool) & own_times)
            assert "damaged" not in spared.output
        server.stop()

        stored = audit.stored_values(store)
        assert spooled.items() <= stored.items()
        assert own_times <= {key.time_ms for key in stored}
        audit.assert_each_once(store, stored)
