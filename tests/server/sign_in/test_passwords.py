import pytest

from jobgauge.server.signing_in import attempts, checkers
from jobgauge.store.access import Identity
from jobgauge.store.people.users import User

RIGHT = "correct horse"


@pytest.fixture(autouse=True)
def alice(set_user):
    set_user("alice", password=RIGHT)


def statuses(browser, name, times):
    return [browser.sign_in(name, "a wrong guess").status_code for _ in range(times)]


def test_a_password_opens_a_session_until_signing_out(browser, logged):
    assert browser.sign_in("alice", RIGHT, next="/jobs/100").headers["location"] == "/jobs/100"
    assert browser.sees() == {"alice"}
    assert logged() == [("alice", "signed in", "by password, from 192.0.2.1")]
    cookies = dict(browser.cookies)
    browser.post("/logout")
    browser.cookies = cookies
    assert browser.sees() == 401


@pytest.mark.parametrize(
    ("name", "password"),
    [
        ("alice", ""),
        ("alice", RIGHT + " "),
        ("Alice", RIGHT),
        ("bob", ""),
        ("<i>\0", RIGHT),
        ("x" * 9000, "x"),
    ],
    ids=range(6),
)
def test_a_wrong_name_and_a_wrong_password_are_answered_alike(browser, logged, name, password):
    answer = browser.sign_in(name, password)
    assert (answer.status_code, dict(browser.cookies)) == (401, {})
    assert "the name or the password is wrong" in answer.text
    assert "<i>" not in answer.text
    assert [action for _, action, _ in logged()] == ["failed to sign in"]


def test_a_changed_role_counts_in_an_open_session(browser, site):
    browser.sign_in("alice", RIGHT)
    password_hash = site.store.users.get("alice").password_hash
    site.store.users.set(User("alice", "manager", ("chemistry",), password_hash=password_hash))
    assert browser.sees() == {"alice", "bob"}
    site.store.users.set(User("alice", password_hash=password_hash))
    assert browser.sees() == {"alice"}


def test_a_new_password_ends_the_sessions_and_so_does_removal(browser, site, set_user):
    browser.sign_in("alice", RIGHT)
    set_user("alice", password="another one")
    assert browser.sees() == 401
    assert browser.sign_in("alice", "another one").status_code == 303
    site.store.users.remove("alice")
    assert browser.sees() == 401


def test_disabling_stops_the_password_the_sessions_and_the_tokens(browser_at, site, set_user):
    by_password, by_token = browser_at(), browser_at()
    token = site.store.credentials.create_token(Identity("user", "alice"))
    by_password.sign_in("alice", RIGHT)
    by_token.post("/login", data={"token": token})

    def seen():
        return [by_password.sees(), by_token.sees(), browser_at().sees(authorization=f"Bearer {token}")]

    assert seen() == [{"alice"}] * 3
    set_user("alice", password=RIGHT, is_disabled=True)
    assert seen() == [401] * 3
    assert "alice is disabled" in by_password.sign_in("alice", RIGHT).text


def test_a_session_lasts_thirty_days(browser, site, wait):
    browser.sign_in("alice", RIGHT)
    session = browser.cookies["jobgauge_session"]
    wait(30 * 86400 - 2)
    assert site.store.user_sessions.identify(session) == Identity("user", "alice")
    wait(3)
    assert site.store.user_sessions.identify(session) is None


def test_no_link_is_printed_once_an_administrator_has_used_a_password(browser, site, set_user):
    set_user("erin", "admin", password=RIGHT)
    browser.sign_in("alice", RIGHT)
    assert site.store.credentials.first_admin_link()
    browser.sign_in("erin", RIGHT)
    assert site.store.credentials.first_admin_link() is None


def test_the_page_asks_for_a_password_only_where_someone_has_one(browser, site):
    assert 'name="password"' in browser.get("/login").text
    site.store.users.remove("alice")
    text = browser.get("/login").text
    assert ['name="password"' in text, "/login/oidc" in text, 'name="token"' in text] == [False, False, True]


def test_after_five_guesses_even_the_right_password_waits_half_a_minute(browser, wait, logged):
    assert statuses(browser, "alice", 5) + statuses(browser, "ALICE", 20) == [401] * 5 + [429] * 20
    answer = browser.sign_in("alice", RIGHT)
    assert (answer.status_code, answer.headers["retry-after"], len(logged())) == (429, "30", 5)
    wait(30)
    assert browser.sign_in("alice", RIGHT).status_code == 303


def test_signing_in_often_is_not_slowed(browser_at, wait):
    assert {browser_at().sign_in("alice", RIGHT).status_code for _ in range(8)} == {303}


def test_guesses_hold_up_neither_another_address_nor_another_name(browser_at, set_user, wait):
    set_user("bob", password=RIGHT)
    statuses(browser_at(), "alice", 40)
    assert browser_at("192.0.2.2").sign_in("alice", RIGHT).status_code == 303
    assert browser_at().sign_in("bob", RIGHT).status_code == 303


def test_guesses_from_everywhere_are_slowed_but_not_the_owners_own_browser(browser_at, wait):
    own = browser_at()
    own.sign_in("alice", RIGHT)
    own.post("/logout")
    guesses = [status for n in range(8) for status in statuses(browser_at(f"192.0.2.{n}"), "alice", 5)]
    assert guesses.count(401) == 30
    assert own.sign_in("alice", RIGHT).status_code == 303
    assert browser_at("192.0.2.99").sign_in("alice", RIGHT).headers["retry-after"] == "5"


def test_a_browser_that_knows_one_name_gains_nothing_for_another(browser, browser_at, wait):
    browser.sign_in("alice", RIGHT)
    statuses(browser_at(), "bob", 5)
    assert statuses(browser, "bob", 1) == [429]


def test_one_address_cannot_try_every_name_but_its_right_token_works(browser, site, wait):
    assert [statuses(browser, f"user{n}", 1)[0] for n in range(31)] == [401] * 30 + [429]
    assert browser.post("/login", data={"token": "jg_wrong"}).status_code == 429
    token = site.store.credentials.create_token(Identity("user", "bob"))
    assert browser.post("/login", data={"token": token}).status_code == 303


def test_failures_cannot_fill_the_log(browser_at, monkeypatch, logged, wait):
    monkeypatch.setattr(attempts, "_LOGGED_FAILURES", attempts.Limit(("log",), 3, 1))
    assert {statuses(browser_at(f"192.0.2.{n}"), "bob", 1)[0] for n in range(6)} == {401}
    assert len(logged()) == 3


def test_a_full_queue_of_checks_is_answered_at_once(browser, monkeypatch):
    monkeypatch.setattr(checkers, "MAX_WAITING", 0)
    assert browser.sign_in("alice", RIGHT).status_code == 429


def test_tokens_and_the_first_link_are_logged_without_their_secrets(browser, site, logged):
    link = site.store.credentials.first_admin_link()
    browser.get(f"/login/{link}")
    browser.post("/login", data={"token": "jg_wrong"})
    assert [entry[:2] for entry in logged()] == [("admin", "signed in"), ("(unknown)", "failed to sign in")]
    assert "jg_" not in str(logged())
