"""Removes what is stored about one user. Every step may be repeated, so a second try completes a first."""

import re
import time
from dataclasses import dataclass

import msgspec
from sqlalchemy import ColumnElement, Connection, Table, delete, false, select, update

from jobgauge.store import schema
from jobgauge.store.access import Identity
from jobgauge.store.daily.changes import delete_runs, due_days
from jobgauge.store.daily.counting import count_due_days
from jobgauge.store.database import Database
from jobgauge.store.errors import StoreError
from jobgauge.store.jobs.forgotten import COMMON_SCOPES, Forgotten, mark_as_forgotten
from jobgauge.store.jobs.forgotten_jobs import add_forgotten_jobs
from jobgauge.store.jobs.run_rows import job_of
from jobgauge.store.people import audit
from jobgauge.store.people.users import is_disabled
from jobgauge.store.samples.compaction import holding_samples
from jobgauge.store.samples.forgetting import forgetting_samples
from jobgauge.store.schema import people_tables, run_tables
from jobgauge.store.schema.people_tables import audit_log, credentials, notices, told_runs
from jobgauge.store.schema.run_tables import runs
from jobgauge.store.upkeep.progress import Show
from jobgauge.store.upkeep.rows import count_rows

NOBODY = "(forgotten)"
# Besides every column that is called `user`. A row goes if one of these holds the name.
OWNERS = (
    people_tables.users.c.name,
    run_tables.run_notes.c.author,
    people_tables.shares.c.created_by,
    run_tables.run_tags.c.scope,
    run_tables.foreign_tags.c.scope,
)
_TELL_AN_ADDRESS = ("signed in", "failed to sign in")
_RUNS_PER_COMMIT = 100  # with their series, while ingest waits
_PAUSE_S = 0.02  # SQLite's waiting writers poll for the lock


@dataclass(frozen=True)
class Holdings:
    rows: dict[str, int]  # by table, without those that go with a job
    active_jobs: int
    is_disabled: bool
    was_forgotten: bool


def holdings_of(database: Database, name: str) -> Holdings:
    with database.read() as connection:
        rows = {
            table.name: count_rows(connection, table, own)
            for table, own in _rows_of(connection, name).items()
        }
        rows[audit_log.name] = len(_audit_changes(connection, name))
        return Holdings(
            {table: count for table, count in rows.items() if count},
            count_rows(connection, runs, (runs.c.user == name) & runs.c.is_active),
            is_disabled(connection, name),
            Forgotten(connection).has_user(name),
        )


def forget_user(database: Database, name: str, show: Show) -> None:
    with database.write() as connection:
        mark_as_forgotten(connection, name, int(time.time()))
    jobs = _delete_jobs(database, name, show)
    with database.read() as connection:
        due = len(due_days(connection))
    for done, _ in enumerate(count_due_days(database), 1):
        show("Counting the days again", done, due)
    with database.write() as connection:
        own_notices = select(notices.c.id).where(notices.c.user == name)
        connection.execute(delete(told_runs).where(told_runs.c.notice_id.in_(own_notices)))
        for table, own in _rows_of(connection, name).items():
            if table is not runs:  # one that was submitted meanwhile stays
                connection.execute(delete(table).where(own))
        for entry_id, change in _audit_changes(connection, name).items():
            connection.execute(update(audit_log).filter_by(id=entry_id).values(change))
    audit.record(database, audit.COMMAND_LINE, "forgot a user", f"jobs removed: {jobs}")


def forget_samples(database: Database, show: Show) -> None:
    """Of all forgotten jobs, as the server's next round of compaction would."""
    left = 0
    with holding_samples(database, show):
        for what, done, total in forgetting_samples(database):
            show(what, done, total)
            left = max(0, (total or 0) - done)
    if left:
        raise StoreError(
            "the jobs are removed, but some of their samples could not be: the server goes on trying,"
            " and `jobgauge check` tells what is wrong"
        )


def _rows_of(connection: Connection, name: str) -> dict[Table, ColumnElement[bool]]:
    columns = [*OWNERS, *(table.c.user for table in schema.metadata.sorted_tables if "user" in table.c)]
    found: dict[Table, ColumnElement[bool]] = {
        column.table: false() if column.name == "scope" and name in COMMON_SCOPES else column == name
        for column in columns
    }
    held = connection.execute(select(credentials.c.id, credentials.c.identity))
    own = [number for number, text in held if msgspec.json.decode(text, type=Identity).user == name]
    return found | {credentials: credentials.c.id.in_(own)}


def _delete_jobs(database: Database, name: str, show: Show) -> int:
    with database.read() as connection:
        done, total = 0, count_rows(connection, runs, runs.c.user == name)
    while True:
        with database.write() as connection:
            own = select(runs.c.id, runs.c.facts).filter_by(user=name).limit(_RUNS_PER_COMMIT)
            if not (some := connection.execute(own).all()):
                return done
            done += delete_runs(connection, runs.c.id.in_([run.id for run in some]))
            add_forgotten_jobs(connection, [job_of(run.facts) for run in some])
        show("Removing jobs", done, total)
        time.sleep(_PAUSE_S)


def _audit_changes(connection: Connection, name: str) -> dict[int, dict[str, str]]:
    """By the entry's id. What was done stays, but not by or to whom, nor from where they signed in."""
    as_a_word = re.compile(rf"(?<![\w.@-]){re.escape(name)}(?![\w@-]|\.\w)")
    may_name = (audit_log.c.actor == name) | audit_log.c.subject.contains(name, autoescape=True)
    changes = {}
    for entry in connection.execute(select(audit_log).where(may_name)):
        actor, subject = entry.actor, as_a_word.sub(NOBODY, entry.subject)
        if actor == name:
            actor, subject = NOBODY, "" if entry.action in _TELL_AN_ADDRESS else subject
        if (actor, subject) != (entry.actor, entry.subject):
            changes[entry.id] = {"actor": actor, "subject": subject}
    return changes
