from concurrent.futures import ThreadPoolExecutor

import pytest

from jobgauge.model.batch import MAX_BATCH_BYTES, SAMPLES_PATH, encode_batch
from jobgauge.store.database import StoreError
from tests.support.samples import make_batch


@pytest.fixture
def post(client, bearer):
    agent = bearer("agent")
    return lambda batch, headers=agent: client.post(
        SAMPLES_PATH, content=encode_batch(batch), headers=headers
    )


def test_a_layout_is_asked_for_only_while_it_is_unknown(post):
    batch = make_batch([30])
    bare = batch._replace(layouts=())
    assert [post(sent).status_code for sent in (bare, batch, bare)] == [409, 204, 204]


def test_concurrent_batches_are_all_committed_when_answered(client, bearer, post):
    with ThreadPoolExecutor(8) as pool:
        statuses = set(pool.map(lambda second: post(make_batch([second])).status_code, range(30, 1230, 30)))
    (chart,) = client.get("/api/v1/runs/1/charts", headers=bearer("admin")).json()["charts"]
    assert (statuses, chart["lines"][0]["values"]) == ({204}, [1] * 40)


def test_only_an_agents_token_writes(post, bearer, site):
    statuses = [
        post(make_batch([30]), headers).status_code
        for headers in ({}, bearer("admin"), bearer("user", "bob"))
    ]
    assert (statuses, site.store.nodes()) == ([401, 403, 403], [])


def test_a_bound_token_writes_only_for_its_nodes_and_its_cluster(post, bearer, site):
    bound = bearer("agent", cluster="testbed", hosts="node[1-2]")
    batches = [
        make_batch([30], node="node3"),
        make_batch([30], cluster="other"),
        make_batch([30], node="node2"),
    ]
    assert [post(batch, bound).status_code for batch in batches] == [403, 403, 204]
    assert [(node.name, node.cluster) for node in site.store.nodes()] == [("node2", "testbed")]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"", 400),
        (b"cpu value=1", 400),
        (encode_batch(make_batch([30]))[:-1], 400),
        (bytes(MAX_BATCH_BYTES + 1), 413),
    ],
    ids=["empty", "text", "cut off", "too large"],
)
def test_a_bad_body_is_refused_with_its_cause(client, bearer, body, status):
    answer = client.post(SAMPLES_PATH, content=body, headers=bearer("agent"))
    assert answer.status_code == status
    assert answer.json()["detail"].startswith(("not a batch of frames", "the body is larger"))


def test_a_failed_commit_is_not_acknowledged(post, site, monkeypatch):
    def full(*_):
        raise StoreError("database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr("jobgauge.store.samples.frames.note_arrivals", full)
        assert post(make_batch([30])).status_code == 503
    assert post(make_batch([30])).status_code == 204
