"""The runs whose summaries are out of date, in the order in which to renew them."""

import time
from array import array
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, exists, func, insert, select, update

from jobgauge.model.job import Job
from jobgauge.store.database import Database
from jobgauge.store.jobs.run_rows import job_of
from jobgauge.store.schema.derived_tables import aged_runs, summaries, summary_attempts
from jobgauge.store.schema.run_tables import HAS_ENDED, IS_STALE, runs

# Values of `refresh_after` that come before every time.
AT_ONCE, WATCHED = 0, 1
_YOUNG_S = 200
_RUNS_PER_COMMIT = 2000
_ATTEMPTS = select(summary_attempts.c.count).where(summary_attempts.c.run_id == runs.c.id).scalar_subquery()


@dataclass(frozen=True)
class StaleRun:
    job: Job
    run_id: int
    changes: int
    due: int = AT_ONCE
    attempts: int = 0  # that never came back, as when the kernel killed them


Finder = Callable[[Connection, int], list[StaleRun]]


def ended_runs(connection: Connection, limit: int) -> list[StaleRun]:
    # IS NOT uses no index, so the one of stale runs gives the order.
    return _due(connection, HAS_ENDED, limit, runs.c.refresh_after, runs.c.id.desc())


def active_runs(connection: Connection, limit: int) -> list[StaleRun]:
    """By how late they are for their age. If there is no time for all, each then lags by the same share."""
    age_s = func.coalesce(runs.c.elapsed_s, 0) + _YOUNG_S
    lateness = (int(time.time()) - runs.c.refresh_after) * 1000 // age_s
    return _due(connection, runs.c.is_active, limit, runs.c.refresh_after > WATCHED, lateness.desc())


def stale_run(connection: Connection, run_id: int) -> list[StaleRun]:
    """Whether or not it is due."""
    return _select(connection, runs.c.id == run_id, 1)


def count_stale_runs(connection: Connection) -> int:
    query = select(func.count()).select_from(runs).where(IS_STALE, runs.c.refresh_after <= int(time.time()))
    return connection.execute(query).scalar_one()


def postpone(connection: Connection, run_ids: Collection[int], seconds: int) -> None:
    connection.execute(
        update(runs).where(runs.c.id.in_(run_ids)).values(refresh_after=int(time.time()) + seconds)
    )


def note_attempts(connection: Connection, run_id: int, count: int) -> None:
    """Until its summary is saved. Meanwhile no reader can hurry the run."""
    connection.execute(delete(summary_attempts).filter_by(run_id=run_id))
    if connection.scalar(select(runs.c.id).filter_by(id=run_id)):
        connection.execute(insert(summary_attempts).values(run_id=run_id, count=count))


def hurry(database: Database, run_id: int, due: int) -> None:
    """Makes it stale, and due no later than that. Most calls change nothing, and those take no lock."""
    may_hurry = runs.c.id == run_id, _ATTEMPTS.is_(None), ~IS_STALE | (runs.c.refresh_after > due)
    with database.read() as connection:
        if not connection.scalar(select(runs.c.id).where(*may_hurry)):
            return
    with database.write() as connection:
        connection.execute(update(runs).where(*may_hurry).values(stale=runs.c.stale + 1, refresh_after=due))


def note_rules(database: Database, rules: str) -> Iterator[int]:
    """Marks the summaries that were made by other rules, in short commits. Gives the number in each."""
    query = select(summaries.c.run_id).where(
        (summaries.c.rules < rules) | (summaries.c.rules > rules),  # in this form it uses the index
        ~exists().where(aged_runs.c.run_id == summaries.c.run_id),
    )
    with database.read() as connection:
        outdated = array("q", connection.scalars(query.execution_options(yield_per=_RUNS_PER_COMMIT)))
    for start in range(0, len(outdated), _RUNS_PER_COMMIT):
        some = runs.c.id.in_(outdated[start : start + _RUNS_PER_COMMIT].tolist())
        with database.write() as connection:
            marked = connection.execute(update(runs).where(some, ~IS_STALE).values(stale=1)).rowcount
        yield marked


def _due(
    connection: Connection, which: ColumnElement[bool], limit: int, *order: ColumnElement[Any]
) -> list[StaleRun]:
    return _select(connection, which & (runs.c.refresh_after <= int(time.time())), limit, *order)


def _select(
    connection: Connection, which: ColumnElement[bool], limit: int, *order: ColumnElement[Any]
) -> list[StaleRun]:
    chosen = connection.scalars(select(runs.c.id).where(IS_STALE, which).order_by(*order).limit(limit)).all()
    query = select(runs.c.id, runs.c.facts, runs.c.stale, runs.c.refresh_after, func.coalesce(_ATTEMPTS, 0))
    rows = {run_id: rest for run_id, *rest in connection.execute(query.where(runs.c.id.in_(chosen)))}
    return [StaleRun(job_of(rows[run_id][0]), run_id, *rows[run_id][1:]) for run_id in chosen]
