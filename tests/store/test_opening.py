"""Formats, the migration, and the transactions and locks that both databases give."""

import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, text

from jobgauge.store import migrating, migrations
from jobgauge.store.database import Database, StoreError
from jobgauge.store.jobs.marks import read_mark, write_mark
from jobgauge.store.schema import metadata
from tests.support.postgresql import shared_server

pytestmark = pytest.mark.both_databases
_OPEN = """
import os, sys
from pathlib import Path
from sqlalchemy import Engine, event
from jobgauge.store.database import Database

@event.listens_for(Engine, "after_cursor_execute")
def die_midway(connection, cursor, statement, *_):
    if sys.argv[3] in statement:
        os.kill(os.getpid(), 9)

print(flush=True)
sys.stdin.read()
Database(Path(sys.argv[1]), sys.argv[2]).close()
print("alembic" in sys.modules)
"""


@pytest.fixture
def empty(backend, tmp_path):
    return tmp_path, shared_server().empty_database() if backend == "postgresql" else ""


def open_at_once(folder, url, *deaths):
    """A process for each statement after which it is to die. Gives each one's exit status and output."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    started = [
        subprocess.Popen([sys.executable, "-c", _OPEN, folder, url, death], **pipes) for death in deaths
    ]
    for process in started:
        process.stdout.readline()
    for process in started:
        process.stdin.close()
    return [(process.wait(120), process.stdout.read().strip()) for process in started]


def differences(database):
    with database.read() as connection:
        return compare_metadata(MigrationContext.configure(connection), metadata)


def test_the_known_formats_are_the_migrations():
    revisions = ScriptDirectory(migrations.__path__[0]).walk_revisions()
    assert tuple(one.revision for one in revisions)[::-1] == migrating.FORMATS


def test_after_a_kill_in_the_migration_two_processes_start_at_once_and_one_makes_the_schema(empty):
    assert open_at_once(*empty, "CREATE TABLE summaries") == [(-signal.SIGKILL, "")]
    assert sorted(open_at_once(*empty, "never", "never")) == [(0, "False"), (0, "True")]
    with closing(Database(*empty)) as database:
        assert differences(database) == []


def test_a_current_database_opens_while_another_process_writes(store):
    with store.database.write(), closing(Database(store.database.folder, store.database.url)) as second:
        assert second.size_bytes() > 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("UPDATE alembic_version SET version_num = '99'", "newer jobgauge, in format 99"),
        ("UPDATE alembic_version SET version_num = '0001'", "unknown format '0001'"),
        ("DROP TABLE alembic_version", "another program's tables"),
    ],
)
def test_an_unknown_format_is_refused_and_left_alone(store, change, cause):
    def state():
        with store.database.read() as connection:
            tables = inspect(connection).get_table_names()
            return {name: connection.execute(text(f"SELECT * FROM {name}")).all() for name in tables}

    with store.database.write() as connection:
        connection.execute(text(change))
    before = state()
    with pytest.raises(StoreError, match=cause):
        Database(store.database.folder, store.database.url)
    assert state() == before


def test_writers_take_turns_and_a_reader_keeps_its_snapshot(store):
    together = threading.Barrier(4)

    def count_up(_):
        together.wait()
        for _ in range(10):
            with store.database.write() as connection:
                write_mark(connection, "count", read_mark(connection, "count") + 1)

    store.write_mark("count", 0)
    with store.database.read() as reader, ThreadPoolExecutor(4) as pool:
        assert read_mark(reader, "count") == 0
        list(pool.map(count_up, range(4)))
        assert (read_mark(reader, "count"), store.read_mark("count")) == (0, 40)


def test_a_lock_has_one_holder_until_it_lets_go(store):
    lock = store.database.exclusively
    with lock("a") as first, lock("a") as second, lock("b") as other:
        assert (first(), second(), other()) == (True, False, True)
    with lock("a") as later:
        assert later()
