import math
import time
from dataclasses import replace

import pytest
from fastapi.testclient import TestClient

from jobgauge.model.batch import SAMPLES_PATH, Batch, encode_batch
from jobgauge.model.catalogue import NOT_MEASURED
from jobgauge.model.errors import JobgaugeError
from jobgauge.model.frames import Sample, SeriesKey
from jobgauge.model.job import Placement
from jobgauge.notify.cancel_orders import next_order, record_outcome
from jobgauge.server.app import create_app
from jobgauge.server.site import Site
from jobgauge.slurm.asking.commands import SlurmError
from jobgauge.slurm.following.cancelling import Canceller
from jobgauge.store.access import Identity
from jobgauge.store.people.cancellations import list_cancellations
from jobgauge.store.samples.reading import read_series
from tests.support.gpu_frames import gpu_batch
from tests.support.jobs import START

GRACE = 600
WARNED = START + 600
TWO_NODES = {"node_names": ("node1", "node2")}


class Follower:
    """With a Slurm whose queue is the centre's running jobs. Each turn is a new start."""

    def __init__(self, centre):
        self.centre, self.cancelled, self.changes, self.failures = centre, [], {}, {}

    def turn(self):
        Canceller(self, self).take_turn()
        return self.cancelled

    @property
    def log(self):
        with self.centre.store.database.read() as connection:
            return [(case.job_id, case.state, case.reason) for case in list_cancellations(connection)]

    def next_order(self):
        return next_order(self.centre.context, "testbed", self.centre.now)

    def tell_outcome(self, outcome):
        self._may_fail("server")
        record_outcome(self.centre.store, "testbed", outcome, self.centre.now)

    def queue(self, job_id):
        self._may_fail("squeue")
        return [replace(job, **self.changes) for job in self.centre.running.values()]

    def cancel(self, job):
        self._may_fail("scancel")
        self.cancelled.append(job.job_id)
        if "ignored" not in self.failures:
            del self.centre.running[job.job_id]

    def _may_fail(self, name):
        if name in self.failures:
            raise self.failures[name]


@pytest.fixture
def follower(centre):
    centre.set(cancel_idle_gpus=True, cancel_grace=GRACE)
    return Follower(centre)


def warn(centre, **facts):
    centre.start(**facts)
    centre.work(600)
    centre.round()


def test_an_idle_job_is_warned_then_cancelled_after_its_grace_time_and_its_owner_told(
    centre, mailbox, follower
):
    warn(centre, **TWO_NODES)
    assert mailbox.subjects == ["Job 100 leaves its GPUs idle, and will be cancelled in 10 min (solve)"]
    assert "2024-03-09 16:20 UTC" in mailbox.text()
    centre.work(GRACE - 30)
    assert follower.turn() == []
    centre.work(30)
    assert (follower.turn(), follower.log) == (["100"], [("100", "cancelled", "its GPUs stayed idle")])
    for _ in range(2):
        centre.round()
    assert mailbox.subjects[1:] == ["Job 100 was cancelled, because its GPUs stayed idle (solve)"]


def test_it_is_off_by_default_and_a_warning_that_did_not_announce_it_permits_nothing(centre, mailbox):
    follower = Follower(centre)
    warn(centre)
    centre.work(3600)
    assert (follower.turn(), follower.log) == ([], [])
    centre.set(cancel_idle_gpus=True)
    assert follower.turn() == []
    centre.round()
    assert ["cancelled in 1 h" in subject for subject in mailbox.subjects] == [False, True]
    centre.work(3600)
    centre.set(cancel_idle_gpus=False)
    assert follower.turn() == []


@pytest.mark.parametrize("fate", ["refused", "unconfirmed", "no address"])
def test_only_a_delivered_warning_starts_the_grace_time(centre, mailbox, follower, fate):
    mailbox.refused = {"alice@centre.test": "550 gone"} if fate == "refused" else {}
    mailbox.after_data = lambda server: server.transport.abort()
    if fate == "no address":
        centre.set(mail_domain="", addresses={"bob": "bob@centre.test"})
    warn(centre)
    centre.work(GRACE)
    centre.round()
    assert (follower.turn(), follower.log) == ([], [])


def test_an_owner_who_opted_out_is_warned_all_the_same(centre, mailbox, follower):
    centre.set(opted_out=("alice",), warnings=False)
    warn(centre)
    assert "even if you have opted out" in mailbox.text()


def once(share, at=WARNED + 300):
    return {"gpus": lambda moment: (0, share if moment == at else 0)}


@pytest.mark.parametrize(
    ("second_node", "state", "reason"),
    [
        (once(0.01), "spared", "a GPU worked"),
        (once(0.01, at=WARNED + 30), "spared", "a GPU worked"),
        (once(0.01, at=WARNED + GRACE), "spared", "a GPU worked"),
        ({**once(0.5), "is_bound": False}, "spared", "a GPU worked"),
        (once(math.nan), "warned", "not measured at every sample"),
        (
            {"gpus": lambda moment: (0,) if moment > WARNED + 500 else (0, 0)},
            "warned",
            "not measured at every",
        ),
        (
            {"gpus": lambda moment: () if moment == WARNED + 300 else (0, 0)},
            "warned",
            "not measured at every",
        ),
        ({"skip": [WARNED + 300]}, "warned", "have a gap"),
        ({"skip": [WARNED + 30]}, "warned", "have a gap"),
        ({"skip": [WARNED + GRACE]}, "warned", "do not reach the end"),
        ({"skip": range(WARNED + 500, WARNED + 999)}, "warned", "no fresh sample"),
        ({"is_bound": False}, "warned", "no fresh sample"),
        ({"gpus": (0, 0, 0)}, "warned", "not every GPU"),
    ],
)
def test_any_doubt_about_one_gpu_of_one_node_spares_the_job(centre, follower, second_node, state, reason):
    warn(centre, **TWO_NODES)
    centre.work(GRACE, nodes=["node1"])
    centre.now -= GRACE
    centre.work(GRACE, nodes=["node2"], **second_node)
    assert follower.turn() == []
    ((_, seen_state, seen_reason),) = follower.log
    assert (seen_state, reason in seen_reason) == (state, True), seen_reason


def test_work_that_the_agent_could_not_assign_spares_the_job(centre, follower):
    warn(centre)
    centre.work(GRACE)
    key = SeriesKey(NOT_MEASURED, "node", "acc_busy", "a GPU's use is unknown", 100)
    layout, frame = Sample((WARNED + 300) * 1000, {key: 1}).pack()
    centre.store.add_samples([Batch("node1", (frame,), layouts=(layout,))])
    assert (follower.turn(), "could not tell" in follower.log[0][2]) == ([], True)


def test_samples_that_were_idle_long_ago_are_not_fresh_and_the_warning_lapses(centre, follower):
    warn(centre)
    centre.work(GRACE)
    for step, state in ((76, "warned"), (86400, "spared")):
        centre.now += step
        assert (follower.turn(), follower.log[0][1]) == ([], state)


def test_an_unbound_token_cannot_fill_a_gap_but_the_nodes_own_backlog_can(centre, follower):
    warn(centre)
    centre.work(GRACE, skip=[WARNED + 300])
    late = gpu_batch(100, "node1", [WARNED + 300], start=START)
    centre.store.add_samples([late])
    assert follower.turn() == []
    centre.store.add_samples([late._replace(is_bound=True)])
    assert follower.turn() == ["100"]


def test_ingest_marks_only_present_frames_of_a_bound_token_and_no_other_frame_hides_them(centre):
    now = int(time.time())
    sent = [
        (None, [now - 90, now - 60], 0),
        ("node[1-2]", [now - 60, now - 30, now + 3600], 0.5),
        (None, [now - 30], 0),
    ]
    with TestClient(create_app(Site(centre.store, centre.limits))) as client:
        for hosts, times, share in sent:
            token = centre.store.credentials.create_token(Identity("agent", hosts=hosts))
            body = encode_batch(gpu_batch(100, "node1", times, (share,), start=now)._replace(is_bound=True))
            client.post(
                SAMPLES_PATH, content=body, headers={"Authorization": f"Bearer {token}"}
            ).raise_for_status()
    with centre.store.database.read() as connection:
        (block,) = read_series(connection, None, ["node1"], (0, 2**43), 100, bound_only=True).of(
            "acc_utilization"
        )
    assert ((block.times_ms // 1000 - now).tolist(), block.values.tolist()) == ([-60, -30], [[0.5, 0.5]])


@pytest.mark.parametrize(
    ("facts", "use"),
    [
        ({}, {"gpus": (0, 0.9)}),
        ({}, {"gpus": (0,)}),
        ({}, {"is_bound": False}),
        ({}, {"gpus": {"0:3B:00.0": 0, "0:4B:00.0/gi1": 0}}),
        ({"allocated_tres": {"gres/gpu": 2, "gres/gpu:a100": 1, "gres/gpu:1g.10gb": 1}}, {}),
        ({"allocated_tres": {"gres/gpu": 2, "gres/shard": 1}}, {}),
        ({"job_id": "100+0", "raw_id": 100}, {}),
        ({"suspended_s": 5}, {}),
        ({"qos": "course"}, {}),
        (
            {
                **TWO_NODES,
                "placements": (
                    Placement("node1", gpu_indices=(0, 1, 2)),
                    Placement("node2", gpu_indices=(0,)),
                ),
            },
            {},
        ),
    ],
    ids=[
        "one works",
        "one unmeasured",
        "unbound",
        "MIG id",
        "MIG type",
        "shard",
        "het",
        "suspended",
        "exempt",
        "moved",
    ],
)
def test_a_job_that_could_not_be_cancelled_is_not_threatened(centre, mailbox, follower, facts, use):
    centre.set(exempt_qos=("course",))
    centre.start(**facts)
    centre.work(600, **use)
    centre.round()
    assert ("cancelled" in "".join(mailbox.subjects), follower.log) == (False, [])


@pytest.mark.parametrize("change", ["exemption", "longer grace", "finding off"])
def test_a_change_of_the_settings_after_the_warning_counts(centre, follower, change):
    warn(centre)
    centre.work(GRACE)
    if change == "finding off":
        centre.limits = replace(centre.limits, disabled_findings=("idle-gpus",))
    else:
        centre.set(**{"exempt_users": ("alice",)} if change == "exemption" else {"cancel_grace": GRACE + 60})
    assert follower.turn() == []


@pytest.mark.parametrize(
    "change",
    [
        {"start_time": START + 1},
        {"user": "bob"},
        {"uid": None},
        {"state": "PENDING"},
        {"raw_id": 101},
        {"qos": "course"},
        {"suspended_s": 3},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_job_that_slurm_now_shows_otherwise_is_spared(centre, follower, change):
    warn(centre)
    centre.work(GRACE)
    follower.changes = change
    assert (follower.turn(), follower.log[0][1]) == ([], "spared")


def test_the_cap_holds_for_an_hour_across_restarts(centre, follower):
    centre.set(cancels_per_hour=2)
    for number in range(1, 4):
        centre.start(str(number), node_names=(f"node{number}",))
    centre.work(600)
    centre.round()
    centre.work(GRACE)
    assert [len(follower.turn()) for _ in range(4)] == [1, 2, 2, 2]
    centre.work(3510)
    assert (len(follower.turn()), "cap" in follower.log[2][2]) == (2, True)
    centre.work(600)
    assert follower.turn() == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("failing", "state", "tries"),
    [
        ("squeue", "warned", 1),
        ("scancel", "failed", 0),
        ("ignored", "failed", 1),
        ("server", "cancelling", 1),
    ],
)
def test_only_an_order_that_was_not_acted_on_is_given_again(centre, follower, failing, state, tries):
    warn(centre)
    centre.work(GRACE)
    follower.failures[failing] = JobgaugeError("away") if failing == "server" else SlurmError("denied")
    follower.turn()
    assert follower.log[0][1] == state
    follower.failures.clear()
    centre.work(60)
    assert len(follower.turn()) == tries


def test_only_the_clusters_scheduler_token_gets_orders(centre, follower):
    def status(identity, body=b"null"):
        headers = {"Authorization": f"Bearer {centre.store.credentials.create_token(identity)}"}
        return client.post("/api/v1/cancelling?cluster=testbed", content=body, headers=headers).status_code

    with TestClient(create_app(Site(centre.store, centre.limits))) as client:
        others = (Identity("admin"), Identity("agent"), Identity("scheduler", cluster="other"))
        assert [status(identity) for identity in others] == [403] * 3
        assert [status(Identity("scheduler"), body) for body in (b"null", b"{}", b"\xff")] == [200, 400, 400]


def test_a_job_that_stalled_on_its_gpus_is_warned_and_cancelled_too(centre, mailbox, follower):
    centre.start()
    centre.work(1200, gpus=(0.9, 0.9))
    centre.work(900, gpus=(0, 0), busy=0)
    centre.round()
    assert "will be cancelled" in mailbox.subjects[0]
    assert "stalled" in mailbox.text().lower()
    centre.work(GRACE, gpus=(0, 0), busy=0)
    assert follower.turn() == ["100"]
