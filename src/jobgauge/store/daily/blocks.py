"""Members' hours summed over blocks of days, so that a year is some 20 rows for each and not 365."""

from collections import defaultdict
from itertools import pairwise

from sqlalchemy import ColumnElement, Connection, Table, case, delete, func, insert, literal, or_, select

from jobgauge.model.hours import Days
from jobgauge.store.schema.total_tables import HOUR_FIGURES, daily_hours

# The kind of a block's rows, by its days. It begins on a multiple of them, which its rows have as their day.
_KINDS = {1: "member", 8: "member_8_days", 64: "member_64_days"}
_MEMBER = daily_hours.c["cluster", "user", "account"]
HOUR_SUMS = [func.sum(daily_hours.c[name]) for name in HOUR_FIGURES]


def jobs_since(table: Table, first_day: int) -> ColumnElement[int]:
    """A run counts once, however many days it lasts."""
    return func.sum(case((table.c.day == first_day, table.c.jobs), else_=table.c.begun))


def sum_blocks(connection: Connection, day: int) -> None:
    """Renews those that hold the day."""
    rows = daily_hours.c
    for smaller, size in pairwise(_KINDS):
        first = day - day % size
        connection.execute(delete(daily_hours).where(rows.kind == _KINDS[size], rows.day == first))
        counts = jobs_since(daily_hours, first), func.sum(rows.begun)
        sums = select(literal(first), literal(_KINDS[size]), *_MEMBER, *counts, *HOUR_SUMS).group_by(*_MEMBER)
        sums = sums.where(rows.kind == _KINDS[smaller], rows.day.between(first, first + size - 1))
        columns = ["day", "kind", *_MEMBER.keys(), "jobs", "begun", *HOUR_FIGURES]
        connection.execute(insert(daily_hours).from_select(columns, sums))


def covering(days: Days) -> ColumnElement[bool]:
    """The fewest rows of members that hold each of the days once."""
    firsts: defaultdict[int, list[int]] = defaultdict(list)
    day = days.first
    while day <= days.last:
        size = max(size for size in _KINDS if day % size == 0 and day + size - 1 <= days.last)
        firsts[size].append(day)
        day += size
    rows = daily_hours.c
    return or_(*((rows.kind == _KINDS[size]) & rows.day.in_(own) for size, own in firsts.items()))
