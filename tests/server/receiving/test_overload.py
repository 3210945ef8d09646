"""What waits for a commit is bounded, and backlogs give way to pages and to fresh samples."""

import math
import resource
import selectors
from collections import Counter

import pytest

from jobgauge.server.receiving import admission
from tests.support.samples import make_batch
from tests.support.waiting import wait_for
from tests.support.wire import PATIENCE_S

AGENTS = 1000


@pytest.fixture
def many_files():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def first_answers(lines, count):
    """By their lines."""
    answers = {}
    with selectors.DefaultSelector() as selector:
        for line in lines:
            selector.register(line.socket, selectors.EVENT_READ, line)
        while len(answers) < count:
            (key, _), *_ = selector.select(PATIENCE_S)
            selector.unregister(key.fileobj)
            answers[key.data] = key.data.answer()
    return answers


def test_a_thousand_backlogs_leave_room_for_pages_and_fresh_samples(many_files, wire, backlog):
    page, fitting = wire.get("/jobs/100"), math.ceil(admission.ROOM_FOR_LARGER / len(backlog))
    with wire.holding_commits():
        lines = [wire.connect().send(backlog) for _ in range(AGENTS)]
        refused = first_answers(lines, AGENTS - fitting)
        fresh = wire.connect().send(wire.post(make_batch([30], node="node2")))
        assert wire.connect().ask(page).status == 200
    said = Counter((answer.status, answer.headers["Retry-After"]) for answer in refused.values())
    assert said == {(429, "5"): AGENTS - fitting}
    assert [line.answer().status for line in (fresh, *set(lines) - set(refused))] == [204] * (1 + fitting)
    assert next(iter(refused)).ask(backlog).status == 204


def test_small_requests_are_bounded_by_their_number(wire, monkeypatch):
    monkeypatch.setattr(admission, "MOST_REQUESTS", 2)
    request, lines = wire.post(make_batch([30])), [wire.connect() for _ in range(3)]
    assert lines[0].ask(request).status == 204
    with wire.holding_commits():
        ((line, answer),) = first_answers([line.send(request) for line in lines], 1).items()
    assert [answer.status, *(other.answer().status for other in lines if other is not line)] == [
        429,
        204,
        204,
    ]
    assert line.ask(request).status == 204


def test_a_body_without_a_length_is_bounded_as_it_comes(wire, backlog, monkeypatch):
    monkeypatch.setattr(admission, "ROOM_FOR_LARGER", 1)
    head, _, body = backlog.partition(b"\r\n\r\n")
    head = head.replace(b"Content-Length: %d" % len(body), b"Transfer-Encoding: chunked")
    chunked = b"%b\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (head, len(body), body)
    with wire.holding_commits():
        first = wire.connect().send(chunked)
        wait_for("the commit", lambda: wire.held)
        assert wire.connect().ask(chunked).status == 429
    assert (first.answer().status, first.ask(chunked).status) == (204, 204)


def test_a_sender_that_stalls_loses_its_room(wire, backlog, monkeypatch):
    monkeypatch.setattr(admission, "ROOM_FOR_LARGER", 1)
    with monkeypatch.context() as patch:
        patch.setattr(admission, "BODY_TIMEOUT_S", 0.1)
        assert wire.connect().ask(backlog[:1000]).status == 408
    assert wire.connect().ask(backlog).status == 204
