"""Whatever happens to the follower, the server or slurmdbd, the store ends up equal to `sacct -D`."""

import shutil
import tempfile
import threading
import time
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import pytest

from jobgauge.analysis.limits import Limits
from jobgauge.server.background.store_destination import StoreDestination
from jobgauge.server.site import Site
from jobgauge.slurm.asking.live import Slurm
from jobgauge.slurm.following import follower
from jobgauge.slurm.following import loop as following
from jobgauge.store.store import Store
from tests.support.accounting_rows import sacct_rows, stored_rows
from tests.support.serving import RemoteFollower, Server
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slurm

FORGED = "a|b\nUserId=bob(1002) JobState=FAILED\n7|7|testbed|x|bob|1002|chemistry"


@pytest.fixture
def bare_server(installed, open_folder):
    """Makes a server that does not itself follow Slurm."""

    def server():
        data = Path(tempfile.mkdtemp(dir=open_folder))
        shutil.chown(data, "nobody")
        return Server(data, program=installed, user="nobody")

    return server


def remote_follower(server, *options):
    token = server.token("scheduler", "--cluster", "testbed")
    return RemoteFollower(server, token, *options, user="nobody", JOBGAUGE_POLL_INTERVAL="1")


def submit_short_jobs(cluster):
    """Over 40 jobs, many of which come and go between two polls."""
    for user in ("alice", "bob"):
        for script in ("true", "true", "true", "exit 3", "kill -9 $$", "srun true; srun -J second false"):
            cluster.submit(user, script)
        cluster.submit(user, 'srun -J "$SLURM_JOB_NAME" true', "-J", FORGED, "--comment", FORGED)
    cluster.submit("alice", "exit $((SLURM_ARRAY_TASK_ID % 2))", "--array=1-12")
    cluster.submit("bob", "srun true", "-n1", ":", "-n1")
    cluster.submit("bob", "srun true", "--nodes=2")
    for option in ("--hold", "--begin=now+1day", "--array=0-9") * 4:
        cluster.run("scancel", cluster.submit("alice", "sleep 600", option))
    cluster.run("scancel", cluster.submit("bob", "true", "--hold", "--array=1-500"))
    cluster.submit("alice", f"{cluster.work} hold=200 sleep=1", "--mem=50M")


def meddle_with_running_jobs(cluster):
    """Cancels, suspends, requeues and resizes, and takes tasks out of a waiting array."""
    done = cluster.folder / uuid4().hex
    waiting = f"touch {done}.$SLURM_JOB_ID; until [ -e {done} ]; do sleep 0.2; done"

    def running(*options):
        job_id = cluster.submit("alice", waiting, *options)
        wait_for(f"job {job_id} to start", Path(f"{done}.{job_id}").exists, 300)
        return job_id

    resized, requeued, suspended = running("--nodes=2"), running(), running()
    cluster.run("scontrol", "suspend", suspended)
    cancelled = running()
    cluster.run("scontrol", "requeuehold", requeued)
    array = cluster.submit("bob", "true", "--hold", "--array=1-6%2")
    cluster.run("scancel", cancelled, f"{array}_[2-3]")
    cluster.wait_for_state(requeued, "PENDING")
    cluster.run("scontrol", "update", "job", resized, "NumNodes=1")
    cluster.run("scontrol", "resume", suspended)
    cluster.run("scontrol", "update", "job", requeued, "StartTime=now")
    cluster.run("scontrol", "release", f"{requeued},{array}")
    done.touch()


def drain(cluster):
    """The last job's id, once all have ended."""
    wait_for("an empty queue", lambda: not cluster.run("squeue", "--noheader"), 600)
    # Array tasks get their ids as they start, so only a job that comes after them has the highest.
    last_id = cluster.submit("bob", "true", "--hold")
    cluster.run("scancel", last_id)
    return int(last_id)


def assert_equal_to_sacct(last_id, *servers):
    def is_equal():
        rows = sacct_rows(last_id)
        is_whole = all(row[3] for row in rows.values()) and (last_id in {key[0] for key in rows})
        return is_whole and all(stored_rows(server.data, last_id) == rows for server in servers)

    with suppress(TimeoutError):  # the assertions show what differs
        wait_for("the stores to equal sacct", is_equal, 150)
    rows = sacct_rows(last_id)
    for server in servers:
        stored = stored_rows(server.data, last_id)
        differing = [key for key in sorted({*rows, *stored}) if rows.get(key) != stored.get(key)]
        assert not differing, "\n".join(f"{key}:\n{rows.get(key)}\n{stored.get(key)}" for key in differing)
    return rows


def read_as_history(data, monkeypatch):
    """On a clock that is two hours ahead, all the testbed's jobs are beyond the reach of polls."""
    later = SimpleNamespace(time=lambda: time.time() + 7200, monotonic=time.monotonic)
    for module in (follower, following):
        monkeypatch.setattr(module, "time", later)
    is_read = []
    with closing(Store(data)) as store:
        destination = StoreDestination(Site(store, Limits()), "testbed")
        reader = following.Following(
            Slurm(120), destination, 1, None, lambda wanted, read, _: is_read.append(read <= wanted)
        )
        wait_for("the history", lambda: reader.cycle(threading.Event()) or any(is_read))


def test_200_mixed_jobs_equal_sacct_although_the_followers_are_killed_twice(
    cluster, serve_slurm, bare_server, tmp_path, monkeypatch
):
    first_id = drain(cluster)  # no job may start or end while the daemons read their configuration again
    with (
        cluster.configured("MinJobAge=2"),  # so that the controller forgets what the followers missed
        serve_slurm() as local,
        bare_server() as served,
        remote_follower(served) as remote,
    ):
        for _ in range(2):
            meddle_with_running_jobs(cluster)
            submit_short_jobs(cluster)
            local.stop(kill=True)
            remote.stop(kill=True)
            meddle_with_running_jobs(cluster)
            submit_short_jobs(cluster)
            local.start()
            remote.start()
        last_id = drain(cluster)
        rows = assert_equal_to_sacct(last_id, local, served)
    read_as_history(tmp_path, monkeypatch)
    assert stored_rows(tmp_path, last_id) == rows

    jobs = [row for (raw_id, _, step), row in rows.items() if raw_id >= first_id and not step]
    assert len(jobs) >= 200
    assert {row[1] for row in jobs} >= {"COMPLETED", "FAILED", "CANCELLED", "REQUEUED", "RESIZING"}
    assert "OUT_OF_MEMORY" in {row[1] for row in rows.values()}
    assert sorted(row[5] for row in jobs if row[0] == FORGED) == ["alice"] * 4 + ["bob"] * 4
    assert all(any(sign in row[4] for row in jobs) for sign in ("+1", "_12", "_["))


def test_outages_of_slurmdbd_and_of_the_server_lose_nothing(cluster, bare_server):
    with bare_server() as server, remote_follower(server, "--since", "3d") as remote:
        wait_for("the history", lambda: "History is complete" in remote.output)
        admin = server.token("admin")
        with cluster.without_slurmdbd():
            job_id = cluster.submit("alice", f"srun {cluster.work} burn=0.5; exit 4")
            report = server.wait_for_run(job_id, admin, lambda report: report["state"] == "FAILED")
            assert report["usage"]["cpu_seconds"] is None
            wait_for("a warning", lambda: "sacct failed" in remote.output)
            server.stop(kill=True)
            cluster.submit("bob", "true", "--array=1-3")
            cluster.run("scancel", cluster.submit("bob", "true", "--hold"))
            last_id = drain(cluster)
            wait_for("a warning", lambda: "cannot reach" in remote.output)
        server.start()
        assert_equal_to_sacct(last_id, server)
        assert server.runs(job_id, admin)[0]["usage"]["cpu_seconds"] > 0.4
        assert remote.stop() == 0
