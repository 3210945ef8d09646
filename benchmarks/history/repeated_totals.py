"""The totals of a history that repeats itself every week. Only its edges and one week are counted."""

import sys
from itertools import islice

from sqlalchemy import Connection, delete, func, insert, literal, select

from jobgauge.model.hours import DAY_S
from jobgauge.store.daily.blocks import sum_blocks
from jobgauge.store.daily.counting import count_due_days
from jobgauge.store.daily.spans import summed_spans
from jobgauge.store.daily.summing import sum_due_spans
from jobgauge.store.database import Database
from jobgauge.store.schema.derived_tables import summaries
from jobgauge.store.schema.total_tables import (
    daily_counts,
    daily_hours,
    daily_waste,
    total_days,
    waste_spans,
    waste_sums,
)

DAYS_IN_WEEK = 7
_EDGE_DAYS = 3  # no job runs for a whole day
_TOTALS = (daily_hours, daily_counts, daily_waste)


def count_repeating_days(database: Database, days: range, weekly_runs: int) -> None:
    copied = days[_EDGE_DAYS : -_EDGE_DAYS - DAYS_IN_WEEK]
    with database.write() as connection:
        for table in (*_TOTALS, total_days):
            connection.execute(delete(table))
        marks = [{"day": day, "changes": 1, "counted": int(day in copied)} for day in days]
        connection.execute(insert(total_days), marks)
    list(count_due_days(database))
    with database.write() as connection:
        connection.execute(delete(daily_hours).where(daily_hours.c.kind.like("member_%_days")))
        for day in reversed(copied):
            _copy_from_next_week(connection, day, weekly_runs)
        for day in (*days[::8], days[-1]):
            sum_blocks(connection, day)
        counted = connection.scalar(select(func.sum(daily_hours.c.begun)).filter_by(kind="member_64_days"))
        started = connection.scalar(select(func.count(summaries.c.ran_until)))
    if counted != started:
        sys.exit(f"the totals have {counted} jobs, but {started} have started")


def _copy_from_next_week(connection: Connection, day: int, weekly_runs: int) -> None:
    for table in _TOTALS:
        less = {"day": DAYS_IN_WEEK, "run_id": weekly_runs}
        columns = [column - less[column.name] if column.name in less else column for column in table.c]
        rows = select(*columns).where(table.c.day == day + DAYS_IN_WEEK)
        connection.execute(insert(table).from_select(table.c.keys(), rows))


def sum_repeating_days(database: Database, days: range) -> None:
    """The last of the days is today."""
    list(islice(sum_due_spans(database), DAYS_IN_WEEK))  # the latest days come first
    with database.write() as connection:
        week = {span.first_day % DAYS_IN_WEEK: span for span in summed_spans(connection) if span.days == 1}
        for day in days[_EDGE_DAYS : -1 - DAYS_IN_WEEK]:
            if like := week.get(day % DAYS_IN_WEEK):
                earliest = like.earliest_start - (like.first_day - day) * DAY_S
                new = insert(waste_spans).values(first_day=day, days=1, earliest_start=earliest)
                span_id = connection.scalar(new.returning(waste_spans.c.id))
                rows = select(literal(span_id), *list(waste_sums.c)[1:]).where(
                    waste_sums.c.span_id == like.id
                )
                connection.execute(insert(waste_sums).from_select(waste_sums.c.keys(), rows))
    list(sum_due_spans(database))
    with database.read() as connection:
        of_days = (waste_spans.c.days == 1) & (waste_spans.c.first_day < days[-1])
        summed = connection.scalar(select(func.sum(waste_sums.c.jobs)).join(waste_spans).where(of_days))
        ended = connection.scalar(select(func.count()).where(summaries.c.ran_until < days[-1] * DAY_S))
    if summed != ended:
        sys.exit(f"the sums have {summed} jobs, but {ended} ended before today")
