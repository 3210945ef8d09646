import sys
import threading
from contextlib import contextmanager

import pytest

from jobgauge.clustercockpit.settings import NatsSettings
from jobgauge.model.errors import BadInputError
from jobgauge.server.collecting import deliveries
from jobgauge.server.collecting.deliveries import Deliveries, Delivery
from jobgauge.server.collecting.listening import nats_task
from jobgauge.settings import load_settings
from jobgauge.store.errors import StoreError
from tests.support.adapter import start_body
from tests.support.collector import event, line, ticks, usual_tick
from tests.support.jobs import START
from tests.support.nats_broker import Broker, operator_and_user
from tests.support.serving import Server
from tests.support.waiting import wait_for

STARTED = event("job", start_body(cluster="alder", hosts=["n001"]), function="start_job")
STOP = {"jobId": 300, "cluster": "alder", "jobState": "completed", "stopTime": START + 1800}
STOPPED = event("job", STOP, function="stop_job", partition="main")
STATES = event("nodestate", {"cluster": "alder", "nodes": [{"hostname": "n009", "states": ["DOWN"]}]})
LOGIN = {"user": "monitor", "pass": "hunter2"}
WITH_PASSWORD = "authorization {user: monitor, password: hunter2}"


@pytest.mark.daemon
def test_a_server_that_starts_before_its_broker_and_outlives_it(tmp_path):
    def samples(start):
        return ticks(lambda at: usual_tick(at, busy=[80] * 4 + [0] * 4, cluster=None), 15, start)

    with Broker(tmp_path, WITH_PASSWORD) as broker:
        (tmp_path / "config.toml").write_text(
            f'[nats]\nurl = "nats://monitor:hunter2@127.0.0.1:{broker.port}"\n'
            'metric_subjects = {"alder.metrics.>" = "alder"}\nevent_subjects = ["jobs", "cc.node.state"]\n'
        )
        with Server(tmp_path / "data", JOBGAUGE_CONFIG=str(tmp_path / "config.toml")) as server:
            admin = server.token("admin")
            wait_for("a first failure", lambda: "NATS: " in server.output)
            broker.start()
            wait_for("the subscriptions", lambda: "NATS: listening" in server.output)
            broker.publish(
                ("alder.metrics.n001", "cpu_load,hostname=n001 value=high"),
                ("jobs", event("job", {"jobId": "x"}, function="stop_job")),
                ("jobs", STARTED),
                ("alder.metrics.n001", samples(START)),
                **LOGIN,
            )
            server.wait_for_run(300, admin, lambda run: run["metrics"])
            broker.stop()
            broker.start()
            wait_for("a new connection", lambda: server.output.count("NATS: listening") == 2)
            later = ("alder.metrics.n001", samples(START + 900)), ("jobs", STOPPED), ("cc.node.state", STATES)
            broker.publish(*later, **LOGIN)
            run = server.wait_for_run(300, admin, lambda run: (run["usage"]["cpu_seconds"] or 0) > 5700)
            assert (run["state"], run["usage"]["cpu_seconds"]) == ("COMPLETED", pytest.approx(3.2 * 1800))
            wait_for("the node's state", lambda: "n009" in server.get("/nodes", admin).text)
            log = server.output
    assert "on alder.metrics.n001: line 1: its value 'high' is not a number; nothing was stored" in log
    assert "on jobs: stop_job: Expected `int`, got `str` - at `$.jobId`" in log
    assert "the connection is lost" in log
    assert "hunter2" not in log


@contextmanager
def listening(cockpit, **settings):
    stop = threading.Event()
    task = nats_task(NatsSettings(event_subjects=("jobs",), **settings))
    thread = threading.Thread(target=task, args=(cockpit.site, stop))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(60)
    assert not thread.is_alive()


@pytest.mark.daemon
def test_a_wrong_password_is_named(cockpit, tmp_path, caplog):
    with Broker(tmp_path, WITH_PASSWORD) as broker:
        broker.start()
        with listening(cockpit, url=f"nats://monitor:guess@127.0.0.1:{broker.port}"):
            wait_for("the refusal", lambda: "authorization violation" in caplog.text.lower())
    assert "guess" not in caplog.text


@pytest.mark.daemon
def test_a_file_of_credentials(cockpit, tmp_path, caplog):
    configuration, credentials = operator_and_user()
    (tmp_path / "user.creds").write_text(credentials)
    with Broker(tmp_path, configuration) as broker:
        broker.start()
        url = f"nats://127.0.0.1:{broker.port}"
        with listening(cockpit, url=url, credentials_file=str(tmp_path / "user.creds")):
            wait_for("an outcome", lambda: caplog.messages)
    assert caplog.messages == [f"NATS: listening at 127.0.0.1:{broker.port}"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "neither nats.metric_subjects nor nats.event_subjects"),
        ({"event_subjects": ("jobs",), "credentials_file": "/absent.creds"}, "cannot read /absent.creds"),
    ],
)
def test_settings_that_cannot_work_stop_the_start(settings, cause):
    with pytest.raises(BadInputError, match=cause):
        nats_task(NatsSettings("nats://127.0.0.1", **settings))


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("URL", "broker:4222", "must start with nats://"),
        ("EVENT_SUBJECTS", "jobs,a..b", "'a..b' is not a NATS"),
    ],
)
def test_malformed_settings(monkeypatch, name, value, cause):
    monkeypatch.setenv(f"JOBGAUGE_NATS_{name}", value)
    with pytest.raises(BadInputError, match=cause):
        load_settings()


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "nats", None)
    with pytest.raises(BadInputError, match=r"nats-py is not installed: pip install 'jobgauge\[nats\]'"):
        nats_task(NatsSettings("nats://127.0.0.1", event_subjects=("jobs",)))


def test_each_subject_is_trusted_with_its_own_kind_alone(cockpit):
    deliver = Deliveries(cockpit.site, threading.Event()).store
    deliver([Delivery("metrics", STARTED.encode(), "alder"), Delivery("jobs", line("a", 1).encode(), None)])
    assert (cockpit.jobs(300), cockpit.store.all_nodes()) == ([], [])


def test_repeated_and_foreign_events_are_no_fault(cockpit, caplog):
    body = STARTED * 2 + event("slurm", {}, function="reconfigure") + STOPPED * 2
    Deliveries(cockpit.site, threading.Event()).store([Delivery("jobs", body.encode(), None)])
    assert ([job.state for job in cockpit.jobs(300)], caplog.messages) == (["COMPLETED"], [])


def test_a_flood_of_bad_messages_does_not_flood_the_log(cockpit, caplog, monkeypatch):
    monkeypatch.setattr(deliveries, "_minute", lambda: 1)
    bad = [Delivery("a\x1b", b"\x1f\x8b", "")] * 100
    Deliveries(cockpit.site, threading.Event()).store([*bad, Delivery("a", line("a", 1).encode(), "")])
    assert len(caplog.messages) == 60
    assert caplog.messages[-1].startswith(r"NATS: a message on a\x1b: the gzip stream is damaged")
    assert caplog.messages[-1].endswith("no more are logged this minute")
    assert [node.name for node in cockpit.store.all_nodes()] == ["n001"]


@pytest.mark.parametrize(("failures", "is_stopping", "nodes"), [(3, False, 1), (4, False, 0), (1, True, 0)])
def test_messages_wait_a_while_for_the_database(cockpit, caplog, monkeypatch, failures, is_stopping, nodes):
    add, left, stop = cockpit.store.collected.add, iter(range(failures)), threading.Event()

    def failing(bodies):
        if next(left, None) is not None:
            raise StoreError("it is restarting")
        return add(bodies)

    monkeypatch.setattr(cockpit.store.collected, "add", failing)
    monkeypatch.setattr(deliveries, "RETRY_S", 0)
    monkeypatch.setattr(deliveries, "MOST_RETRIES", 3)
    if is_stopping:
        stop.set()
    Deliveries(cockpit.site, stop).store([Delivery("a", line("a", 1).encode(), "")])
    assert len(cockpit.store.all_nodes()) == nodes
    assert caplog.messages[0] == "NATS: it is restarting; messages wait for it"
    assert ("are lost" in caplog.text) == (not nodes)
