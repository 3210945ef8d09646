"""Which days' totals are out of date. Whatever changes a summary or an application marks them."""

import time

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from jobgauge.model.hours import DAY_S, Days
from jobgauge.store.daily.spans import drop_spans
from jobgauge.store.schema.derived_tables import summaries
from jobgauge.store.schema.run_tables import runs
from jobgauge.store.schema.total_tables import total_days

_MOST_DAYS_AHEAD = 366  # a damaged record may claim to run for ages
_IS_DUE = total_days.c.changes > total_days.c.counted


def note_runs(connection: Connection, which: ColumnElement[bool]) -> None:
    """Marks the days of these runs, by their summaries as they stand."""
    query = select(summaries.c.ran_from, summaries.c.ran_until).join(runs)
    times = connection.execute(query.where(which, summaries.c.ran_from.is_not(None))).all()
    if times:
        drop_spans(connection, {end // DAY_S for _, end in times})
    found = {Days.of_span(start, end) for start, end in times if start > 0}
    days: set[int] = set()
    reached, horizon = -1, int(time.time()) // DAY_S + _MOST_DAYS_AHEAD
    for first, last in sorted(found):
        days.update(range(max(first, reached + 1), min(last, horizon) + 1))
        reached = max(reached, last)
    if days:
        is_one = total_days.c.day.in_(days)
        changed = update(total_days).where(is_one).values(changes=total_days.c.changes + 1)
        if new := days - set(connection.scalars(changed.returning(total_days.c.day))):
            connection.execute(insert(total_days), [{"day": day, "changes": 1, "counted": 0} for day in new])


def delete_runs(connection: Connection, which: ColumnElement[bool]) -> int:
    note_runs(connection, which)
    return connection.execute(delete(runs).where(which)).rowcount


def due_days(connection: Connection) -> list[int]:
    """The latest first."""
    return list(connection.scalars(select(total_days.c.day).where(_IS_DUE).order_by(total_days.c.day.desc())))


def changes_of(connection: Connection, day: int) -> int:
    changes: int = connection.execute(select(total_days.c.changes).filter_by(day=day)).scalar_one()
    return changes


def mark_as_counted(connection: Connection, day: int, changes: int) -> bool:
    """False if another process has counted as much meanwhile."""
    behind = update(total_days).where(total_days.c.day == day, total_days.c.counted < changes)
    return connection.execute(behind.values(counted=changes)).rowcount > 0


def count_uncounted(connection: Connection, days: Days) -> int:
    """Days that have runs and no totals at all yet."""
    query = select(func.count()).where(total_days.c.day.between(*days), total_days.c.counted == 0)
    return connection.execute(query).scalar_one()
