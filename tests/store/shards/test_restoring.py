"""The way to another number of shards."""

from contextlib import closing

import pytest
from sqlalchemy import select

from jobgauge.cli.main import main
from jobgauge.store.database import Database
from jobgauge.store.schema.people_tables import audit_log
from jobgauge.store.schema.sample_tables import frames
from jobgauge.store.store import Store
from tests.support.postgresql import shared_server
from tests.support.sample_rows import all_rows
from tests.support.samples import make_batch
from tests.support.shards import shared_shards

pytestmark = pytest.mark.daemon


def test_a_backup_of_one_shard_is_restored_onto_two(tmp_path, monkeypatch):
    def run(url, *arguments):
        monkeypatch.setenv("JOBGAUGE_DATABASE", url)
        assert main(list(arguments)) == 0

    old, new = shared_server().new_database(), shared_server().empty_database()
    one, *two = shared_shards().empty_databases()
    with closing(Store(tmp_path, old)) as store:
        store.add_samples([make_batch([30, 60], f"node{number}") for number in range(8)])
        rows = all_rows(store.database, frames)
    run(old, "shard", one)
    run(old, "backup", str(tmp_path / "backup"))
    run(new, "shard", *two)
    run(new, "restore", str(tmp_path / "backup"))

    with closing(Database(tmp_path, new)) as database, database.read() as connection:
        assert all_rows(database, frames) == rows
        assert connection.scalars(select(audit_log.c.action)).all().count("set the shards") == 1
    held = [shared_server().sql("SELECT count(*) FROM frames", url)[0][0] for url in two]
    assert (sum(held), all(held)) == (16, True)
