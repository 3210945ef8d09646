import pytest
from fastapi.testclient import TestClient

from jobgauge.analysis.limits import Limits
from jobgauge.server.app import create_app
from jobgauge.server.site import Site
from jobgauge.store.access import Identity
from tests.support.jobs import make_job
from tests.support.stores import store_on
from tests.support.two_users import two_users


@pytest.fixture
def site(backend, tmp_path):
    """With job 100 of alice and job 200 of bob."""
    with store_on(backend, tmp_path) as store:
        store.runs.record(
            [make_job(), make_job(job_id="200", user="bob", account="chemistry", name="distil")]
        )
        yield Site(store, Limits())


@pytest.fixture
def client(site):
    with TestClient(create_app(site), follow_redirects=False) as opened:
        yield opened


@pytest.fixture(scope="session")
def _filled_server(tmp_path_factory):
    with two_users(tmp_path_factory.mktemp("data")) as opened:
        yield opened


@pytest.fixture
def filled(_filled_server):
    """With what route_rules.py describes. A test's changes to the store are undone."""
    with _filled_server.undoing():
        yield _filled_server


@pytest.fixture
def bearer(site):
    def headers(role, *rights, **named):
        return {
            "Authorization": f"Bearer {site.store.credentials.create_token(Identity(role, *rights, **named))}"
        }

    return headers
