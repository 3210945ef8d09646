"""Who may do what on ClusterCockpit's routes."""

import base64
import hmac
import time

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from jobgauge.server.cockpit import adapter, changes, clusters, jobs, links
from jobgauge.store.jobs import labels
from jobgauge.store.jobs.node_states import put_machine_state
from tests.support.adapter import PUBLIC_KEY, RUNNING_JOBS, Adapter, site_jwt, start_body
from tests.support.jobs import START, make_job

OURS = {
    "agent": ("agent",),
    "scheduler": ("scheduler",),
    "user": ("user", "alice"),
    "manager": ("manager", "carol", ("chemistry",)),
    "support": ("support", "dave"),
    "admin": ("admin", "erin"),
}
JWTS = [
    "api",
    "api+admin",
    "api+support",
    "api+manager",
    "api+user",
    "api+other",
    "admin",
    "support",
    "user",
    "",
]
FULL = {"admin", "jwt:api", "jwt:api+admin"}
WRITERS = FULL | {"scheduler"}
READERS = FULL | {"user", "manager", "support"}
USER_API = READERS | {"jwt:api+support", "jwt:api+manager", "jwt:api+user", "jwt:api+other"}
STAFF = FULL | {"support", "jwt:api+support", "jwt:admin", "jwt:support"}

TAG = [{"type": "app", "name": "vasp"}]
ENTRY = {"key": "message", "value": "hello"}
NODES = {"cluster": "testbed", "nodes": [{"hostname": "node1"}]}
STOP = {"jobId": 300, "stopTime": START + 5}
OF_JOB = FULL | {"support"}
# The methods, the route, the query, the body, and who is let in. Job 1 is bob's, so not all find it.
ROUTES = [
    ("POST PUT", "/api/jobs/start_job/", "", start_body(301), WRITERS),
    ("POST PUT", "/api/jobs/stop_job/", "", STOP, WRITERS),
    ("POST PUT", "/api/nodestate/", "", NODES, WRITERS),
    ("POST", "/api/healthcheck", "", NODES, WRITERS),
    ("POST", "/api/healthcheck/", "", NODES, WRITERS),
    ("POST PUT", "/api/machine_state/{cluster}/{host}", "", {"fan": 2}, WRITERS),
    ("GET", "/api/machine_state/{cluster}/{host}", "", None, STAFF),
    ("GET", "/api/clusters/", "", None, READERS),
    ("POST PATCH", "/api/jobs/tag_job/{id}", "", [{"type": "a", "name": "b"}], OF_JOB),
    ("DELETE", "/api/jobs/tag_job/{id}", "", TAG, OF_JOB),
    ("DELETE", "/api/tags/", "", TAG, FULL),
    ("POST PATCH", "/api/jobs/edit_meta/{id}", "", ENTRY, FULL),
    ("PATCH", "/api/jobs/edit_meta/", "", {"jobId": 200, "payload": ENTRY}, FULL),
    ("DELETE", "/api/jobs/delete_job/{id}", "", None, FULL),
    ("DELETE", "/api/jobs/delete_job/", "", {"jobId": 200}, FULL),
    ("DELETE", "/api/jobs/delete_job_before/{ts}", "", None, FULL),
    ("GET", "/api/jobs/", "", None, READERS | {"scheduler"}),
    ("GET", "/userapi/jobs/", "", None, USER_API),
    ("GET", "/api/jobs/used_nodes", "?ts=1", None, READERS),
    ("GET", "/userapi/jobs/used_nodes", "?ts=1", None, USER_API),
    ("GET", "/api/jobs/metrics/{id}", "", None, READERS),
    ("GET", "/userapi/jobs/metrics/{id}", "", None, USER_API),
    ("GET POST", "/api/jobs/{id}", "", [], OF_JOB | {"manager"}),
    ("GET POST", "/userapi/jobs/{id}", "", [], OF_JOB | {"manager", "jwt:api+support"}),
]
LINKS = {
    "/monitoring/jobs/": "user manager support admin",
    "/monitoring/job/{id}": "manager support admin",
    "/monitoring/user/{name}": "user manager support admin",
    "/monitoring/node/{cluster}/{host}": "user manager support admin",
    "/monitoring/systems/{cluster:path}": "user manager support admin",
}
PLACES = {"id": 1, "cluster": "testbed", "host": "node1", "ts": 2 * START, "name": "bob"}


@pytest.fixture(scope="module")
def tokens(cockpit_server):
    found = {name: cockpit_server.token(*identity) for name, identity in OURS.items()}
    found |= {f"jwt:{roles}": site_jwt(*filter(None, roles.split("+"))) for roles in JWTS}
    return found | {"no one": None, "revoked": "jg_gone"}


def fill(cockpit):
    """With the ended job 200 of bob, whose id is 1, and the running job 300 of alice, whose id is 2."""
    cockpit.clear()
    (run_id,) = cockpit.store.runs.record([make_job(job_id="200", user="bob", account="chemistry")])
    (running,) = cockpit.store.runs.record([make_job(job_id="300", state="RUNNING", node_names=("node2",))])
    with cockpit.store.database.write() as connection:
        labels.put_foreign_id(connection, run_id, 1)
        labels.put_foreign_id(connection, running, 2)
        labels.put_metadata(connection, running, {"jobScript": "secret"})
        labels.add_tags(connection, run_id, [("app", "vasp", "global")])
        labels.add_tags(
            connection, running, [("a", "b", scope) for scope in ("global", "admin", "alice", "dave")]
        )
        put_machine_state(connection, "testbed", "node1", b"{}")
    return cockpit.contents()


def test_the_tables_here_list_every_route():
    routes = [("", route) for part in (adapter, changes, clusters, links) for route in part.router.routes]
    routes += [(prefix, route) for prefix in ("/api", "/userapi") for route in jobs.router.routes]
    assert {(method, prefix + route.path) for prefix, route in routes for method in route.methods} == {
        *((method, path) for methods, path, *_ in ROUTES for method in methods.split()),
        *(("GET", path) for path in LINKS),
    }


@pytest.mark.parametrize(
    ("methods", "path", "query", "body", "allowed"), ROUTES, ids=[" ".join(row[:2]) for row in ROUTES]
)
def test_every_route_as_every_role_and_as_no_one(cockpit, tokens, methods, path, query, body, allowed):
    address, before = path.format(**PLACES) + query, fill(cockpit)
    for method in methods.split():
        for name in tokens.keys() - allowed:
            answer = cockpit.ask(method, address, body, tokens[name])
            assert answer.status_code in (401, 403, 422), (method, name, answer.text)
            assert answer.status_code == 401 or name in USER_API, (method, name, answer.text)
        assert cockpit.contents() == before
        changes_something = method != "GET" and not path.endswith("/jobs/{id}")
        for name in allowed:
            assert cockpit.ask(method, address, body, tokens[name]).status_code in (200, 201), (method, name)
            assert (cockpit.contents() != before) == changes_something, (method, name)
            before = fill(cockpit) if changes_something else before


def test_links_need_a_sign_in_or_one_of_our_readers_tokens(cockpit, tokens):
    fill(cockpit)
    for path, allowed in LINKS.items():
        address = path.replace(":path", "").format(**PLACES)
        answers = {name: cockpit.ask("GET", address, token=token) for name, token in tokens.items()}
        assert {
            name
            for name, answer in answers.items()
            if answer.status_code < 400 and not answer.headers.get("location", "").startswith("/login")
        } == set(allowed.split()), path


@pytest.mark.parametrize(
    ("name", "seen", "scopes"),
    [
        ("user", {300}, {"global", "alice"}),
        ("jwt:api+user", {300}, {"global", "alice"}),
        ("jwt:api+manager", {300}, {"global", "alice"}),
        ("jwt:api+other", {300}, {"global", "alice"}),
        ("manager", {200}, set()),
        ("support", {200, 300}, {"global", "admin", "dave"}),
        ("admin", {200, 300}, {"global", "admin"}),
        ("jwt:api", {200, 300}, {"global", "admin", "alice"}),
    ],
)
def test_each_sees_only_their_jobs_and_tags(cockpit, tokens, name, seen, scopes):
    fill(cockpit)

    def get(path):
        return cockpit.get(f"/userapi/jobs/{path}", token=tokens[name])

    listed = {job["jobId"]: job for job in get("")["jobs"]}
    assert listed.keys() == seen
    assert {tag["scope"] for tag in listed.get(300, {}).get("tags", ())} == scopes
    assert get(f"used_nodes?ts={2 * START}")["usedNodes"] == ({"testbed": ["node2"]} if 300 in seen else {})
    assert {job for job, known in ((200, 1), (300, 2)) if get(f"metrics/{known}")["error"] is None} == seen


def test_another_users_job_is_answered_like_none(cockpit, tokens):
    fill(cockpit)
    private = [{"type": "a", "name": "b", "scope": "alice"}]
    for method, path, body in (("GET", "", None), ("GET", "metrics/", None), ("POST", "tag_job/", private)):
        of_bob, missing = (cockpit.ask(method, f"/api/jobs/{path}{n}", body, tokens["user"]) for n in (1, 9))
        assert (of_bob.status_code, of_bob.text) == (missing.status_code, missing.text)


def test_who_writes_which_tags(cockpit, tokens):
    fill(cockpit)

    def may(name, scope):
        tag = [{"type": "x", "name": "y", "scope": scope}]
        answers = [cockpit.ask(how, "/api/jobs/tag_job/2", tag, tokens[name]) for how in ("POST", "DELETE")]
        statuses = {answer.status_code for answer in answers}
        assert statuses in ({200}, {403})
        return statuses == {200}

    assert {
        name: {scope for scope in ("global", "admin", "alice", "dave") if may(name, scope)}
        for name in ("user", "support", "admin")
    } == {"user": {"alice"}, "support": {"global", "dave"}, "admin": {"global", "admin"}}


def test_a_scheduler_keeps_to_its_cluster_and_reads_no_script(cockpit):
    before = fill(cockpit)
    other = Adapter(cockpit.client, token := cockpit.token("scheduler", cluster="other"))
    assert (other.running(), other.start(301), other.stop()) == ([], 403, 403)
    assert other.post("/jobs/stop_job/", STOP).status_code == 422
    assert other.post("/nodestate/", NODES).status_code == 403
    assert cockpit.ask("PUT", "/api/machine_state/testbed/node1", [1], token).status_code == 403
    assert cockpit.contents() | {"credentials": None} == before | {"credentials": None}

    own = cockpit.token("scheduler", cluster="testbed")
    listed = cockpit.ask("GET", "/api/jobs/?with-metadata=true", token=own)
    assert [job["jobId"] for job in listed.json()["jobs"]] == [300]
    stopped = cockpit.ask("POST", "/api/jobs/stop_job/", STOP, own)
    assert (stopped.status_code, "secret" in listed.text + stopped.text) == (200, False)
    assert "secret" in cockpit.ask("GET", "/api/jobs/?with-metadata=true").text


class PublicKeyAsSecret:
    def sign(self, data):
        return hmac.digest(base64.b64decode(PUBLIC_KEY), data, "sha256")


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        ({"key": Ed25519PrivateKey.from_private_bytes(bytes(32))}, "Signature verification failed"),
        ({"key": None, "alg": "none"}, "alg value is not allowed"),
        ({"key": PublicKeyAsSecret(), "alg": "HS256"}, "alg value is not allowed"),
        ({"exp": START}, "expired"),
        ({"sub": None}, "sub"),
        ({"sub": ""}, "a name in `sub`"),
        ({"sub": "\ud800"}, "a name in `sub`"),
        ({"roles": "api"}, "a list of names in `roles`"),
        ({"roles": ["api", ["user"]]}, "a list of names in `roles`"),
    ],
)
def test_a_faulty_jwt_is_refused_with_its_cause(cockpit, claims, cause):
    answer = cockpit.ask("GET", RUNNING_JOBS, token=site_jwt("api", **claims))
    assert (answer.status_code, answer.json()["status"]) == (401, "Unauthorized")
    assert cause in answer.json()["error"]


def test_a_token_counts_in_either_header_and_x_auth_token_first(cockpit, tokens):
    def status(headers):
        return cockpit.client.get(RUNNING_JOBS, headers=headers).status_code

    ahead = site_jwt("api", iat=int(time.time()) + 600, exp=int(time.time()) + 900)
    for token in (ahead, tokens["admin"]):
        assert status({"X-Auth-Token": token, "Authorization": "Bearer a.b.c"}) == 200
        assert status({"X-Auth-Token": "a.b.c", "Authorization": f"Bearer {token}"}) == 401
        assert status({"Authorization": f"Bearer {token}"}) == 200


def test_a_jwt_needs_the_key_and_opens_none_of_our_own_routes(cockpit, monkeypatch):
    assert cockpit.ask("GET", "/api/v1/jobs").status_code == 401
    monkeypatch.setattr(cockpit.site, "jwt_public_key", "")
    assert "jwt_public_key" in cockpit.ask("GET", RUNNING_JOBS).json()["error"]


def test_a_browsers_session_changes_nothing_here(cockpit, tokens):
    fill(cockpit)
    session = {
        "Cookie": f"jobgauge_session={cockpit.store.credentials.open_session('token', tokens['admin'])}"
    }
    assert cockpit.client.get("/monitoring/jobs/", headers=session).status_code == 200
    assert cockpit.client.post("/api/jobs/tag_job/1", json=TAG, headers=session).status_code == 401
