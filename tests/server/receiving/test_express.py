"""An agent's usual request skips ASGI, and no sender can tell."""

import select
import time

import pytest
from sqlalchemy import select as query

from jobgauge.model.batch import encode_batch
from jobgauge.server.transport.http_servers import MAX_HEAD_BYTES
from jobgauge.store.errors import StoreError
from jobgauge.store.schema.sample_tables import frames
from tests.support.jobs import START
from tests.support.samples import make_batch
from tests.support.waiting import wait_for


@pytest.fixture
def line(wire, monkeypatch):
    """The server knows the token from a first frame, at second 0."""
    monkeypatch.setattr("jobgauge.server.receiving.tokens.REVOKED_WITHIN_S", 3600)
    opened = wire.connect()
    assert opened.ask(wire.post(make_batch([0]))).status == 204
    wire.through_asgi.clear()
    return opened


def stored_seconds(wire):
    with wire.store.database.read() as connection:
        return sorted(at // 1000 - START for at in connection.scalars(query(frames.c.time_ms)))


def is_quiet(line, seconds):
    return not select.select([line.socket], [], [], seconds)[0]


def test_the_answer_waits_for_the_commit(wire, line):
    with wire.holding_commits():
        line.send(wire.post(make_batch([30])))
        wait_for("the commit", lambda: wire.held)
        assert is_quiet(line, 0.1)
    assert (line.answer().status, stored_seconds(wire), wire.through_asgi) == (204, [0, 30], [])


def test_a_refusal_has_its_cause_stores_nothing_and_keeps_the_connection(wire, line, monkeypatch):
    def full(*_):
        raise StoreError("database or disk is full")

    batch = make_batch([30])
    for request, status, cause in [
        (wire.post(b"cpu value=1"), 400, "not a batch of frames"),
        (wire.post(batch, token="jg_wrong"), 401, "unknown or revoked"),
        (wire.post(make_batch([30], node="other")), 403, "cannot write for node other"),
        (wire.post(batch, "Origin: https://other.example\r\n"), 403, "site"),
        (wire.post(make_batch([30], cpu_used=1)._replace(layouts=())), 409, "send it with the batch"),
        (wire.post(b"JGB2" + encode_batch(batch)[4:]), 415, "format JGB2, which needs a newer server"),
    ]:
        answer = line.ask(request)
        assert (answer.status, cause in answer.text) == (status, True), answer.text
    with monkeypatch.context() as patch:
        patch.setattr("jobgauge.store.samples.frames.note_arrivals", full)
        answer = line.ask(wire.post(batch))
    assert (answer.status, answer.headers["Retry-After"], stored_seconds(wire)) == (503, "10", [0])
    assert (line.ask(wire.post(batch)).status, stored_seconds(wire)) == (204, [0, 30])


def test_requests_may_come_in_pieces_or_ahead_of_their_answers(wire, line):
    size, page = len(wire.post(make_batch([30]))), wire.get("/api/v1/metrics")
    head = wire.post(make_batch([30])).index(b"\r\n\r\n") + 4
    cuts = [3, head - 1, head, head + 1, size - 1, size, size + 1, size + len(page)]
    for number, cut in enumerate(cuts):
        first, second = (wire.post(make_batch([100 * number + second])) for second in (30, 60))
        requests = first + page + second
        with wire.holding_commits():
            for piece in (requests[:cut], requests[cut:]):
                line.send(piece)
                time.sleep(0.02)
        assert [line.answer().status for _ in range(3)] == [204, 200, 204]
    assert len(stored_seconds(wire)) == 1 + 2 * len(cuts)


def test_a_request_inside_a_body_is_not_taken(wire, line):
    inner = wire.post(make_batch([30]))
    outer = wire.post(inner, token="jg_wrong").replace(b"/samples", b"/nowhere", 1)
    assert line.ask(outer[: -len(inner)]).status == 404
    line.send(inner)
    assert is_quiet(line, 0.2)
    assert (line.ask(wire.post(make_batch([60]))).status, stored_seconds(wire)) == (204, [0, 60])


def test_a_revoked_token_is_soon_refused_on_its_kept_connection(wire, monkeypatch):
    monkeypatch.setattr("jobgauge.server.receiving.tokens.REVOKED_WITHIN_S", 0.3)
    line, request = wire.connect(), wire.post(make_batch([30]))
    assert [line.ask(request).status for _ in range(2)] == [204, 204]
    wire.store.credentials.revoke_token(wire.store.credentials.token_of(wire.token).id)
    time.sleep(0.3)
    assert line.ask(request).status == 401


@pytest.mark.usefixtures("line")
def test_a_connection_is_closed_once_it_is_idle_but_not_while_it_waits(wire):
    request = wire.post(make_batch([30]))
    stalled, waiting = wire.connect(), wire.connect()
    wait_for("the connections", lambda: len(wire.server.server_state.connections) == 3)
    for connection in wire.server.server_state.connections:
        connection.timeout_keep_alive = 0.2
    with wire.holding_commits():
        waiting.send(request)
        wait_for("the commit", lambda: wire.held)
        assert stalled.send(request[:-1]).socket.recv(1) == b""
        assert is_quiet(waiting, 0.1)
    assert (waiting.answer().status, waiting.socket.recv(1)) == (204, b"")


def test_endless_headers_are_refused(wire):
    start = b"POST /api/v1/samples HTTP/1.1\r\nX: "
    answer = wire.connect().ask(start.ljust(MAX_HEAD_BYTES + 1, b"x"))
    assert (answer.status, answer.text) == (400, f"The headers are larger than {MAX_HEAD_BYTES} bytes.")
