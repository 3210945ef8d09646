"""Warnings and cancelling, on a real Slurm with a real mail server. The GPUs' samples are made up."""

import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest

from jobgauge.model.batch import SAMPLES_PATH, encode_batch
from jobgauge.slurm.asking.live import Slurm
from jobgauge.slurm.following.cancelling import Canceller, CancelOrder, identity_of
from tests.support.gpu_frames import gpu_batch
from tests.support.mailbox import as_variables, running_mailbox
from tests.support.serving import RemoteFollower, Server, as_user
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slurm

QUICK = {"JOBGAUGE_POLL_INTERVAL": "0.5", "JOBGAUGE_MIN_RUNTIME": "0"}


@pytest.fixture
def mailbox(monkeypatch):
    with running_mailbox() as running:
        settings = {"cancel_idle_gpus": "true", "cancel_grace": 2, "settle_time": 0, "warnings": "false"}
        settings["digests"] = "off"
        for name, value in (QUICK | as_variables(running.settings | settings)).items():
            monkeypatch.setenv(name, str(value))
        yield running


def notify(server, *options):
    command = [server.program, "notify", "--data", server.data, *options]
    return subprocess.check_output(command, text=True, **as_user(None))


@contextmanager
def notifying(server):
    with subprocess.Popen([server.program, "notify", "--data", server.data, "--every", "1"]) as process:
        try:
            yield
        finally:
            process.terminate()


@contextmanager
def agents(cluster, server, shares):
    """Sends a sample of each job's one GPU for every second. `shares` has their use, by job id."""
    token, stop = server.token("agent", "--hosts", "node[1-2]"), threading.Event()
    rows = cluster.run("squeue", "--noheader", "--states=RUNNING", "--format=%i %A %N").splitlines()
    places = {job_id: (int(raw_id), node) for job_id, raw_id, node in map(str.split, rows)}

    def send():
        start = sent = int(time.time())
        with httpx2.Client(
            headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=120
        ) as http:
            while not stop.wait(0.5):
                times = range(sent + 1, (sent := int(time.time())) + 1)
                for job_id, share in list(shares.items()):
                    batch = gpu_batch(*places[job_id], times, (share,), memory=1 << 20, start=start)
                    http.post(server.url + SAMPLES_PATH, content=encode_batch(batch)).raise_for_status()

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def submit(cluster, user, *options):
    job_id = cluster.submit(user, "exec sleep 600", "--gres=gpu:1", *options)
    wait_for("the job to run", lambda: set(cluster.state(job_id).split()) == {"RUNNING"})
    return job_id


def test_serve_cancels_only_the_idle_task_of_an_array(cluster, installed, open_folder, mailbox):
    array = submit(cluster, "alice", "--array=1-3")
    busy, unmeasured, idle = (f"{array}_{task}" for task in (1, 2, 3))
    assert cluster.run("squeue", "--noheader", "--format=%A", "--jobs", idle) == array  # the dangerous one
    data = Path(tempfile.mkdtemp(dir=open_folder))
    with (
        Server(data, "--slurm", program=installed) as server,
        notifying(server),
        agents(cluster, server, {busy: 0.9, unmeasured: float("nan"), idle: 0}),
    ):
        wait_for("two mails", lambda: mailbox.mails[1:])
        assert [cluster.state(task) for task in (busy, unmeasured)] == ["RUNNING"] * 2
        cluster.wait_for_state(idle, "CANCELLED")
        assert f"job {idle} of alice: cancelled" in server.output
    assert mailbox.subjects == [
        f"Job {idle} leaves its GPUs idle, and will be cancelled in 2 s (wrap)",
        f"Job {idle} was cancelled, because its GPUs stayed idle (wrap)",
    ]
    _, line = notify(server, "--cancellations").splitlines()
    assert line.split()[6:10] == ["testbed", idle, "alice", "cancelled"]


def test_a_remote_follower_cancels_only_if_it_is_told_to_and_spares_a_job_that_woke_up(
    cluster, installed, open_folder, mailbox
):
    idle, waking = submit(cluster, "alice"), submit(cluster, "bob")
    shares = {idle: 0, waking: 0}
    with Server(Path(tempfile.mkdtemp(dir=open_folder)), program=installed) as server, notifying(server):
        token, admin = server.token("scheduler"), server.token("admin")
        with agents(cluster, server, shares):
            with RemoteFollower(server, token, JOBGAUGE_NOTIFY_CANCEL_IDLE_GPUS="false"):
                wait_for("two warnings", lambda: mailbox.mails[1:])
                shares[waking] = 0.5
                warned_after_s = server.runs(idle, admin)[0]["elapsed_s"]
                server.wait_for_run(idle, admin, lambda run: run["elapsed_s"] > warned_after_s + 4)
            assert cluster.state(idle) == "RUNNING"
            with RemoteFollower(server, token, user="slurm"):
                wait_for(
                    "the report", lambda: any(one.startswith(f"Job {idle}: Canc") for one in mailbox.subjects)
                )
    assert [cluster.state(job_id) for job_id in (idle, waking)] == ["CANCELLED", "RUNNING"]
    assert "spared     a GPU worked after the warning" in notify(server, "--cancellations")


class OneOrder:
    def __init__(self, job):
        self.order, self.outcome = CancelOrder(1, identity_of(job)), None

    def next_order(self):
        return self.order

    def tell_outcome(self, outcome):
        self.outcome = outcome


def test_an_order_spares_a_run_that_was_requeued_meanwhile(cluster, monkeypatch):
    job_id, slurm = submit(cluster, "alice"), Slurm(120)

    def order():
        return OneOrder(next(job for job in slurm.queue() if job.job_id == job_id))

    old = order()
    cluster.run("scontrol", "requeue", job_id)
    cluster.wait_for_state(job_id, "PENDING")
    # Within the second of the requeue, the node would refuse the new run's credential.
    cluster.run("scontrol", "update", f"JobId={job_id}", "StartTime=now+2")
    cluster.wait_for_state(job_id, "RUNNING")
    Canceller(slurm, old).take_turn()
    assert (old.outcome.state, "start_time" in old.outcome.reason) == ("spared", True)
    assert cluster.state(job_id) == "RUNNING"
    monkeypatch.setenv("SCANCEL_PARTITION", "another")  # the follower's own habits filter nothing
    Canceller(slurm, new := order()).take_turn()
    assert new.outcome.state == "cancelled"
    cluster.wait_for_state(job_id, "CANCELLED")
