import json

import pytest

from jobgauge.server.collecting import intake
from jobgauge.store.jobs.cluster_configs import put_cluster_config
from tests.support.cockpit_site import cockpit_site


@pytest.fixture(scope="package")
def opened(tmp_path_factory):
    with cockpit_site(tmp_path_factory.mktemp("collecting")) as site:
        yield site


@pytest.fixture
def cockpit(opened, monkeypatch):
    monkeypatch.setattr(intake, "CLUSTERS_KEPT_S", 0)
    opened.clear()
    return opened


@pytest.fixture
def write(cockpit):
    def post(text, path="/api/write", expected=200, **options):
        answer = cockpit.ask("POST", path, text if isinstance(text, bytes) else text.encode(), **options)
        assert answer.status_code == expected, answer.text
        return answer.json()["error"] if answer.content else None

    return post


@pytest.fixture
def configure(cockpit):
    """As the import of an archive does."""

    def put(cluster):
        with cockpit.store.database.write() as connection:
            put_cluster_config(connection, cluster["name"], json.dumps(cluster))

    return put
