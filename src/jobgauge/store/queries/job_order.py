"""The ids of a list's runs, in its order, without sorting a million rows for the first fifty.

SQLite's planner cannot tell a user with ten jobs from one with 100,000, so the way is chosen here. Where an
index gives few candidates, they are all sorted. Else matches are common, and it pays to follow the index of
the order until there are enough.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, FromClause, Select, func, intersect, select

from jobgauge.model.job_query import Comparison, JobQuery
from jobgauge.model.job_refinements import statistic_in
from jobgauge.store.access import Identity
from jobgauge.store.jobs.application_tags import APP_TYPE
from jobgauge.store.queries.facts import number_fact
from jobgauge.store.queries.job_filters import (
    COLUMNS,
    INDEXED,
    LISTED,
    Condition,
    Filter,
    comparing,
    filters_of,
    readable_tags,
    unindexed,
)
from jobgauge.store.schema.derived_tables import summaries, summary_findings, summary_metrics, summary_nodes
from jobgauge.store.schema.run_tables import run_tags, runs

FEW = 20_000
_INDEX_ENTRIES_PER_ROW = 10  # that can be read in the same time
_WITHIN_ARRAY = (func.length(runs.c.job_id), runs.c.job_id)
_AMONG_EQUALS = (runs.c.base_id.desc(), *_WITHIN_ARRAY, runs.c.submit_time.desc(), runs.c.id.desc())
_SUBMITTED = number_fact("submit_time")  # its column holds a stand-in where it is unknown
_Order = Sequence[ColumnElement[Any]]


class _Key(NamedTuple):
    value: ColumnElement[Any]
    is_known: Condition
    is_quick: bool = False  # to put in order, since an index holds it
    join: tuple[FromClause, Condition] | None = None  # the table that holds it, if that is a third


def ordered_ids(
    connection: Connection, viewer: Identity, query: JobQuery, count: int | None, also: Sequence[Condition]
) -> list[int]:
    """The first `count`, or all."""
    filters = filters_of(viewer, query)
    key = _key(viewer, query.sort or "submit_time")
    few = few_candidates(connection, filters, scan=query.sort not in (None, "submit_time"))
    conditions = (*few, *(unindexed(one.condition) for one in filters), *also)
    passing = select(runs.c.id).select_from(_tables(key, only_known=False)).where(*conditions)

    def ids(chosen: Select[int], order: _Order, limit: int | None = count) -> list[int]:
        return list(connection.scalars(chosen.order_by(*order).limit(limit)))

    def directed(value: ColumnElement[Any]) -> ColumnElement[Any]:
        return value.desc() if query.descending else value.asc()

    if query.sort is None:
        from_there = [] if few or query.until is None else [runs.c.submit_time <= query.until]
        return ids(passing.where(*from_there), [runs.c.submit_time.desc(), *_AMONG_EQUALS])
    if query.sort == "job_id":
        return ids(passing, [*map(directed, (runs.c.base_id, *_WITHIN_ARRAY)), *_AMONG_EQUALS[-2:]])
    order = [directed(key.value), *_AMONG_EQUALS]
    if few or count is None or not key.is_quick:
        value = _SUBMITTED if query.sort == "submit_time" else key.value
        return ids(passing, [directed(value).nulls_last(), *_AMONG_EQUALS])
    # Half of all runs may share the last value, so those are taken apart, in the order among equals.
    known = select(runs.c.id).select_from(_tables(key, only_known=True)).where(key.is_known, *conditions)
    by_value = directed(key.value + 0 if _begins_outside_period(query) else key.value)
    values = connection.scalars(known.with_only_columns(key.value).order_by(by_value).limit(count)).all()
    if values:
        known = known.where(key.value <= values[0] if query.descending else key.value >= values[0])
    if len(values) < count:
        first = ids(known, order) if values else []
        return first + ids(passing.where(~unindexed(key.is_known)), _AMONG_EQUALS, count - len(first))
    last = values[-1]
    first = ids(known.where(key.value > last if query.descending else key.value < last), order)
    is_tied = comparing(Comparison(query.sort, "=", last))
    ties = few_candidates(connection, [is_tied], scan=True) or _in_two_indexes(connection, is_tied, filters)
    tied = passing.where(*ties, unindexed(key.is_known & (key.value == last)))
    return first + ids(tied, _AMONG_EQUALS, count - len(first))


def _begins_outside_period(query: JobQuery) -> bool:
    """Then reading all of ix_runs_listed is quicker than looking up each run on the way to the period."""
    near_end = query.until if query.descending else query.since
    return query.sort in ("start_time", "end_time") and near_end is not None


def _in_two_indexes(connection: Connection, one: Filter, others: Sequence[Filter]) -> list[Condition]:
    """Two filters that each leave many runs may have so few in common that a search would take long."""
    most = FEW * _INDEX_ENTRIES_PER_ROW
    choices = (other.candidates for other in others if other.candidates is not None)
    short = next((choice for choice in choices if _count(connection, choice, most) < most), None)
    if short is None or one.candidates is None or _count(connection, one.candidates, most) >= most:
        return []
    return [runs.c.id.in_(intersect(short.correlate(None), one.candidates.correlate(None)))]


def _tables(key: _Key, only_known: bool) -> FromClause:
    """Only an inner join lets the database begin with the index of the key's table."""
    is_of_summary = summaries.c.contains_column(key.value)
    tables = runs.join(summaries, isouter=not (only_known and is_of_summary))
    return tables.join(*key.join, isouter=not only_known) if key.join else tables


def few_candidates(connection: Connection, filters: Sequence[Filter], scan: bool) -> list[Condition]:
    """A condition that leaves few runs, if there is one. With `scan`, it may read all of ix_runs_listed."""
    choices = [one.candidates for one in filters if one.candidates is not None]
    counts = [_count(connection, choice, FEW) for choice in choices]
    listed = [unindexed(one.condition) for one in filters if one.is_listed]
    if scan and listed and min(counts, default=FEW) >= FEW:
        choices.append(select(runs.c.id).where(*listed))
        counts.append(_count(connection, choices[-1], FEW))
    fewest = min(counts, default=FEW)
    return [runs.c.id.in_(choices[counts.index(fewest)].correlate(None))] if fewest < FEW else []


def _count(connection: Connection, candidates: Select[int], most: int) -> int:
    return connection.execute(
        select(func.count()).select_from(candidates.limit(most).subquery())
    ).scalar_one()


def _key(viewer: Identity, sort: str) -> _Key:
    if statistic := statistic_in(sort):
        metric = summary_metrics.alias()
        is_its_row = (metric.c.run_id == runs.c.id) & (metric.c.metric == statistic[0])
        value = metric.c[statistic[1]]
        return _Key(value, value.is_not(None), is_quick=True, join=(metric, is_its_row))
    if sort == "submit_time":
        return _Key(runs.c.submit_time, _SUBMITTED.is_not(None), is_quick=True)
    if sort in COLUMNS:
        return _Key(COLUMNS[sort], COLUMNS[sort].is_not(None), is_quick=sort in INDEXED | LISTED)
    is_app = run_tags.c.type == APP_TYPE
    first_tag = select(func.min(run_tags.c.name)).where(run_tags.c.run_id == runs.c.id, readable_tags(viewer))
    label = {
        "findings": select(func.count()).where(summary_findings.c.run_id == runs.c.id),
        "node": select(func.min(summary_nodes.c.node)).where(summary_nodes.c.run_id == runs.c.id),
        "app": first_tag.where(is_app),
        "tag": first_tag.where(~is_app),
    }[sort].scalar_subquery()
    return _Key(label, label.is_not(None))
