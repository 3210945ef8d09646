"""What only a database on a server can suffer."""

import os
import signal
import sys
from contextlib import ExitStack, closing

import pytest
from fastapi.testclient import TestClient

from jobgauge.analysis.limits import Limits
from jobgauge.cli.main import main
from jobgauge.server.app import create_app
from jobgauge.server.site import Site
from jobgauge.store.access import Identity
from jobgauge.store.database import Database, StoreError
from jobgauge.store.engines import postgresql
from jobgauge.store.shards.each_server import on_each_server
from jobgauge.store.store import Store
from tests.support.jobs import make_job
from tests.support.postgresql import PASSWORD, Postgresql

pytestmark = pytest.mark.daemon


@pytest.fixture(scope="module")
def server():
    with Postgresql(synchronous_commit="off", wal_writer_delay="10s") as started:
        yield started


@pytest.fixture
def store(server, tmp_path):
    with closing(Store(tmp_path, server.new_database() + "?connect_timeout=2")) as opened:
        yield opened


def test_a_commit_outlasts_a_crash_which_gives_503_and_takes_the_locks(server, store):
    headers = {"Authorization": f"Bearer {store.credentials.create_token(Identity('admin'))}"}
    with TestClient(create_app(Site(store, Limits()))) as client, store.database.exclusively("a") as is_held:
        store.runs.record([make_job()])
        server.crash()
        refused = client.get("/api/v1/jobs", headers=headers)
        server.start()
        assert (refused.status_code, "Retry-After" in refused.headers) == (503, True)
        assert [job["job_id"] for job in client.get("/api/v1/jobs", headers=headers).json()["jobs"]] == [
            "100"
        ]
        with store.database.exclusively("a") as is_held_anew:
            assert (is_held(), is_held_anew()) == (False, True)


def test_a_restart_between_two_requests_goes_unnoticed(server, store):
    store.write_mark("a", 1)
    server.restart()
    assert store.read_mark("a") == 1


def test_a_crash_under_the_upkeep_of_partitions_is_one_error_and_no_traceback(server, store, caplog):
    def crash_and_ask(connection):
        server.crash()
        connection.execute("SELECT 1")

    with pytest.raises(StoreError, match="cannot use postgresql://"):
        on_each_server(store.database, crash_and_ask)
    server.start()
    assert not caplog.text
    assert store.read_mark("a") is None


def test_a_slow_query_is_awaited_and_a_frozen_server_is_not(server, store, monkeypatch):
    monkeypatch.setattr(postgresql, "_SILENCE_S", 0.05)

    def ask():
        with store.database.read() as connection, ExitStack() as thawing:
            connection.exec_driver_sql("SELECT pg_sleep(0.3)")
            for pid in server.pids():
                os.kill(pid, signal.SIGSTOP)
                thawing.callback(os.kill, pid, signal.SIGCONT)
            connection.exec_driver_sql("SELECT 1")

    with pytest.raises(StoreError, match="has stopped answering"):
        ask()
    assert store.read_mark("a") is None


def test_the_connections_are_bounded_and_samples_do_not_wait_for_other_writers(server, tmp_path, monkeypatch):
    for name, value in {
        "_KEPT_CONNECTIONS": 1,
        "_MOST_CONNECTIONS": 2,
        "_WAIT_FOR_CONNECTION_S": 0.01,
    }.items():
        monkeypatch.setattr(postgresql, name, value)
    with (
        closing(Database(tmp_path, server.new_database())) as database,
        database.write(),
        database.write_samples(),
        pytest.raises(StoreError, match="all connections to it are busy"),
    ):
        database.size_bytes()


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://jobgauge:hunter2@127.0.0.1:{port}/postgres", "password authentication failed"),
        (
            "postgresql://jobgauge@127.0.0.1:{port}/postgres?password=hunter2",
            "password authentication failed",
        ),
        (f"postgresql://jobgauge:{PASSWORD}@127.0.0.1:{{port}}/none", '"none" does not exist'),
        ("postgresql://jobgauge:a@hunter2@127.0.0.1:{port}/postgres", "must look like"),
        ("postgresql://jobgauge:hunter2/a@127.0.0.1:{port}/postgres", "must look like"),
        ("postgresql://jobgauge:hunter2%zz@127.0.0.1:{port}/postgres", "must look like"),
        ("mysql://jobgauge:hunter2@127.0.0.1:{port}/postgres", "must be a URL"),
    ],
)
def test_a_wrong_url_gets_one_line_without_its_password(server, monkeypatch, capsys, url, cause):
    monkeypatch.setenv("JOBGAUGE_DATABASE", url.format(port=server.port))
    assert main(["token", "list"]) > 0
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert "hunter2" not in line
    assert PASSWORD not in line


def test_a_missing_driver_names_the_extra(server, monkeypatch, capsys):
    monkeypatch.setenv("JOBGAUGE_DATABASE", server.url())
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert main(["token", "list"]) == 2
    assert "pip install 'jobgauge[postgresql]'" in capsys.readouterr().err


def test_a_database_that_cannot_hold_every_character_is_refused(server, tmp_path):
    server.sql("CREATE DATABASE latin TEMPLATE template0 ENCODING LATIN1 LOCALE_PROVIDER libc LOCALE 'C'")
    with pytest.raises(StoreError, match="encoding LATIN1"):
        Database(tmp_path, server.url("latin"))


def test_the_commands_use_the_setting_in_place_of_the_data_folder(server, tmp_path, monkeypatch, capsys):
    def run(*words, data=tmp_path / "none"):
        assert not main([*map(str, words), "--data", str(data)])
        return capsys.readouterr()

    saved = tmp_path / "sacct.txt"
    saved.write_text(
        "JobID|User|State|Start|End|AllocCPUS\n7|alice|COMPLETED|2024-01-01T00:00:00|2024-01-01T01:00:00|4\n"
    )
    run("token", "list", data=tmp_path / "old")
    monkeypatch.setenv("JOBGAUGE_DATABASE", url := server.new_database())
    assert f"into postgresql://127.0.0.1:{server.port}/" in run("import", saved).out
    assert server.sql("SELECT job_id FROM runs", url) == [("7",)]
    assert all("alice" in run(command, "--csv").out for command in ("jobs", "top"))
    assert "of 1 job" in run("export", tmp_path / "archive").out
    assert not (tmp_path / "none").exists()
    assert "the setting `database` wins" in run("token", "list", data=tmp_path / "old").err
