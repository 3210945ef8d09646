import time

import pytest

from jobgauge.store.access import Identity
from jobgauge.store.people.credentials import LINK_LIFETIME_S, SESSION_LIFETIME_S

API = ["/api/v1/jobs/100", "/api/v1/runs/1/charts", "/api/v1/metrics"]
PAGES = ["/", "/jobs/100", "/nodes", "/nodes/node1"]


@pytest.fixture
def alices_token(site):
    return site.store.credentials.create_token(Identity("user", "alice"))


def pass_time(monkeypatch, seconds):
    later = time.time() + seconds
    monkeypatch.setattr(time, "time", lambda: later)


def test_health_needs_no_sign_in(client):
    assert client.get("/healthz").json() == {"status": "ok"}


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer jg_wrong"}, {"Authorization": "Basic"}])
def test_everything_else_needs_one(client, headers):
    assert {client.get(path, headers=headers).status_code for path in API} == {401}
    assert {client.get(path, headers=headers).headers["location"][:6] for path in PAGES} == {"/login"}


def test_an_agents_token_reads_nothing_and_opens_no_session(client, bearer):
    agent = bearer("agent")
    assert {client.get(path, headers=agent).status_code for path in API + PAGES} == {403}
    assert client.post("/login", data={"token": agent["Authorization"][7:]}).status_code == 401


@pytest.mark.parametrize(
    "path", ["/api/v1/jobs/200", "/api/v1/runs/2/charts", "/jobs/200", "/jobs/200?run=2"]
)
def test_another_users_job_looks_like_none(client, bearer, path):
    assert client.get(path, headers=bearer("user", "bob")).status_code == 200
    assert client.get(path, headers=bearer("user", "alice")).status_code == 404


def test_a_user_lists_only_their_own_jobs_and_no_nodes(client, bearer):
    alice = bearer("user", "alice")
    listed = client.get("/", headers=alice).text
    assert ("solve" in listed, "distil" in listed) == (True, False)
    assert client.get("/jobs/100?run=2", headers=alice).status_code == 404
    assert client.get("/nodes", headers=alice).status_code == 403


def test_signing_in_leads_to_the_page_that_was_asked_for_until_signing_out(client, alices_token):
    assert client.get("/jobs/100").headers["location"] == "/login?next=%2Fjobs%2F100"
    answer = client.post("/login", data={"token": f" {alices_token}\n", "next": "/jobs/100"})
    assert answer.headers["location"] == "/jobs/100"
    assert "HttpOnly" in answer.headers["set-cookie"]
    assert client.get("/jobs/100").status_code == 200
    session = dict(client.cookies)
    client.post("/logout")
    client.cookies = session
    assert client.get("/jobs/100").status_code == 303


@pytest.mark.parametrize(
    "elsewhere", ["//example.org", "https://example.org", "/\\example.org", "/\t/example.org"]
)
def test_signing_in_never_leads_to_another_site(client, alices_token, elsewhere):
    assert client.post("/login", data={"token": alices_token, "next": elsewhere}).headers["location"] == "/"


def test_another_sites_form_is_refused(client, alices_token):
    answer = client.post("/login", data={"token": alices_token}, headers={"Sec-Fetch-Site": "cross-site"})
    assert (answer.status_code, dict(client.cookies)) == (403, {})


def test_revoking_a_token_ends_its_sessions(client, site, alices_token):
    client.post("/login", data={"token": alices_token})
    assert site.store.credentials.revoke_token(site.store.credentials.tokens()[0].id)
    assert client.get("/").status_code == 303


def test_the_admin_link_works_once_and_is_not_offered_again(client, site):
    replaced, link = site.store.credentials.first_admin_link(), site.store.credentials.first_admin_link()
    assert [client.get(f"/login/{secret}").status_code for secret in (replaced, link, link)] == [
        401,
        303,
        401,
    ]
    assert client.get("/nodes").status_code == 200
    assert site.store.credentials.first_admin_link() is None


def test_links_and_sessions_expire(site, alices_token, monkeypatch):
    credentials = site.store.credentials
    link, session = credentials.first_admin_link(), credentials.open_session("token", alices_token)
    pass_time(monkeypatch, LINK_LIFETIME_S + 1)
    assert (credentials.identify("link", link), credentials.identify("session", session).user) == (
        None,
        "alice",
    )
    pass_time(monkeypatch, SESSION_LIFETIME_S)
    assert credentials.identify("session", session) is None


def test_no_secret_is_stored(site, alices_token):
    stored = b"".join(file.read_bytes() for file in site.store.database.path.parent.iterdir())
    assert b"alice" in stored
    assert alices_token[3:].encode() not in stored


def test_the_session_of_the_first_link_lasts_a_day(client, site, monkeypatch):
    client.get(f"/login/{site.store.credentials.first_admin_link()}")
    assert client.get("/admin").status_code == 200
    pass_time(monkeypatch, 24 * 3600)
    assert client.get("/admin").status_code == 303
