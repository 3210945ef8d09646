import http.client
import logging
import socket
import threading
import time
from contextlib import closing

import pytest

from jobgauge.agent.sampler import Sampler
from jobgauge.agent.sender import Sender
from jobgauge.agent.spool import Spool
from jobgauge.agent.uplink import Uplink
from jobgauge.model.batch import Batch, Gap
from jobgauge.model.frames import Sample, SeriesKey


@pytest.fixture
def spool(tmp_path):
    spool = Spool(tmp_path / "spool")
    yield spool
    spool.close()


@pytest.fixture
def sender(node, spool, server):
    node.load("v2-two-jobs.t0")
    return Sender(spool, Uplink(f"{server.url}/gauge/", "secret"), Sampler("node1", node.root), "testbed")


def add(spool, *seconds, job=7):
    packed = [Sample(1000 * second, {SeriesKey("cpu_time", job=job): second}).pack() for second in seconds]
    for entry in packed:
        spool.add(*entry)
    return [frame for _, frame in packed]


def layouts_sent(server):
    return [len(batch.layouts) for _, _, batch in server.requests]


def test_frames_reach_the_server_with_the_token_the_names_and_the_topology(spool, server, sender):
    frames = add(spool, 1, 2)
    assert sender.drain()
    ((path, authorization, batch),) = server.requests
    assert (path, authorization) == ("/gauge/api/v1/samples", "Bearer secret")
    assert (batch.node, batch.cluster, len(batch.topology.threads)) == ("node1", "testbed", 8)
    assert (server.frames, len(spool)) == (frames, 0)


def test_a_layout_is_sent_only_when_it_is_new(spool, server, sender):
    for second, job in enumerate([7, 7, 8, 8], 1):
        add(spool, second, job=job)
        sender.drain()
    assert layouts_sent(server) == [1, 0, 1, 0]


def test_a_server_that_has_lost_a_layout_gets_it_again_at_once(spool, server, sender):
    frames = add(spool, 1)
    sender.drain()
    server.layouts.clear()
    frames += add(spool, 2)
    assert sender.drain()
    assert (layouts_sent(server), server.frames) == ([1, 0, 1], frames)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (b"HTTP/1.0 200 OK\r\n\r\n<h1>Sign in</h1>", "200 <h1>Sign in</h1>"),
        (b"HTTP/1.0 307 Moved\r\nLocation: /elsewhere\r\n\r\n", "307"),
        (b"HTTP/1.0 400 Bad Request\r\n\r\n", "400"),
        (b"HTTP/1.0 401 Unauthorized\r\n\r\nthe token is unknown", "401 the token is unknown"),
        (b"HTTP/1.0 409 Conflict\r\n\r\n", "409"),
        (b"HTTP/1.0 415 Unsupported\r\n\r\nneeds a newer server", "415 needs a newer server"),
        (b"HTTP/1.0 503 Busy\r\n\r\n\x1b[2J\xff\n", r"503 \x1b[2J"),
        (b"SSH-2.0-OpenSSH\r\n", "not HTTP"),
        (b"", "without response"),
    ],
)
def test_any_answer_but_the_acknowledgement_keeps_the_frames(spool, server, sender, caplog, answer, cause):
    frames = add(spool, 1)
    server.script.append(answer)
    assert not sender.drain()
    assert cause in caplog.messages[0]
    assert len(server.requests) == 1
    assert sender.drain()
    assert server.frames == frames


def test_an_outage_loses_nothing_and_is_logged_once_at_each_end(spool, server, sender, caplog):
    caplog.set_level(logging.INFO)
    server.script += [b""] * 3
    frames = []
    for first in (1, 101, 201):
        frames += add(spool, *range(first, first + 100))
        assert not sender.drain()
    assert sender.drain()
    assert server.frames == frames
    assert server.accepted.qsize() > 1, "a long backlog goes in several batches"
    assert [record.levelname for record in caplog.records] == ["WARNING", "INFO"]


def test_a_server_that_is_down_keeps_the_frames(node, spool, caplog):
    add(spool, 1)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        uplink = Uplink(f"http://127.0.0.1:{reserved.getsockname()[1]}", "secret")
        assert not Sender(spool, uplink, Sampler("node1", node.root), None).drain()
    assert len(spool) == 1
    assert "refused" in caplog.text


def pauses_of(sender, interval_s, count):
    pauses = []

    class Stop(threading.Event):
        def wait(self, timeout):
            pauses.append(timeout)
            return len(pauses) == count

    sender.run(interval_s, Stop())
    return pauses


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize(
    ("retry_after", "least_s", "most_s"),
    [("40", 40, 80), ("9" * 50, 600, 1200), ("-1", 0.5, 4), ("Fri, 01 Jan 2027 00:00:00 GMT", 0.5, 4)],
)
def test_it_waits_as_long_as_asked_and_then_a_random_while(
    spool, server, sender, status, retry_after, least_s, most_s
):
    frames = add(spool, 1)
    server.script += [f"HTTP/1.0 {status} Busy\r\nRetry-After: {retry_after}\r\n\r\n".encode()] * 6
    _, *after_refusals, after_success = pauses_of(sender, 1, 8)
    assert server.frames == frames
    assert len({pause for pause in after_refusals if least_s <= pause <= most_s}) == 6
    assert after_success <= 1


@pytest.mark.parametrize(("status", "layouts"), [(429, [1, 0, 0]), (503, [1, 0, 1])])
def test_a_busy_server_is_spared_the_layouts_that_it_has(spool, server, sender, status, layouts):
    add(spool, 1)
    sender.drain()
    add(spool, 2)
    server.script.append(f"HTTP/1.0 {status} Busy\r\n\r\n".encode())
    assert [sender.drain(), sender.drain()] == [False, True]
    assert layouts_sent(server) == layouts


def test_a_gap_is_sent_until_it_is_acknowledged_and_each_batch_tells_the_time(node, server, tmp_path):
    with closing(Spool(tmp_path / "small", 2 * 4096)) as spool:
        sender = Sender(spool, Uplink(server.url, "secret"), Sampler("node1", node.root), None)
        server.script.append(b"")
        before_ms = int(time.time() * 1000)
        for seconds in ((1, 2, 3), (), (4,)):
            add(spool, *seconds)
            sender.drain()
    gap = Gap(1000, 2000, 2, "the spool was full")
    assert [batch.gaps for _, _, batch in server.requests] == [(gap,), (gap,), ()]
    assert all(before_ms <= batch.sent_ms <= time.time() * 1000 for _, _, batch in server.requests)


def test_it_tries_again_less_and_less_often_and_once_more_when_stopped(spool, server, sender):
    frames = add(spool, 1)
    server.script += [b""] * 6
    pauses = pauses_of(sender, 30, 7)
    assert server.frames == frames
    assert max(pauses[:2]) <= 30
    assert all(60 <= pause <= 120 for pause in pauses[4:])


@pytest.mark.parametrize(
    ("url", "address"),
    [("http://[::1]", ("::1", 80)), ("https://[::1]", ("::1", 443)), ("http://[::1]:81", ("::1", 81))],
)
def test_an_ipv6_address_is_not_taken_for_a_port(monkeypatch, url, address):
    addresses = []

    def note(connection, *_):
        addresses.append((connection.host, connection.port))
        raise ConnectionRefusedError

    monkeypatch.setattr(http.client.HTTPConnection, "request", note)
    with pytest.raises(ConnectionRefusedError):
        Uplink(url, "secret").post(Batch("node1", ()))
    assert addresses == [address]


def test_a_connection_is_kept_and_one_that_the_server_closed_costs_no_batch(server, monkeypatch):
    monkeypatch.setattr(server.RequestHandlerClass, "protocol_version", "HTTP/1.1")
    ports, handle = [], server.RequestHandlerClass.do_POST

    def note_and_close_each_second(handler):
        ports.append(handler.client_address[1])
        handle(handler)
        handler.close_connection = len(ports) % 2 == 0

    monkeypatch.setattr(server.RequestHandlerClass, "do_POST", note_and_close_each_second)
    server.script += [b"HTTP/1.1 204 No Content\r\n\r\n"] * 4
    uplink = Uplink(server.url, "secret")
    assert [uplink.post(Batch("node1", ()))[0] for _ in range(4)] == [204] * 4
    assert ports[0] == ports[1] != ports[2] == ports[3]
    uplink.close()
