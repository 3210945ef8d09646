"""Builds a store with a year of a large centre's jobs: `python -m benchmarks history DIR [JOBS [URL]]`.

Some thousand made-up jobs are analysed for real. A week of jobs is drawn from them, with other owners, ids
and times, and SQL repeats that week with every row that belongs to its jobs. PostgreSQL needs a superuser.
"""

import json
import random
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import track
from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    MetaData,
    Select,
    Table,
    bindparam,
    cast,
    delete,
    func,
    insert,
    literal,
    select,
    update,
)

from benchmarks.history.repeated_totals import DAYS_IN_WEEK, count_repeating_days, sum_repeating_days
from jobgauge.store.database import Database
from jobgauge.store.engines.column_types import Integer, Text
from jobgauge.store.schema import metadata
from jobgauge.store.schema.run_tables import runs
from jobgauge.store.store import Store
from tests.support.centre import DAY, fill_centre

WEEKS, USERS, ACCOUNTS = 52, 600, 60
_WEEK = DAYS_IN_WEEK * DAY
_PATTERNS, _ACTIVE_SHARE = 3000, 0.003
_FIRST_ID = 1_000_000
_TIMES = ("submit_time", "start_time", "end_time", "ran_from", "ran_until")
_OWN_FACTS = ("job_id", "raw_id", "user", "account", "submit_time", "start_time", "end_time")
_OF_RUNS = [
    runs,
    *(one for one in metadata.sorted_tables if "run_id" in one.primary_key.columns and one.foreign_keys),
]
_copies = Table(
    "copies",
    MetaData(),
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("pattern", Integer),
    Column("shift_s", Integer),
    Column("user", Text),
    Column("account", Text),
    prefixes=["TEMPORARY"],
)
_T = TypeVar("_T")


def user_name(rank: int) -> str:
    """The first has a seventh of all jobs, and the last a 4,000th."""
    return f"user{rank:03}"


def account_name(rank: int) -> str:
    """The first is the first user's."""
    return f"group{(rank - 1) % ACCOUNTS + 1:02}"


def has_jobs(folder: Path, url: str = "") -> bool:
    with closing(Database(folder, url)) as database, database.read() as connection:
        return connection.scalar(select(runs.c.id).limit(1)) is not None


def build_million_jobs(folder: Path, jobs: int = 1_000_000, url: str = "") -> None:
    """Into an empty store. All are summarised and counted, and the last of them wait or run."""
    now = int(time.time())
    weekly = int(jobs * (1 - _ACTIVE_SHARE)) // WEEKS
    with closing(Store(folder, url)) as store:
        database = store.database
        fill_centre(store, jobs=_PATTERNS, days=1, now=now, with_series=False)
        with database.outside_transaction() as connection:
            with _loading(connection, database):
                _cut_own_facts(connection)
                with _planned(connection, weekly, now, is_active=False):
                    for week in _watched(range(WEEKS), "Copying weeks"):
                        _copy(connection, week * weekly, (week + 1 - WEEKS) * _WEEK, now)
                with _planned(connection, jobs - WEEKS * weekly, now, is_active=True):
                    _copy(connection, WEEKS * weekly, 0, now)
            connection.execute(delete(runs).where(runs.c.id < _FIRST_ID))
            if url:
                connection.execute(select(func.setval("runs_id_seq", _FIRST_ID + jobs)))
                connection.exec_driver_sql("VACUUM ANALYZE")
        days = range(now // DAY - WEEKS * DAYS_IN_WEEK - 1, now // DAY + 1)
        with Console(stderr=True).status("Summing days"):
            count_repeating_days(database, days, weekly)
            sum_repeating_days(database, days)
        if url:
            with database.outside_transaction() as connection:
                connection.exec_driver_sql("VACUUM ANALYZE")


def _watched(work: Iterable[_T], title: str) -> Iterator[_T]:
    return iter(track(work, title, console=Console(stderr=True), transient=True))


@contextmanager
def _loading(connection: Connection, database: Database) -> Iterator[None]:
    """Without indexes and checks of keys, and on SQLite without a journal until it is opened again."""
    if database.is_postgresql:
        before = ["SET session_replication_role = replica", "SET maintenance_work_mem = '500MB'"]
        after = "RESET session_replication_role"
    else:
        before = [
            f"PRAGMA {one}"
            for one in (
                "journal_mode=OFF",
                "synchronous=OFF",
                "foreign_keys=OFF",
                "cache_size=-500000",
                "threads=2",
            )
        ]
        after = "PRAGMA foreign_keys=ON"
    for statement in before:
        connection.exec_driver_sql(statement)
    indexes = [index for table in _OF_RUNS for index in table.indexes]
    if not database.is_postgresql:  # between two indexes that seem as good, SQLite goes by their order
        made = connection.exec_driver_sql("SELECT name FROM sqlite_master ORDER BY rowid").scalars().all()
        indexes.sort(key=lambda index: made.index(index.name))
    for index in indexes:
        index.drop(connection)
    yield
    for index in _watched(indexes, "Indexing"):
        index.create(connection)
    connection.exec_driver_sql(after)


def _cut_own_facts(connection: Connection) -> None:
    """Leaves of each pattern's JSON the end that its copies share, as joining texts is the quickest edit."""
    ends = []
    for run_id, text in connection.execute(select(runs.c.id, runs.c.facts)).all():
        facts = {
            name: fact for name, fact in json.loads(text).items() if name not in (*_OWN_FACTS, "observed_at")
        }
        facts["steps"] = [
            {name: fact for name, fact in step.items() if name not in _TIMES} for step in facts["steps"]
        ]
        ends.append({"run": run_id, "facts": json.dumps(facts, separators=(",", ":"))[1:]})
    connection.execute(update(runs).where(runs.c.id == bindparam("run")), ends)


@contextmanager
def _planned(connection: Connection, count: int, now: int, is_active: bool) -> Iterator[None]:
    """The copies that wait or run, or those that ended in the last week."""
    rng = random.Random(1)
    query = select(runs.c.id, runs.c.end_time).where(runs.c.id < _FIRST_ID, runs.c.is_active == is_active)
    patterns = rng.choices(connection.execute(query.order_by(runs.c.id)).all(), k=count)
    weights = list(accumulate(1 / rank for rank in range(1, USERS + 1)))
    ranks = rng.choices(range(1, USERS + 1), cum_weights=weights, k=count)
    copies = [
        {
            "id": _FIRST_ID + place,
            "pattern": pattern.id,
            "shift_s": 0 if is_active else now - _WEEK + _WEEK * place // count - pattern.end_time,
            "user": user_name(rank),
            "account": account_name(rank),
        }
        for place, (pattern, rank) in enumerate(zip(patterns, ranks, strict=True))
    ]
    _copies.create(connection)
    connection.execute(insert(_copies), copies)
    yield
    _copies.drop(connection)


def _copy(connection: Connection, more_ids: int, later_s: int, now: int) -> None:
    for table in _OF_RUNS:
        connection.execute(insert(table).from_select(table.c.keys(), _copied(table, more_ids, later_s, now)))


def _copied(table: Table, more_ids: int, later_s: int, now: int) -> Select[*tuple[Any, ...]]:
    copy, own_id = _copies.c, table.c.id if table is runs else table.c.run_id
    number = copy.id + more_ids
    changed: dict[str, Any] = dict.fromkeys((own_id.name, "base_id", "raw_id"), number)
    changed |= {"job_id": cast(number, Text), "user": copy.user, "account": copy.account}
    changed |= {name: table.c[name] + copy.shift_s + later_s for name in _TIMES if name in table.c}
    if table is runs:
        own = {name: changed[name] for name in _OWN_FACTS} | {
            "observed_at": func.coalesce(changed["end_time"], now)
        }
        changed["facts"] = _json_start(own) + runs.c.facts
    columns = [changed.get(column.name, column) for column in table.c]
    patterns = _copies.join(table, own_id == copy.pattern)
    return select(*columns).select_from(patterns).where(own_id < _FIRST_ID).order_by(copy.id)


def _json_start(facts: dict[str, ColumnElement[Any]]) -> ColumnElement[str]:
    text: ColumnElement[str] = literal("{", Text)
    for name, fact in facts.items():
        quote = '"' if isinstance(fact.type, Text) else ""
        text = text + f'"{name}":{quote}' + func.coalesce(cast(fact, Text), "null") + f"{quote},"
    return text


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 4:
        sys.exit("usage: python -m benchmarks history DIR [JOBS [URL]]")
    build_million_jobs(Path(sys.argv[1]), int((*sys.argv, "1000000")[2]), *sys.argv[3:])
