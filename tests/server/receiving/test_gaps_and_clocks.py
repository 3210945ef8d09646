"""What an agent has dropped, and a wrong clock, show on the pages."""

import re
import time

import pytest

from jobgauge.model.batch import SAMPLES_PATH, Gap, encode_batch
from jobgauge.server.administration.health import health_of
from tests.support.jobs import START, make_job
from tests.support.samples import make_batch

HOUR = 3600


@pytest.fixture
def send(client, bearer):
    agent = bearer("agent")

    def post(node, ahead_s=0, gaps=()):
        now = int(time.time()) + ahead_s
        batch = make_batch([now - START], node=node, job=None)._replace(gaps=gaps, sent_ms=now * 1000)
        assert client.post(SAMPLES_PATH, content=encode_batch(batch), headers=agent).status_code == 204

    return post


@pytest.mark.both_databases
def test_a_gap_shows_once_at_its_largest_on_the_pages_that_it_concerns(site, client, bearer, send):
    def losses(path):
        page = client.get(path, headers=bearer("admin")).raise_for_status().text
        return re.findall(r"(\S+) lost (\d+) samples between .*?, as (.*?)\.\n", page.replace('small">', " "))

    now = int(time.time())
    site.store.runs.record(
        [
            make_job(job_id=job_id, node_list="node1", start_time=start, end_time=start + 600)
            for job_id, start in (("1", now - 2 * HOUR), ("2", now - HOUR + 60))
        ]
    )
    small = Gap((now - 3 * HOUR) * 1000, (now - 2 * HOUR) * 1000, 120, "the <b>spool</b> was full")
    grown = small._replace(until_ms=(now - HOUR) * 1000, frames=240)
    for gaps in ((small,), (grown, small), (small,)):
        send("node1", gaps=gaps)
    send("node2")
    shown = [("node1", "240", "the &lt;b&gt;spool&lt;/b&gt; was full")]
    assert (losses("/nodes/node1"), losses("/jobs/1")) == (shown, shown)
    assert losses("/nodes/node2") == losses("/nodes/node1?since=30m") == losses("/jobs/2") == []
    assert (
        "1 node lost samples in the last 7 days: node1." in client.get("/admin", headers=bearer("admin")).text
    )


@pytest.mark.both_databases
def test_a_wrong_clock_is_named_until_it_is_set_and_its_node_is_not_silent(site, client, bearer, send):
    for node, ahead_s in (("node1", 0), ("node2", -24 * HOUR), ("node3", 48 * HOUR + 30)):
        send(node, ahead_s)
    (problem,) = [text for text in health_of(site).problems if "clock" in text]
    assert re.search(r"of 2 nodes differ.*: node3 is 2 d\D* ahead, node2 is .* behind\.", problem)
    nodes = client.get("/api/v1/nodes?metric=mem_used", headers=bearer("admin")).json()["nodes"]
    assert [(node["health"], node["value"]) for node in nodes] == [("ok", 1)] * 3
    send("node2")
    send("node3")
    assert [text for text in health_of(site).problems if "clock" in text] == []
