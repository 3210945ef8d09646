"""The installed command and a real server, which know the user by MUNGE or by a proxy's header."""

import os
import pwd
import time
from contextlib import closing

import httpx2
import pytest

from jobgauge.cli.sources.client import Client
from jobgauge.identity.settings import MungeSettings
from jobgauge.model.errors import BadInputError
from jobgauge.settings import Settings
from jobgauge.store.people.audit import read_entries
from jobgauge.store.store import Store
from tests.support.identity_servers import munged
from tests.support.jobs import make_job
from tests.support.serving import Server

pytestmark = pytest.mark.daemon
ME = pwd.getpwuid(os.geteuid()).pw_name


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    data, now = tmp_path_factory.mktemp("data"), int(time.time())
    times = {"submit_time": now - 4000, "start_time": now - 3700, "end_time": now - 100}
    with closing(Store(data)) as store:
        owners = {"100": ME, "101": ME, "200": "bob"}
        store.runs.record(
            [make_job(job_id=id_, user=user, name=f"of-{user}", **times) for id_, user in owners.items()]
        )
    proxy = {"JOBGAUGE_UNIX_SOCKET": str(data / "s"), "JOBGAUGE_PROXY_USER_HEADER": "X-Forwarded-User"}
    with munged() as socket, Server(data, JOBGAUGE_MUNGE_SOCKET=socket, **proxy) as running:
        running.munge_socket = socket
        yield running


@pytest.fixture
def login_node(server, tmp_path, monkeypatch):
    site_file = tmp_path / "config.toml"
    site_file.write_text(f'server = "{server.url}/"\n[munge]\nsocket = "{server.munge_socket}"\n')
    monkeypatch.setenv("JOBGAUGE_CONFIG", str(site_file))
    monkeypatch.delenv("JOBGAUGE_MUNGE_SOCKET")


@pytest.mark.usefixtures("login_node")
@pytest.mark.parametrize("command", ["report 100 101", "jobs", "top", "compare 100 101"])
def test_a_command_needs_only_the_sites_file_and_signs_in_once(server, jobgauge, command):
    with closing(Store(server.data)) as store:
        before = len(read_entries(store.database, 0, 99))
        result = jobgauge(*command.split(), "--json")
        assert len(read_entries(store.database, 0, 99)) == before + 1
    assert result.returncode == 0, result.stderr
    assert (f'"{ME}"' in result.stdout, "bob" in result.stdout) == (True, False)


def test_a_failure_names_its_cause_and_the_other_way(server, tmp_path):
    for munge, cause in (
        (MungeSettings(socket=str(tmp_path / "none")), "none"),
        (MungeSettings(socket=server.munge_socket, server_user="54321"), "Unauthorized credential"),
    ):
        with pytest.raises(
            BadInputError, match=f"needs a token, since MUNGE failed .*{cause}.*JOBGAUGE_TOKEN"
        ):
            Client(Settings(server=server.url, munge=munge))


def test_a_proxys_header_counts_on_the_unix_socket_and_not_on_the_port(server):
    def status(**transport):
        with httpx2.Client(transport=httpx2.HTTPTransport(**transport), trust_env=False) as client:
            return client.get(
                f"{server.url}/api/v1/jobs/200", headers={"X-Forwarded-User": "bob"}
            ).status_code

    assert (status(uds=str(server.data / "s")), status()) == (200, 401)
