import signal
from pathlib import Path

from tests.support.serving import Server
from tests.support.waiting import wait_for


def test_the_server_listens_on_loopback_alone_and_stops_quietly(tmp_path):
    with Server(tmp_path) as server:
        sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        listening = [row[1] for row in sockets if row[1].endswith(f":{server.port:04X}") and row[3] == "0A"]
        assert listening == [f"0100007F:{server.port:04X}"]
        assert server.get("/healthz", "none").status_code == 200
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(60) in (0, 130)


def test_tokens_are_listed_without_their_secret_and_revoked_at_once(jobgauge, tmp_path):
    with Server(tmp_path) as server:
        token = server.token("manager", "--user", "alice", "--account", "physics", "--expires", "4w")
        assert server.get("/api/v1/metrics", token).status_code == 200
        token_id, _, *rights = jobgauge("token", "list", "--data", tmp_path).stdout.split()
        assert rights[:4] == ["manager", "alice", "physics", "(until"]
        jobgauge("token", "revoke", token_id, "--data", tmp_path)
        assert server.get("/api/v1/metrics", token).status_code == 401


def test_sigterm_ends_the_worker_before_the_server(tmp_path):
    with Server(tmp_path) as server:
        tasks = Path(f"/proc/{server.process.pid}/task")
        (worker,) = wait_for(
            "the worker", lambda: " ".join(file.read_text() for file in tasks.glob("*/children")).split()
        )
    assert server.process.returncode == 0
    assert not Path(f"/proc/{worker}").exists()
