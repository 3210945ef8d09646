"""A collector's usual request skips ASGI too, and gets the same answers."""

import pytest

from jobgauge.model.batch import SAMPLES_PATH
from jobgauge.store.samples.collected import read_sent
from tests.support.collector import line


def post(wire, text, more="", query="?cluster=birch"):
    return wire.post(text.encode(), more).replace(SAMPLES_PATH.encode(), f"/api/write{query}".encode(), 1)


def sample(value, host="node1"):
    return line("own", value, host=host, cluster=None)


def stored(wire):
    with wire.store.database.read() as connection:
        found = read_sent(connection, None, ["node1", "other"], (0, 2**50))
        return {(one.cluster, one.node): one.by_name["own"].values.tolist() for one in found}


@pytest.fixture
def kept(wire, monkeypatch):
    """A connection. The server knows the token from a first sample, of value 1."""
    monkeypatch.setattr("jobgauge.server.receiving.tokens.REVOKED_WITHIN_S", 3600)
    opened = wire.connect()
    assert opened.ask(post(wire, sample(1))).status == 200
    wire.through_asgi.clear()
    return opened


def test_it_is_stored_under_the_cluster_of_its_query(wire, kept):
    for request in (post(wire, sample(2)), post(wire, sample(3), query="/?precision=s&cluster=alder")):
        answer = kept.ask(request)
        assert (answer.status, answer.headers["Content-Length"]) == (200, "0")
    assert wire.through_asgi == []
    assert stored(wire) == {("birch", "node1"): [[2]], ("alder", "node1"): [[3]]}


def test_a_refusal_has_its_cause_and_keeps_the_connection(wire, kept):
    for request, status, cause in [
        (post(wire, sample(2, host="other")), 403, "cannot write for node"),
        (post(wire, sample(2), "X-Auth-Token: jg_wrong\r\n"), 401, "unknown or revoked"),
        (post(wire, sample(2), "Content-Encoding: br\r\n"), 415, "plain or gzipped"),
        (post(wire, sample(2), query="?cluster=%00"), 400, "not a short, printable name"),
    ]:
        answer = kept.ask(request)
        assert (answer.status, cause in answer.text) == (status, True), answer.text
    assert stored(wire) == {("birch", "node1"): [[1]]}
    answer = kept.ask(post(wire, sample(4) + "broken\n"))
    assert (answer.status, "line 2" in answer.text) == (400, True)
    assert stored(wire) == {("birch", "node1"): [[4]]}
