"""Counts a day's totals afresh from the summaries, so that they cannot drift from them."""

import heapq
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from operator import add, itemgetter
from typing import Any

from sqlalchemy import Connection, Row, Table, case, delete, func, select

from jobgauge.model.hours import CLASS_LIMITS, DAY_S, parts_of
from jobgauge.model.waste import GIVEN, RESOURCES, WASTED, RunWaste
from jobgauge.store.daily import changes
from jobgauge.store.daily.blocks import sum_blocks
from jobgauge.store.database import Database
from jobgauge.store.engines.dialects import insert_many
from jobgauge.store.queries.facts import number_fact
from jobgauge.store.schema.derived_tables import summaries, summary_findings
from jobgauge.store.schema.run_tables import run_tags, runs
from jobgauge.store.schema.total_tables import daily_counts, daily_hours, daily_waste

COSTLIEST = 10  # the most that a ranking of runs can ask for
EFFICIENCIES = {
    "cpu": summaries.c.cpu_efficiency,
    "gpu": case((summaries.c.gpu_is_upper_bound, None), else_=summaries.c.gpu_efficiency),
    "memory": summaries.c.memory_efficiency,
}
_SEPARATOR = "\x1f"
_IS_APP = (run_tags.c.run_id == runs.c.id, run_tags.c.type == "app", run_tags.c.scope == "global")
# Where the submit time is unknown, its column holds the start.
_SUBMITTED = case(
    (runs.c.submit_time < runs.c.start_time, runs.c.submit_time),
    else_=number_fact("submit_time"),
)
_RUNS = select(
    *(summaries.c[name] for name in RunWaste._fields),
    *(column.label(f"{resource}_efficiency") for resource, column in EFFICIENCIES.items()),
    *runs.c["id", "cluster", "user", "account", "partition"],
    summaries.c.cpus,
    runs.c.elapsed_s.label("elapsed"),
    (runs.c.start_time - _SUBMITTED).label("wait"),
    select(func.aggregate_strings(run_tags.c.name, _SEPARATOR)).where(*_IS_APP).label("apps"),
    select(func.aggregate_strings(summary_findings.c.finding, _SEPARATOR))
    .where(summary_findings.c.run_id == runs.c.id)
    .label("findings"),
).join_from(summaries, runs)

_Run = Row[*tuple[Any, ...]]
_Key = tuple[Any, ...]


def count_due_days(database: Database) -> Iterator[int]:
    """Gives each day once it is counted. The write lock is held only to store the result."""
    with database.read() as connection:
        due = changes.due_days(connection)
    for day in due:
        with database.read() as connection:
            seen = changes.changes_of(connection, day)
            tables = _Day(day, _runs_of(connection, day)).rows()
        with database.write() as connection:
            if changes.mark_as_counted(connection, day, seen):
                for table, rows in tables.items():
                    connection.execute(delete(table).where(table.c.day == day))
                    named = [dict(zip(table.c.keys(), (day, *row), strict=True)) for row in rows]
                    insert_many(connection, table, named)
                sum_blocks(connection, day)
        yield day


def _runs_of(connection: Connection, day: int) -> Sequence[_Run]:
    start = day * DAY_S
    query = _RUNS.where(summaries.c.ran_until >= start, summaries.c.ran_from.between(1, start + DAY_S - 1))
    return connection.execute(query).all()


class _Day:
    def __init__(self, day: int, found: Sequence[_Run]) -> None:
        self._start = day * DAY_S
        self._hours: dict[_Key, list[float]] = {}
        self._jobs: Counter[_Key] = Counter()
        self._begun: Counter[_Key] = Counter()
        self._across: list[_Key] = []
        self._within: defaultdict[_Key, list[_Key]] = defaultdict(list)
        for run in found:
            waste = RunWaste._make(run[: len(RunWaste._fields)])
            if share := waste.share_within(self._start, self._start + DAY_S):
                self._add(run._asdict(), share)

    def _add(self, run: dict[str, Any], share: float) -> None:
        has_begun = run["ran_from"] >= self._start
        figures = [1, int(has_begun)] + [
            part * share
            for name in RESOURCES
            for part in parts_of(run[GIVEN[name]], run[f"{name}_efficiency"], run[WASTED[name]])
        ]
        member = run["cluster"], run["user"], run["account"]
        _add_to(self._hours, (*member, run["partition"], run["apps"]), figures)

        counted = list(_counted_in(run, member))
        self._jobs.update(counted)
        if has_begun:
            self._begun.update(counted)

        wasted = [(run[name] or 0) * share for name in WASTED.values()]
        if any(wasted):
            (self._within[member] if share == 1 else self._across).append((*member, run["id"], *wasted))

    def rows(self) -> dict[Table, list[_Key]]:
        """In the order of each table's columns, after the day."""
        hours: dict[_Key, list[float]] = {}
        for (cluster, user, account, partition, apps), figures in self._hours.items():
            _add_to(hours, ("member", cluster, user, account, None), figures)
            _add_to(hours, ("partition", cluster, None, None, partition), figures)
            for app in apps.split(_SEPARATOR) if apps else [None]:
                _add_to(hours, ("app", cluster, None, None, app), figures)
        # A period holds all or none of a run that stays within one day, so only the worst of those can rank.
        worst = {
            run
            for own in self._within.values()
            for place in range(-len(RESOURCES), 0)
            for run in heapq.nlargest(COSTLIEST, own, key=itemgetter(place))
        }
        return {
            daily_hours: [(*key, *figures) for key, figures in hours.items()],
            daily_counts: [(*key, jobs, self._begun[key]) for key, jobs in self._jobs.items()],
            daily_waste: [*self._across, *worst],
        }


def _counted_in(run: dict[str, Any], member: _Key) -> Iterator[_Key]:
    """The keys of `daily_counts`."""
    of_all = run["cluster"], None, None
    for finding in run["findings"].split(_SEPARATOR) if run["findings"] else ():
        yield "member_finding", *member, finding, None
        yield "finding", *of_all, finding, None
    for figure, limits in CLASS_LIMITS.items():
        if (value := run[figure]) is not None:
            yield figure, *of_all, run["partition"] if figure == "wait" else None, bisect_left(limits, value)


def _add_to(sums: dict[_Key, list[float]], key: _Key, figures: list[float]) -> None:
    sums[key] = list(map(add, sums[key], figures)) if key in sums else figures
