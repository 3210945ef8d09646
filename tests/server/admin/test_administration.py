"""The Admin page and its API."""

import re
import time

import pytest

from jobgauge.server.background.store_destination import StoreDestination
from jobgauge.server.starting import start_on
from jobgauge.slurm.following.delivery import Status
from jobgauge.slurm.following.marks import Marks
from jobgauge.store.people import audit

DAY = 86400
API = "/api/v1/admin"


@pytest.fixture
def admin(filled):
    return lambda method, address, **options: filled.send("admin", method, address, **options)


def log_of(admin):
    return [
        (one["actor"], one["action"], one["subject"])
        for one in admin("GET", f"{API}/audit").json()["entries"]
    ]


def status_for(filled, token):
    return filled.send("no one", "GET", "/api/v1/jobs/200", {"Authorization": f"Bearer {token}"}).status_code


def test_a_token_from_the_form_is_shown_once_and_works_until_it_is_revoked(filled, admin):
    form = {"role": "manager", "user": " grace ", "accounts": "biology, chemistry", "expires": "30d"}
    (secret,) = re.findall(r"jg_\w+", admin("POST", "/admin/tokens", data=form).text)
    assert status_for(filled, secret) == 200
    listed = admin("GET", f"{API}/tokens").json()["tokens"][-1]
    assert (listed["user"], listed["accounts"]) == ("grace", ["biology", "chemistry"])
    assert listed["expires_at"] - listed["created_at"] == 30 * DAY
    later = ("/admin/tokens", "/admin/audit", f"{API}/tokens", f"{API}/audit")
    assert not any("jg_" in admin("GET", address).text for address in later)
    admin("POST", f"/admin/tokens/{listed['id']}/revoke")
    assert status_for(filled, secret) == 401
    assert admin("DELETE", f"{API}/tokens/{listed['id']}").status_code == 404
    rights = f"{listed['id']}: manager grace biology chemistry"
    assert log_of(admin) == [
        ("erin", "revoked a token", rights),
        ("erin", "created a token", f"{rights}, for 30d"),
    ]


def test_a_token_expires_and_so_does_a_session_that_was_opened_with_it(filled, admin, monkeypatch):
    made = admin("POST", f"{API}/tokens", json={"role": "support", "expires": "2h"}).json()
    session = filled.store.credentials.open_session("token", made["secret"])
    for offset_s, is_valid in ((-1, True), (0, False)):
        monkeypatch.setattr(time, "time", lambda offset_s=offset_s: made["expires_at"] + offset_s)
        assert status_for(filled, made["secret"]) == (200 if is_valid else 401)
        assert bool(filled.store.credentials.identify("session", session)) == is_valid
        assert (
            made["id"] in [one["id"] for one in admin("GET", f"{API}/tokens").json()["tokens"]]
        ) == is_valid


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"role": "user"}, "needs a name in user"),
        ({"role": "admin", "hosts": "node1"}, "hosts goes with role agent"),
        ({"role": "agent", "hosts": "node[1-"}, "node[1-"),
        *(({"role": "admin", "expires": text}, "not a lifetime") for text in ("0d", "-1d", "soon", "3651d")),
    ],
)
def test_a_bad_wish_for_a_token_gets_its_cause_and_the_form_again(filled, admin, form, cause):
    with filled.undoing() as has_changed:
        answer = admin("POST", "/admin/tokens", data=form)
        assert (answer.status_code, cause in answer.text, has_changed()) == (400, True, False)
    assert f"<option selected>{form['role']}<" in answer.text


def test_a_users_password_stays_through_a_change_of_role_until_it_is_removed(filled, admin):
    def signs_in():
        form = {"name": "grace", "password": "long enough"}
        return filled.send("no one", "POST", "/login", data=form).status_code == 303

    admin("PUT", f"{API}/users/grace", json={"password": "long enough"})
    admin("POST", "/admin/users", data={"name": "grace", "role": "manager", "accounts": "physics"})
    assert signs_in()
    assert admin("GET", f"{API}/users?offset=1").json()["users"] == [
        {
            "name": "grace",
            "role": "manager",
            "accounts": ["physics"],
            "is_disabled": False,
            "has_password": True,
        }
    ]
    assert 'value="physics"' in admin("GET", "/admin/users?edit=grace").text
    admin("POST", "/admin/users", data={"name": "grace", "role": "user", "drops_password": "on"})
    assert not filled.store.users.get("grace").has_password
    assert "long enough" not in admin("GET", f"{API}/audit").text


def test_shutting_a_user_out_stops_their_tokens(filled, admin):
    admin("POST", "/admin/users", data={"name": "bob", "role": "user", "is_disabled": "on"})
    assert (
        admin("POST", "/admin/users", data={"name": "bob", "role": "user", "is_new": "on"}).status_code == 400
    )
    assert status_for(filled, filled.tokens["owner"]) == 401


def test_administrators_cannot_lock_themselves_out(admin):
    own = f"{API}/users/erin"
    assert admin("PUT", own, json={"role": "admin"}).status_code == 200
    wishes = ({"role": "support"}, {"role": "admin", "is_disabled": True})
    answers = [admin("DELETE", own), *(admin("PUT", own, json=wish) for wish in wishes)]
    assert [answer.status_code for answer in answers] == [400] * 3


def test_the_audit_log_comes_in_pages_with_the_newest_first(filled, admin):
    for number in range(52):
        audit.record(filled.store.database, "odd" if number % 2 else "even", "counted", f"<{number}>")
    first = admin("GET", f"{API}/audit?actor=odd&limit=2").json()
    assert ([one["subject"] for one in first["entries"]], first["next_offset"]) == (["<51>", "<49>"], 2)
    assert admin("GET", f"{API}/audit?actor=odd&offset=24&limit=2").json()["next_offset"] is None
    (following,) = re.findall(r'href="([^"]+)">Next page', admin("GET", "/admin/audit").text)
    assert re.findall(r"&lt;(\d+)&gt;", admin("GET", following.replace("&amp;", "&")).text) == ["1", "0"]


def test_a_new_databases_size_counts_what_is_still_in_its_journal(site, client, bearer):
    told = client.get(f"{API}/health", headers=bearer("admin")).json()["store"]["database_bytes"]
    site.store.database.close()
    assert told == site.store.database.path.stat().st_size > 100_000


def test_health_tells_of_a_follower_that_fails_and_of_one_that_fell_silent(site, client, bearer, monkeypatch):
    def health():
        return client.get(f"{API}/health", headers=bearer("admin")).json()

    def of_slurm():
        return [problem for problem in health()["problems"] if "testbed" in problem]

    assert health()["followers"] == []
    follower, now = StoreDestination(site, "testbed"), time.time()
    follower.report(Status(Marks(1, 2, 3, 4), ("sacct timed out",)))
    assert of_slurm() == ["Slurm on testbed: sacct timed out"]
    follower.report(Status(Marks(1, 2, 3, 5), ()))
    assert (of_slurm(), health()["followers"][0]["accounted_until"]) == ([], 5)
    start_on(site.store, with_example=False)
    assert of_slurm() == []
    monkeypatch.setattr(time, "time", lambda: now + 301)
    assert of_slurm() == ["The follower of testbed has been silent for over 5 min."]
    assert of_slurm()[0] in client.get("/admin", headers=bearer("admin")).text
    assert health()["store"]["runs_to_analyse"] == 2
