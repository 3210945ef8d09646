import time
from contextlib import closing

import pytest
from argon2 import PasswordHasher, profiles
from fastapi.testclient import TestClient
from sqlalchemy import delete

from jobgauge.analysis.limits import Limits
from jobgauge.identity import passwords
from jobgauge.server.app import create_app
from jobgauge.server.signing_in.ways import Ways
from jobgauge.server.site import Site
from jobgauge.store.people.audit import read_entries
from jobgauge.store.people.users import User
from jobgauge.store.schema import people_tables, state_tables
from jobgauge.store.store import Store
from tests.support.jobs import make_job


class Browser(TestClient):
    def sign_in(self, name, password, **more):
        return self.post("/login", data={"name": name, "password": password, **more})

    def sees(self, **headers):
        """Whose jobs, or else the status of the refusal."""
        answer = self.get("/api/v1/jobs", headers=headers)
        return {job["user"] for job in answer.json()["jobs"]} if answer.is_success else answer.status_code


@pytest.fixture(scope="package")
def app(tmp_path_factory):
    """With a job of alice, of physics, and one of bob, of chemistry."""
    with closing(Store(tmp_path_factory.mktemp("data"))) as store:
        store.runs.record([make_job(), make_job(job_id="200", user="bob", account="chemistry")])
        yield create_app(Site(store, Limits()))


@pytest.fixture
def site(app, monkeypatch):
    monkeypatch.setattr(passwords, "_HASHER", PasswordHasher.from_parameters(profiles.CHEAPEST))
    passwords._decoy.cache_clear()
    site = app.state.site
    site.ways = Ways()
    with site.store.database.write() as connection:
        connection.execute(delete(people_tables.tries))
        for table in (
            people_tables.users,
            people_tables.user_sessions,
            people_tables.credentials,
            people_tables.audit_log,
            state_tables.marks,
        ):
            connection.execute(delete(table))
    return site


@pytest.fixture
def browser_at(app, site):
    return lambda address="192.0.2.1": Browser(app, follow_redirects=False, client=(address, 1))


@pytest.fixture
def browser(browser_at):
    return browser_at()


@pytest.fixture
def set_user(site):
    def set_(name, *rights, password=None, **named):
        site.store.users.set(
            User(name, *rights, password_hash=password and passwords.hash_password(password), **named)
        )

    return set_


@pytest.fixture
def logged(site):
    """The audit log, oldest first."""
    return lambda: [(e.actor, e.action, e.subject) for e in read_entries(site.store.database, 0, 9999)][::-1]


@pytest.fixture
def wait(monkeypatch):
    """Stops the clock, and moves it on by seconds."""
    now = [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return lambda seconds: now.__setitem__(0, now[0] + seconds)
