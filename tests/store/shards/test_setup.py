import socket
import time
from contextlib import closing

import pytest
from sqlalchemy import delete, func, tuple_

from jobgauge.cli.main import main
from jobgauge.store.database import Database, StoreError
from jobgauge.store.errors import ShardError
from jobgauge.store.samples import partitions
from jobgauge.store.samples.bulk import insert_new
from jobgauge.store.schema.sample_tables import SAMPLE_TABLES, chunks, frames
from jobgauge.store.shards.catalogue import shards_in
from jobgauge.store.shards.setup import set_up_shards
from tests.support.postgresql import PASSWORD, USER, shared_server
from tests.support.sample_rows import DAY_MS, WRONG_CLOCKS_MS, all_rows, put_rows, rows_of, times_in
from tests.support.shards import shared_shards

pytestmark = pytest.mark.daemon

NOW_MS = int(time.time() * 1000)
OLD_MS = NOW_MS - 5 * DAY_MS
TIMES_MS = sorted([*WRONG_CLOCKS_MS, OLD_MS, NOW_MS])
NODES = range(1, 13)


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path, shared_server().new_database())) as opened:
        yield opened


@pytest.fixture(scope="module")
def sharded(tmp_path_factory):
    """A store and its shards' URLs."""
    urls = shared_shards().empty_databases()
    with closing(Database(tmp_path_factory.mktemp("data"), shared_server().new_database())) as opened:
        set_up_shards(opened, urls)
        yield opened, urls


@pytest.fixture
def shard(monkeypatch, capsys):
    def run(url, *arguments):
        monkeypatch.setenv("JOBGAUGE_DATABASE", url)
        status = main(["shard", *arguments])
        said = "".join(capsys.readouterr())
        assert PASSWORD not in said
        return status, said

    return run


def sql(url, statement):
    return shared_server().sql(statement, url)


def test_samples_move_whole_after_an_interruption_and_while_others_write(database):
    urls = shared_shards().empty_databases()
    for table in SAMPLE_TABLES:
        put_rows(database, table, NODES, WRONG_CLOCKS_MS)
    partitions.prepare_past(database, chunks, TIMES_MS, time.time())
    put_rows(database, chunks, NODES, TIMES_MS)

    def interrupted(names, what, _total):
        yield from names
        if what == "Catching up":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        set_up_shards(database, urls[::-1], progress=interrupted)
    assert shards_in(database) == []
    rewritten = rows_of(chunks, NODES[:1], [OLD_MS], size=17)

    def with_writes_meanwhile(names, what, _total):
        yield from names
        if what == "Copying":
            put_rows(database, frames, NODES, [NOW_MS])
            with database.write_samples() as connection:
                connection.execute(delete(chunks).where(chunks.c.node_id == 1, chunks.c.time_ms == OLD_MS))
                insert_new(connection, chunks, rewritten)

    set_up_shards(database, urls, progress=with_writes_meanwhile)
    expected = rows_of(chunks, NODES, TIMES_MS)
    expected[TIMES_MS.index(OLD_MS)] = rewritten[0]
    assert all_rows(database, chunks) == expected
    assert all_rows(database, frames) == rows_of(frames, NODES, sorted([*WRONG_CLOCKS_MS, NOW_MS]))
    with closing(Database(database.folder, database.url)) as reopened:
        groups = partitions.by_shard(reopened, NODES)
    for table in SAMPLE_TABLES:
        held = [sql(url, f"SELECT DISTINCT node_id FROM {table.name} ORDER BY 1") for url in urls]
        assert [[node for (node,) in rows] for rows in held] == groups


def test_each_shard_keeps_a_row_once_and_retention_reaches_those_that_are_up(sharded):
    database, urls = sharded
    partitions.prepare_past(database, chunks, TIMES_MS, time.time())
    for size in (16, 99):
        put_rows(database, chunks, NODES, TIMES_MS, size)
    assert all_rows(database, chunks) == rows_of(chunks, NODES, TIMES_MS)
    count = "SELECT count(*) FROM pg_partition_tree('chunks')"
    [(before,)] = sql(urls[1], count)
    with shared_shards().down(1):
        partitions.drop_before(database, chunks, NOW_MS - DAY_MS)
    assert sql(urls[1], count) == [(before - 1,)]
    assert [sql(url, "SELECT min(time_ms) FROM chunks") for url in urls] == [[(0,)], [(NOW_MS,)], [(NOW_MS,)]]


def test_a_delete_takes_only_its_rows_though_partitions_number_theirs_alike(sharded):
    database, _ = sharded
    put_rows(database, frames, [1], [0, NOW_MS])
    is_not_sent_whole = frames.c.time_ms < func.random() + 1
    with pytest.raises(StoreError, match="ctid"), database.write_samples() as connection:
        connection.execute(delete(frames).where(frames.c.node_id == 1, is_not_sent_whole))
    with database.write_samples() as connection:
        is_read = tuple_(frames.c.time_ms, frames.c.layout_id, frames.c.is_bound).in_([(0, "a" * 32, True)])
        connection.execute(delete(frames).where(frames.c.node_id == 1, is_read))
    assert times_in(database, frames) == [NOW_MS]


def test_a_shard_commits_to_disk_whatever_its_own_setting(sharded):
    database, urls = sharded
    sql(urls[0], f"ALTER DATABASE {urls[0].rpartition('/')[2]} SET synchronous_commit = off")
    settings = """
        CREATE FOREIGN TABLE its (name text, setting text)
        SERVER jobgauge_shard_1 OPTIONS (schema_name 'pg_catalog', table_name 'pg_settings')
    """
    sql(database.url, settings)
    assert sql(database.url, "SELECT setting FROM its WHERE name = 'synchronous_commit'") == [("on",)]


def test_a_shard_that_never_answers_costs_one_timeout(sharded, tmp_path):
    coordinator = sharded[0]
    port = "ALTER SERVER jobgauge_shard_2 OPTIONS (SET port '{}', SET connect_timeout '2')"
    first, second, _ = partitions.by_shard(coordinator, NODES)
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        closing(Database(tmp_path, coordinator.url)) as database,
    ):
        sql(database.url, port.format(silent.getsockname()[1]))
        try:
            for cause in ("", "it did not answer a moment ago"):
                with pytest.raises(ShardError, match=f"cannot use shard 2: {cause}"):
                    put_rows(database, chunks, second, [NOW_MS])
            put_rows(database, chunks, first, [NOW_MS])
        finally:
            sql(database.url, port.format(shared_shards().servers[1].port))


def test_wrong_shards_are_refused_before_anything_changes(database, sharded, shard):
    server = shared_shards().servers[0]
    empty, taken = server.empty_database(), server.empty_database()
    sql(taken, "CREATE TABLE notes ()")
    server.sql("CREATE ROLE guest LOGIN PASSWORD 'guest'")
    refusals = {
        "is the store's own database": database.url,
        "that of an earlier URL": empty.replace("127.0.0.1", "localhost"),
        "a shard of another installation": sharded[1][1],
        "holds other tables": taken,
        "fsync off": shared_server().url(),
        "does not let guest create tables": taken.replace(f"{USER}:{PASSWORD}", "guest:guest"),
        "must look like postgresql://": f"mysql://{USER}:{PASSWORD}@127.0.0.1/x",
        "password authentication failed": taken.replace(PASSWORD, f"{PASSWORD}2"),
    }
    for cause, url in refusals.items():
        status, said = shard(database.url, empty, url)
        assert (status, said.count("\n"), "shard 2" in said, cause in said) == (2, 1, True, True), said
    assert sql(empty, "SELECT 1 FROM pg_tables WHERE schemaname = 'public'") == []
    assert sql(database.url, "SELECT 1 FROM pg_foreign_data_wrapper") == []
    assert "There are no shards" in shard(database.url)[1]
    assert shard("", empty)[0] == 2


def test_the_command_can_be_repeated_but_not_with_other_shards(sharded, shard):
    database, urls = sharded
    put_rows(database, chunks, NODES, [NOW_MS])
    before = all_rows(database, chunks)
    assert "the number of shards is 3" in shard(database.url, *urls[:2])[1]
    assert "is shard 3" in shard(database.url, *urls[::-1])[1]
    status, said = shard(database.url, *urls, "--replace", "1")
    assert (status, said.count("  up, ")) == (0, 3)
    assert all_rows(database, chunks) == before


def test_a_lost_shard_is_named_and_replaced_only_when_asked(sharded, shard):
    database, urls = sharded
    server = shared_shards().servers[2]
    server.drop(urls[2])
    status, said = shard(database.url)
    assert (status, ["  down: " in line for line in said.splitlines()]) == (1, [False, False, True])
    urls[2] = server.empty_database()
    assert "add --replace 3" in shard(database.url, *urls)[1]
    assert shard(database.url, *urls, "--replace", "3")[0] == 0
    put_rows(database, chunks, NODES, [NOW_MS])
    assert sql(urls[2], "SELECT count(*) FROM chunks") == [(len(partitions.by_shard(database, NODES)[2]),)]


def test_an_ordinary_role_shards_with_a_password_from_a_file_that_no_log_gets(shard, tmp_path, monkeypatch):
    coordinator, server, secret = shared_server(), shared_shards().servers[0], "it's $$ %s\"secret"
    coordinator.sql("CREATE ROLE plain LOGIN PASSWORD 'plain'")
    coordinator.sql("CREATE DATABASE plain OWNER plain")
    coordinator.sql("ALTER ROLE plain SET log_statement = 'all'")
    server.sql(f"CREATE ROLE keeper LOGIN PASSWORD $x${secret}$x$")
    server.sql("CREATE DATABASE kept OWNER keeper")
    (tmp_path / "pgpass").write_text(f"*:*:*:keeper:{secret}\n")
    (tmp_path / "pgpass").chmod(0o600)
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))
    url = f"postgresql://plain:plain@127.0.0.1:{coordinator.port}/plain"
    its_shard = f"postgresql://keeper@127.0.0.1:{server.port}/kept"
    status, said = shard(url, its_shard)
    assert status == 2
    sql(coordinator.url("plain"), said.partition("first:")[2])
    assert shard(url, its_shard)[0] == 0
    monkeypatch.delenv("PGPASSFILE")
    with closing(Database(tmp_path, url)) as database:
        put_rows(database, frames, [1], [0, NOW_MS])
        partitions.drop_before(database, frames, DAY_MS)
        assert times_in(database, frames) == [NOW_MS]
    log = coordinator.log.read_text()
    assert "CREATE USER MAPPING" in log
    assert '"secret' not in log
