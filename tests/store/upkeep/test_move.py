"""`jobgauge move`."""

import signal
import subprocess
import sys

import pytest
from sqlalchemy import delete

from jobgauge.store.database import FILE_NAME, StoreError
from jobgauge.store.schema.run_tables import runs
from jobgauge.store.upkeep.move import move_to_postgresql
from tests.support.full_store import change, on, rows_in
from tests.support.jobs import make_job
from tests.support.postgresql import PASSWORD, shared_server
from tests.support.waiting import wait_for

pytestmark = [pytest.mark.sqlite_only, pytest.mark.daemon]

KILLED_MOVE = """
import os, pathlib, sys
from jobgauge.store.upkeep.move import move_to_postgresql
folder, url, step = sys.argv[1:]
move_to_postgresql(pathlib.Path(folder), url, lambda what, *_: what == step and os.kill(os.getpid(), 9))
"""


def test_a_move_copies_every_row_and_never_reuses_an_id(jobgauge, full):
    with full.open() as store:
        (last_id,) = store.runs.record([make_job(job_id="7")])
        with store.database.write() as connection:
            connection.execute(delete(runs).filter_by(id=last_id))
    before, moved = rows_in(*full), full._replace(url=shared_server().empty_database())
    ran = jobgauge(full, "move", moved.url)
    assert f"Copied and verified {sum(map(len, before.values())):,} rows" in ran.output
    assert ran.output.endswith(f'database = "{moved.url.replace(PASSWORD, "PASSWORD")}"\n')
    assert rows_in(*moved) == rows_in(*full) == before
    assert jobgauge(full, "move", moved.url) == ran
    with moved.open() as store:
        assert store.runs.record([make_job(job_id="8")]) == {last_id + 1}
    assert "is not empty" in jobgauge(full, "move", moved.url).output


@on("shards")
def test_a_killed_move_keeps_servers_out_and_can_be_repeated(jobgauge, original, original_rows, empty):
    killed = subprocess.run([sys.executable, "-c", KILLED_MOVE, original.folder, empty.url, "Copying runs"])
    assert killed.returncode == -signal.SIGKILL
    with pytest.raises(StoreError, match="has not finished: repeat that command"):
        empty.open()
    sessions = f"SELECT 1 FROM pg_stat_activity WHERE datname = '{empty.url.rpartition('/')[2]}'"
    wait_for("its connections to end", lambda: not shared_server().sql(sessions))
    assert jobgauge(original, "move", empty.url).status == 0
    assert rows_in(*empty) == original_rows


@on("postgresql")
def test_a_copy_that_differs_is_found_out(original, empty):
    def meddle(what, *_):
        if what == "Copying summaries":
            shared_server().sql("UPDATE runs SET cpus = cpus + 1", empty.url)

    with pytest.raises(StoreError, match="the copy of the table runs differs from its source: content"):
        move_to_postgresql(original.folder, empty.url, meddle)
    with pytest.raises(StoreError, match="has not finished"):
        empty.open()


def test_a_move_refuses_a_folder_in_use_or_of_a_newer_format_and_a_foreign_database(jobgauge, full):
    url = shared_server().empty_database()
    with full.open():
        assert "stop it first" in jobgauge(full, "move", url).output
    shared_server().sql("CREATE TABLE payroll ()", url)
    assert "another program's tables" in jobgauge(full, "move", url).output
    change(full.folder / FILE_NAME, "UPDATE alembic_version SET version_num = '99'")
    assert "newer jobgauge" in jobgauge(full, "move", url).output
    assert shared_server().sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'", url) == [
        ("payroll",)
    ]
