"""What two servers of one database must agree on."""

import time
from contextlib import closing

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import func, select

from jobgauge.analysis.limits import Limits
from jobgauge.identity.throttle import for_password
from jobgauge.server.app import create_app
from jobgauge.server.background.store_destination import StoreDestination
from jobgauge.server.signing_in import seals, throttle
from jobgauge.server.site import Site
from jobgauge.server.starting import SERVING_LOCK, start_on
from jobgauge.slurm.following.delivery import Status
from jobgauge.slurm.following.marks import Marks
from jobgauge.store.schema import people_tables
from jobgauge.store.store import Store


@pytest.fixture
def other(site):
    with closing(Store(site.store.database.folder, site.store.database.url)) as store:
        yield Site(store, Limits())


def test_more_servers_give_no_more_guesses(site, other):
    limits = for_password("alice", "192.0.2.1", is_known_browser=False)
    waits = [throttle.take(one.store.database, limits) for one in (site, other) * 3]
    assert waits == [0, 0, 0, 0, 0, pytest.approx(30, abs=10)]


def test_limits_that_have_rested_are_forgotten(site, monkeypatch):
    database = site.store.database
    for number in range(5):
        throttle.take(database, for_password("x" * 9999 + str(number), f"192.0.2.{number}", False))
    later = time.time() + 31
    monkeypatch.setattr(time, "time", lambda: later)
    throttle.take(database, for_password("alice", "192.0.2.1", is_known_browser=True))
    with database.read() as connection:
        assert connection.scalars(select(func.length(people_tables.tries.c.digest))).all() == [32]


def test_a_nonce_from_one_works_once_on_either(site, other):
    nonce = seals.issue_nonce(site.store.database)
    assert [seals.use_nonce(one.store.database, nonce) for one in (other, site, other)] == [
        True,
        False,
        False,
    ]


def test_a_seal_opens_on_the_other_for_its_own_purpose_only(site, other):
    sealed = seals.for_flows(site.store.database).close({"name": "alice"})
    assert seals.for_flows(other.store.database).open(sealed) == {"name": "alice"}
    assert seals.for_known_browsers(other.store.database).open(sealed) is None


def test_the_followers_problems_show_on_the_other(site, other, bearer):
    StoreDestination(site, "testbed").report(Status(Marks(1, 2, 3, 4), ("sacct timed out",)))
    with TestClient(create_app(other)) as client:
        assert "testbed: sacct timed out" in client.get("/jobs", headers=bearer("admin")).text


def test_only_a_start_with_no_other_server_ends_the_examples_and_the_link(site, other):
    def is_valid(link):
        return bool(site.store.credentials.identify("link", link))

    first = start_on(site.store, with_example=True)
    with site.store.database.exclusively(SERVING_LOCK):
        second = start_on(other.store, with_example=False)
    assert (site.store.has_examples(), is_valid(first), is_valid(second)) == (True, True, True)
    third = start_on(other.store, with_example=False)
    assert (site.store.has_examples(), is_valid(first), is_valid(third)) == (False, False, True)


def test_using_one_servers_link_ends_the_others(site):
    credentials = site.store.credentials
    links = [credentials.first_admin_link(ends_earlier=False) for _ in range(2)]
    assert [bool(credentials.open_session("link", link)) for link in links] == [True, False]
