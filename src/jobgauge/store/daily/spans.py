"""The spans of days for which the waste of the runs that ended in them is summed."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import Connection, delete, or_, select

from jobgauge.store.schema.total_tables import waste_spans

# A span begins on a multiple of its days, so some 15 of them make up any year.
SPAN_DAYS = (1, 4, 16, 64, 256)


class Span(NamedTuple):
    id: int
    first_day: int
    days: int
    earliest_start: int

    @property
    def each_day(self) -> range:
        return range(self.first_day, self.first_day + self.days)


def summed_spans(connection: Connection) -> list[Span]:
    """The longest first."""
    query = select(waste_spans).where(waste_spans.c.earliest_start.is_not(None))
    return [
        Span(*row)
        for row in connection.execute(query.order_by(waste_spans.c.days.desc(), waste_spans.c.first_day))
    ]


def days_of(spans: Iterable[Span]) -> set[int]:
    return {day for span in spans for day in span.each_day}


def fewest_covering(spans: Iterable[Span], days: Collection[int]) -> list[Span]:
    """Those that lie within the days, without overlap. `spans` has the longest first."""
    left, chosen = set(days), []
    for span in spans:
        if left.issuperset(span.each_day):
            left.difference_update(span.each_day)
            chosen.append(span)
    return chosen


def drop_spans(connection: Connection, days: Collection[int]) -> None:
    """Those that hold any of the days."""
    holding = (
        (waste_spans.c.days == size) & waste_spans.c.first_day.in_({day - day % size for day in days})
        for size in SPAN_DAYS
    )
    connection.execute(delete(waste_spans).where(or_(*holding)))
