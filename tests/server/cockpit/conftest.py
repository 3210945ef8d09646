import pytest

from tests.support.cockpit_site import cockpit_site


@pytest.fixture(scope="module")
def cockpit_server(backend, tmp_path_factory):
    with cockpit_site(tmp_path_factory.mktemp("cockpit"), backend) as opened:
        yield opened


@pytest.fixture
def cockpit(cockpit_server):
    """Without jobs."""
    cockpit_server.clear()
    return cockpit_server
