"""Links that share one run."""

import re
import time

import pytest

from jobgauge.store.people.audit import read_entries
from tests.support.two_users import NAME, SCRIPT, SUBMIT_LINE

LINKS = "/api/v1/runs/2/shares"
PARTS = ("", "/charts", "/roofline", "/snapshots")


@pytest.fixture
def link(filled):
    return filled.send("owner", "POST", LINKS, json={"expires": "1d"}).json()


def opened(filled, url, caller="no one"):
    api = url.replace("/shared/", "/api/v1/shared/")
    return [filled.send(caller, "GET", address) for address in (url, *(api + part for part in PARTS))]


def statuses(filled, url):
    return {answer.status_code for answer in opened(filled, url)}


@pytest.mark.parametrize("caller", ["no one", "owner", "admin"])
def test_a_link_shows_its_run_without_script_neighbours_notes_or_other_runs(filled, link, caller):
    filled.send("owner", "POST", "/api/v1/runs/2/notes", json={"text": "between us"})
    hidden = (SCRIPT, SUBMIT_LINE, "Neighbours", "Other runs", "between us", "/jobs/220", "/shares")
    own_page = filled.send("owner", "GET", "/jobs/200").text
    assert [text for text in hidden if text not in own_page] == []
    shown = "".join(answer.text for answer in opened(filled, link["url"], caller))
    assert NAME in shown
    assert [text for text in (*hidden, "alice") if text in shown] == []


def test_a_link_to_a_task_shows_nothing_of_the_rest_of_its_array(filled):
    url = filled.send("owner", "POST", "/api/v1/runs/3/shares", json={}).json()["url"]
    shown = "".join(answer.text for answer in opened(filled, url))
    assert ("210_0" in shown, "210_1" in shown, "/arrays/" in shown) == (True, False, False)


def test_a_links_zoom_gives_what_the_owners_gives(filled, link):
    (source,) = re.findall(r'"(/api/v1/[^"]+/charts)"', opened(filled, link["url"])[0].text)
    zoom = f"?metric=cpu_busy&start={filled.start + 300}&end={filled.start + 600}"
    charts = filled.send("no one", "GET", source + zoom).json()
    assert charts == filled.send("owner", "GET", f"/api/v1/runs/2/charts{zoom}").json()
    assert len(charts["charts"][0]["times"]) == 11  # every 30 s


def test_a_links_secret_is_no_token_and_is_not_stored(filled, link):
    secret = link["url"].rpartition("/")[2]
    assert (
        filled.send("no one", "GET", "/api/v1/jobs/200", {"Authorization": f"Bearer {secret}"}).status_code
        == 401
    )
    assert filled.send("no one", "GET", f"/shared/{filled.tokens['admin']}").status_code == 404
    assert not any(
        secret.encode() in file.read_bytes() for file in filled.store.database.path.parent.iterdir()
    )


def test_a_link_stops_working_while_its_maker_is_disabled(filled, link):
    for is_disabled, status in ((True, 404), (False, 200)):
        filled.send("admin", "PUT", "/api/v1/admin/users/bob", json={"is_disabled": is_disabled})
        assert statuses(filled, link["url"]) == {status}


def test_a_link_expires(filled, link, monkeypatch):
    assert link["expires_at"] - link["created_at"] == 86400
    monkeypatch.setattr(time, "time", lambda: link["expires_at"] - 1)
    assert statuses(filled, link["url"]) == {200}
    monkeypatch.setattr(time, "time", lambda: link["expires_at"])
    assert statuses(filled, link["url"]) == {404}
    assert filled.send("owner", "GET", LINKS).json() == {"shares": []}


def test_only_a_runs_own_links_can_be_revoked_through_it(filled):
    (url,) = re.findall(r"<pre>(\S+)</pre>", filled.send("owner", "POST", "/runs/2/shares").text)
    number = filled.send("owner", "GET", LINKS).json()["shares"][-1]["id"]
    assert filled.send("other user", "DELETE", f"/api/v1/runs/1/shares/{number}").status_code == 404
    assert statuses(filled, url) == {200}
    filled.send("owner", "POST", f"/runs/2/shares/{number}/revoke")
    assert statuses(filled, url) == {404}
    assert [(entry.actor, entry.action) for entry in read_entries(filled.store.database, 0, 9)] == [
        ("bob", "revoked a share link"),
        ("bob", "shared a job"),
    ]


def test_links_are_limited_in_time_and_number(filled):
    def status(**wish):
        return filled.send("other user", "POST", "/api/v1/runs/1/shares", json=wish).status_code

    assert [status(expires=text) for text in ("366d", "", "never")] == [400] * 3
    assert [status(expires="365d") for _ in range(21)] == [200] * 20 + [400]
