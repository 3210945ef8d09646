import logging

import pytest

from jobgauge.render.html import STATIC
from jobgauge.server.transport.express import ExpressHttp
from tests.support.certificates import loopback_certificate
from tests.support.samples import make_batch
from tests.support.waiting import wait_for
from tests.support.wire import on_the_wire


@pytest.fixture
def wire(site, tmp_path, caplog):
    with on_the_wire(site, loopback_certificate(tmp_path)) as opened:
        yield opened
    assert [
        record.message for record in caplog.get_records("call") if record.levelno >= logging.WARNING
    ] == []


def test_a_backlog_passes_in_small_pieces_also_after_a_pause(wire, backlog, monkeypatch):
    """The largest piece is what a connection keeps in memory for good."""
    sizes, receive = [], ExpressHttp.data_received
    monkeypatch.setattr(
        ExpressHttp, "data_received", lambda *given: (sizes.append(len(given[1])), receive(*given))
    )
    line, refused = wire.connect(), backlog.replace(b"Bearer jg_", b"Bearer no_", 1)
    requests = (backlog, refused, wire.post(make_batch([30])), backlog)
    assert [line.ask(request).status for request in requests] == [204, 401, 204, 204]
    assert max(sizes) <= 32 << 10


def test_answers_wait_for_a_slow_reader(wire):
    largest = max(STATIC.rglob("*.js"), key=lambda file: file.stat().st_size)
    times = (8 << 20) // largest.stat().st_size  # more than the kernel buffers
    line = wire.connect().send(wire.get(f"/static/{largest.relative_to(STATIC)}") * times)
    wait_for(
        "a full buffer", lambda: any(one.flow.write_paused for one in wire.server.server_state.connections)
    )
    assert {line.answer().text for _ in range(times)} == {largest.read_text()}


def test_plain_http_and_a_sender_that_leaves_early_do_no_harm(wire, backlog):
    request = wire.post(make_batch([30]))
    assert not wire.connect(is_plain=True).send(request[:100]).socket.recv(100).startswith(b"HTTP")
    assert wire.connect().ask(request).status == 204
    with wire.holding_commits():
        for sent in (request, backlog, backlog[:100_000]):
            wire.connect().send(sent).close()
        wait_for("their end", lambda: len(wire.server.server_state.connections) == 1)
    assert wire.connect().ask(backlog).status == 204


def test_a_stop_does_not_wait_for_agents_that_are_asleep(wire):
    assert wire.connect().ask(wire.post(make_batch([30]))).status == 204
    wire.server.should_exit = True
    wait_for("its end", lambda: not wire.server.server_state.connections, limit_s=20)
