"""Sums the waste of past spans of days: a day from its runs, and the others from shorter spans."""

import time
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from sqlalchemy import Connection, delete, func, select, update

from jobgauge.model.hours import DAY_S
from jobgauge.model.waste import Tally
from jobgauge.store.daily.spans import SPAN_DAYS, Span, days_of, fewest_covering, summed_spans
from jobgauge.store.database import Database
from jobgauge.store.engines.dialects import insert_many, upsert
from jobgauge.store.queries.tallies import columns_of, tallies_of_runs, tallies_of_sums
from jobgauge.store.schema.derived_tables import summaries
from jobgauge.store.schema.run_tables import runs
from jobgauge.store.schema.total_tables import waste_spans, waste_sums

_KEYS = ("cluster", "user", "account", "partition")
_END = summaries.c.ran_until


def sum_due_spans(database: Database) -> Iterator[int]:
    """Gives each span's first day once it is summed. The write lock is held only to store the result."""
    with database.read() as connection:
        due = _due(connection)
    for first_day, days in due:
        with database.write() as connection:
            span_id = _claim(connection, first_day=first_day, days=days)
        with database.read() as connection:
            summed = _of_day(connection, first_day) if days == 1 else _of_days(connection, first_day, days)
        if span_id and summed:
            _store(database, span_id, *summed)
        yield first_day


def _due(connection: Connection) -> list[tuple[int, int]]:
    """Those that are over and have runs. The shortest first, and of those the latest."""
    today, spans = int(time.time()) // DAY_S, summed_spans(connection)
    days = {span.first_day for span in spans if span.days == 1}
    days.update(_unsummed_days(connection, spans, range(today)))
    wanted = {(day - day % size, size) for day in days for size in SPAN_DAYS}
    wanted -= {(span.first_day, span.days) for span in spans}
    return sorted((span for span in wanted if sum(span) <= today), key=lambda span: (span[1], -span[0]))


def _unsummed_days(connection: Connection, spans: Sequence[Span], days: range) -> Iterator[int]:
    """Those on which a run ended."""
    summed, day = days_of(spans), days.start
    while (end := connection.scalar(select(func.min(_END)).where(day * DAY_S <= _END))) is not None:
        if (day := end // DAY_S) not in days:
            return
        if day not in summed:
            yield day
        day = next(later for later in count(day + 1) if later not in summed)


def _claim(connection: Connection, **span: int) -> int | None:
    """A run that changes from here on deletes this row, so that the sums are never stored."""
    connection.execute(delete(waste_spans).filter_by(**span, earliest_start=None))
    new = upsert(connection, waste_spans).values(span).on_conflict_do_nothing()
    span_id: int | None = connection.scalar(new.returning(waste_spans.c.id))
    return span_id


_Summed = tuple[dict[tuple[Any, ...], Tally], int]  # and the earliest start


def _of_day(connection: Connection, day: int) -> _Summed:
    start = day * DAY_S
    has_ended = _END.between(start, start + DAY_S - 1)
    earliest = connection.scalar(select(func.min(summaries.c.ran_from)).where(has_ended))
    tallies = tallies_of_runs(connection, [runs.c[name] for name in _KEYS], [has_ended])
    return tallies, start if earliest is None else min(start, earliest)


def _of_days(connection: Connection, first_day: int, days: int) -> _Summed | None:
    """None if one of the days has changed meanwhile."""
    within = range(first_day, first_day + days)
    parts = fewest_covering(summed_spans(connection), within)
    if not parts or next(_unsummed_days(connection, parts, within), None) is not None:
        return None
    is_part = waste_sums.c.span_id.in_([part.id for part in parts])
    tallies = tallies_of_sums(connection, [waste_sums.c[name] for name in _KEYS], [is_part])
    return tallies, min(part.earliest_start for part in parts)


def _store(database: Database, span_id: int, tallies: dict[tuple[Any, ...], Tally], earliest: int) -> None:
    rows = [
        {"span_id": span_id, **dict(zip(_KEYS, key, strict=True)), **columns_of(tally)}
        for key, tally in tallies.items()
    ]
    with database.write() as connection:
        claimed = update(waste_spans).filter_by(id=span_id).values(earliest_start=earliest)
        if connection.execute(claimed).rowcount:
            insert_many(connection, waste_sums, rows)
