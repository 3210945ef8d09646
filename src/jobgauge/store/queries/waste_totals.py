"""The waste of summarised runs, summed in SQL as `analysis/waste/ranking.py` sums that of others.

Whole days come from the stored sums of the runs that ended on them. Only the other runs are read, and those
that lie across the period's start, of which the sums hold too much.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from sqlalchemy import ColumnElement, Connection, Float, Select, and_, case, cast, select, union_all

from jobgauge.model.hours import DAY_S
from jobgauge.model.job_query import JobQuery
from jobgauge.model.ranking_query import RankingQuery
from jobgauge.model.waste import WASTED, Tally
from jobgauge.store.access import Identity, visible_to
from jobgauge.store.daily.spans import Span, days_of, fewest_covering, summed_spans
from jobgauge.store.queries import job_order
from jobgauge.store.queries.job_filters import LACKS_SUMMARY, Condition, filters_of, in_partitions, unindexed
from jobgauge.store.queries.tallies import (
    FINDINGS_OF_RUN,
    figures_of,
    tallies_of_runs,
    tallies_of_sums,
    with_amounts,
)
from jobgauge.store.schema.derived_tables import summaries
from jobgauge.store.schema.run_tables import IS_STALE, runs
from jobgauge.store.schema.total_tables import waste_sums

_START, _END = summaries.c.ran_from, summaries.c.ran_until
_NEVER = 2**62
_MOST_PIECES = 200  # SQLite unites at most 500 queries


def summed_waste(connection: Connection, viewer: Identity, query: RankingQuery) -> tuple[list[Tally], Tally]:
    """The rows and the total. By job, only the rows that can be within the limit."""
    filters = filters_of(viewer, query.jobs)
    share = share_within(*query.period)
    counts = and_(*(unindexed(one.condition) for one in filters), ~LACKS_SUMMARY, share > 0)
    keys = [] if query.by == "job" else [query.by]
    of_runs = [runs.c[name] for name in keys]
    chosen = job_order.few_candidates(connection, filters, scan=False)
    if chosen:
        parts = [tallies_of_runs(connection, of_runs, [*chosen, counts], share)]
    else:
        spans = summed_spans(connection)
        used = _usable(connection, spans, query)
        chosen = _ended_outside([], spans, query)
        rest = _ended_outside(used, spans, query)
        parts = [tallies_of_runs(connection, of_runs, [*rest, counts], share)]
        if used:
            members = [visible_to(viewer, waste_sums), *_of_members(query.jobs)]
            is_used = waste_sums.c.span_id.in_([span.id for span in used])
            parts.append(
                tallies_of_sums(connection, [waste_sums.c[name] for name in keys], [is_used, *members])
            )
            summed = (unindexed(one.condition) for one in filters_of(viewer, _of_any_time(query.jobs)))
            across = [_begun_before(used, spans, query), *summed]
            less = case((counts, share), else_=0.0) - 1, case((counts, 0), else_=-1)
            parts.append(tallies_of_runs(connection, of_runs, across, *less))
    groups, total = _merged(parts), Tally()
    for group in groups:
        total.add(group)
    if query.by != "job":
        return groups, total
    if total.jobs >= job_order.FEW:
        chosen = _among_worst(connection, query, counts) or chosen
    return _worst_runs(connection, query, [*chosen, counts]), total


def share_within(since: int, until: int) -> ColumnElement[Any]:
    """`RunWaste.share_within`."""
    overlap = case((until > _END, _END), else_=until) - case((since < _START, _START), else_=since)
    is_within = (since <= _START) & (until > _START)
    return case((_END > _START, cast(overlap, Float) / (_END - _START)), (is_within, 1.0), else_=0.0)


def _merged(parts: Iterable[dict[tuple[Any, ...], Tally]]) -> list[Tally]:
    groups: dict[tuple[Any, ...], Tally] = {}
    for part in parts:
        for key, tally in part.items():
            groups.setdefault(key, Tally(*key)).add(tally)
    for group in groups.values():
        group.findings = {finding: jobs for finding, jobs in group.findings.items() if jobs}
    return [group for group in groups.values() if group.jobs]


def _of_any_time(jobs: JobQuery) -> JobQuery:
    return replace(jobs, since=None, until=None)


def _of_members(jobs: JobQuery) -> Iterator[Condition]:
    for name, values in (("user", jobs.users), ("account", jobs.accounts)):
        if values:
            yield waste_sums.c[name].in_(values)
    if jobs.partitions:
        yield in_partitions(waste_sums.c.partition, jobs.partitions)
    if jobs.cluster is not None:
        yield waste_sums.c.cluster == jobs.cluster


def _usable(connection: Connection, spans: Sequence[Span], query: RankingQuery) -> list[Span]:
    """Within the period, and without a run that has changed since its summary."""
    if replace(_of_any_time(query.jobs), users=(), accounts=(), partitions=(), cluster=None) != JobQuery():
        return []
    since, until = query.period
    days = {day for day in days_of(spans) if since <= day * DAY_S <= until - DAY_S}
    stale = select(runs.c.id).where(IS_STALE)
    changed = select(_END // DAY_S).where(summaries.c.run_id.in_(stale)).distinct()
    days.difference_update(connection.scalars(changed))
    whole = [day for run in _stretches(days)[:_MOST_PIECES] for day in run]
    return fewest_covering(spans, whole)


def _ended_outside(used: Sequence[Span], spans: Sequence[Span], query: RankingQuery) -> list[Condition]:
    """Leaves at least the period's runs that the used spans do not hold."""
    since, until = query.period
    too_late = days_of(span for span in spans if span.earliest_start >= until)
    edges = [since]
    for days in _stretches(
        days_of(used) | {day for run in _stretches(too_late)[:_MOST_PIECES] for day in run}
    ):
        edges += days.start * DAY_S, days.stop * DAY_S
    if edges == [0]:
        return []  # reading all runs is quickest in the order in which they lie
    return [_ended_in(zip(edges[::2], [*edges[1::2], _NEVER], strict=True), begun_before=until)]


def _begun_before(used: Sequence[Span], spans: Sequence[Span], query: RankingQuery) -> Condition:
    """The runs of the used spans that began before the period."""
    since = query.period[0]
    last = max(days_of(span for span in spans if span.days == 1 and span.earliest_start < since), default=-1)
    pieces = _stretches({day for day in days_of(used) if day <= last})
    return _ended_in(
        [(0, 0), *((days.start * DAY_S, days.stop * DAY_S) for days in pieces)], begun_before=since
    )


def _ended_in(pieces: Iterable[tuple[int, int]], begun_before: int) -> Condition:
    each = (
        select(summaries.c.run_id).where(start <= _END, stop > _END, begun_before > _START).correlate(None)
        for start, stop in pieces
    )
    return summaries.c.run_id.in_(union_all(*each))


def _stretches(days: set[int]) -> list[range]:
    """Of days that follow each other, the earliest first."""
    found = (list(run) for _, run in groupby(enumerate(sorted(days)), lambda pair: pair[1] - pair[0]))
    return [range(run[0][1], run[-1][1] + 1) for run in found]


def _among_worst(connection: Connection, query: RankingQuery, counts: Condition) -> list[Condition]:
    """Where enough runs lie wholly within the period, no run that wasted less than they did can rank."""
    if query.limit is None:
        return []
    since, until = query.period
    wasted, is_whole = summaries.c[WASTED[query.sort]], unindexed((since <= _START) & (until >= _END))
    whole = _joined([wasted]).where(wasted > 0, is_whole, counts).order_by(wasted.desc())
    least = connection.scalar(whole.offset(query.limit - 1).limit(1))
    return (
        []
        if least is None
        else [summaries.c.run_id.in_(select(summaries.c.run_id).where(wasted >= least).correlate(None))]
    )


def _worst_runs(connection: Connection, query: RankingQuery, conditions: Sequence[Condition]) -> list[Tally]:
    share = share_within(*query.period)
    wasted = [summaries.c[WASTED[resource]] * share for resource in query.sort_keys]
    order = [
        *(case((one > 0, one), (one.is_(None), 0), else_=-1).desc() for one in wasted),
        runs.c.job_id,
        runs.c.id,
    ]
    worst = _joined([runs.c.id]).where(*conditions).order_by(*order).limit(query.limit).correlate(None)
    columns = [*runs.c["job_id", "user", "name", "cluster"], FINDINGS_OF_RUN, *figures_of(summaries.c, share)]
    rows = connection.execute(_joined(columns).where(runs.c.id.in_(worst)).order_by(*order))
    return [
        with_amounts(
            Tally(job_id, user, name, cluster, 1, findings=dict.fromkeys((found or "").split(), 1)), figures
        )
        for job_id, user, name, cluster, found, *figures in rows
    ]


def _joined(columns: Sequence[Any]) -> Select[*tuple[Any, ...]]:
    return select(*columns).join_from(summaries, runs)
