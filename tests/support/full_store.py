"""A store with rows in every table, in which two users shared a node."""

import sqlite3
import time
from contextlib import closing

import pytest
from sqlalchemy import Boolean, Double, Text, func, insert, select

from jobgauge.analysis.limits import Limits
from jobgauge.clustercockpit.line_protocol import LineReader
from jobgauge.model.batch import Batch
from jobgauge.model.catalogue import BUSY_PROGRAM
from jobgauge.model.frames import Sample, SeriesKey
from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.server.site import Site
from jobgauge.store.access import Identity
from jobgauge.store.daily.counting import count_due_days
from jobgauge.store.daily.summing import sum_due_spans
from jobgauge.store.database import Database
from jobgauge.store.derived import fetched, prepared
from jobgauge.store.jobs import labels
from jobgauge.store.jobs.node_states import put_machine_state
from jobgauge.store.jobs.notes import add_note
from jobgauge.store.people import audit, notices
from jobgauge.store.people.shares import add_share
from jobgauge.store.people.users import User
from jobgauge.store.samples.compaction import compact
from jobgauge.store.schema import metadata
from tests.support.jobs import make_job
from tests.support.series import make_series

BEGIN = int(time.time()) // 3600 * 3600 - 6 * 3600
STAYS, LEAVES = "alice", "bartholomew"
# Texts that only the one who leaves gave rise to.
NAME, SCRIPT, PROGRAM, METRIC = "distil-ethanol", "hunter2hunter2", "secret-solver", "app.secret_yield"
TWO_HOURS = {"start_time": BEGIN, "elapsed_s": 7000}
JOBS = (make_job(**TWO_HOURS), make_job(job_id="200", user=LEAVES, name=NAME, **TWO_HOURS))


def shared_batch(seconds, node="node1", cluster="testbed", program=PROGRAM):
    """What the node of both jobs sends, at these seconds after their start."""
    packed = [
        Sample(
            (BEGIN + second) * 1000,
            {
                SeriesKey("cpu_load"): 2,
                SeriesKey("cpu_user", "hwthread", "0", job=100): second % 7,
                SeriesKey("mem_used", job=100): second,
                SeriesKey(BUSY_PROGRAM, "node", "python", job=100): 1,
                SeriesKey("cpu_user", "hwthread", "1", job=200): second % 11,
                SeriesKey("mem_used", job=200): 2 * second,
                SeriesKey(BUSY_PROGRAM, "node", program, job=200): 1,
                SeriesKey(METRIC, job=200): 0.5,
            },
        ).pack()
        for second in seconds
    ]
    return Batch(node, tuple(frame for _, frame in packed), cluster, (packed[0][0],))


def fill(store):
    """The jobs' first hour is in chunks, and their second is raw."""
    database = store.database
    store.runs.record([make_job(job_id="200", user=LEAVES, name=NAME, state="RUNNING", start_time=BEGIN)])
    ids = [store.runs.record([job]).pop() for job in JOBS]
    assert store.add_samples([shared_batch(range(0, 7000, 200))]) == [None]
    lines = "".join(
        f"cpu_load,hostname=c1,cluster=testbed,type=node value=3 {BEGIN + at}\n" for at in (0, 4000)
    )
    assert store.collected.add([LineReader({}).read(lines.encode(), "", {}).nodes])[0].samples == 2
    compact(database, (BEGIN + 3600) * 1000)
    for user in (STAYS, LEAVES):
        store.users.set(User(user))
        store.credentials.create_token(Identity("user", user))
        audit.record(database, user, "signed in", "by password, from 192.0.2.1")
        audit.record(database, "root", "set a user", f"{user}: user")
    with database.write() as connection:
        labels.put_metadata(connection, ids[1], {"jobScript": SCRIPT})
        put_machine_state(connection, "testbed", "node1", b"{}")
        for user in (STAYS, LEAVES):
            notice = {"kind": "job", "user": user, "state": "sent", "time": 0, "refusals": 0}
            notices.put_notice(connection, "mail", f"to {user}", [(ids[0], user)], **notice)
            notices.set_opted_out(connection, user, True)
            for run_id in ids:
                labels.add_tags(connection, run_id, [("seen", "yes", user)])
                add_note(connection, run_id, user, "Ünïcode\tand\\ a\nline")
                add_share(connection, run_id, user, 3600)
    summarise_stale_runs(Site(store, Limits()))
    list(count_due_days(database))
    list(sum_due_spans(database))
    assert store.add_samples([shared_batch([8000], "node2", program="other")]) == [None]  # leaves a note
    with database.write() as connection:
        prepared.write_parts(connection, ids[0], {"part": prepared.packed_part(b"{}")})
        fetched.put_fetched(connection, ids[0], fetched.pack(make_series(JOBS[0])), None)
        for table in metadata.sorted_tables:
            if not connection.scalar(select(func.count()).select_from(table)):
                connection.execute(insert(table), {one.name: _some_value(connection, one) for one in table.c})


def _some_value(connection, column):
    for key in column.foreign_keys:
        return connection.scalar(select(func.max(key.column)))
    if column.name in ("user", "due"):
        return {"user": LEAVES, "due": 0}[column.name]
    kind = getattr(column.type, "impl", column.type)
    return next(
        (value for of, value in ((Text, "{}"), (Boolean, True), (Double, 0.1)) if isinstance(kind, of)), 2**40
    )


def rows_in(folder, url=""):
    """By table."""
    with closing(Database(folder, url)) as database, database.read() as connection:
        return {
            table.name: sorted(map(tuple, connection.execute(select(table))), key=repr)
            for table in metadata.sorted_tables
        }


def on(*kinds):
    """Runs a test of tests/store/upkeep on these of sqlite, postgresql and shards."""
    marked = [pytest.param(kind, marks=[] if kind == "sqlite" else [pytest.mark.daemon]) for kind in kinds]
    return pytest.mark.parametrize("kind", marked)


def change(file, *statements):
    """Behind jobgauge's back, and without a check of foreign keys."""
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        for statement in statements:
            connection.execute(statement)
