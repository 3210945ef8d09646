"""Sums of the daily totals that a viewer may see."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Table, and_, func, select

from jobgauge.model.hours import Days, date_of
from jobgauge.model.waste import RESOURCES
from jobgauge.store.access import Identity, visible_to
from jobgauge.store.daily.blocks import HOUR_SUMS, covering, jobs_since
from jobgauge.store.daily.counting import COSTLIEST
from jobgauge.store.schema.run_tables import HAS_ENDED, IS_STALE, runs
from jobgauge.store.schema.total_tables import daily_counts, daily_hours, daily_waste

_MOST_STALE_RUNS = 20_000
_Rows = Sequence[Row[*tuple[Any, ...]]]


@dataclass(frozen=True)
class Selection:
    """Whose jobs, among those that the viewer may see."""

    viewer: Identity
    cluster: str | None = None
    user: str | None = None
    account: str | None = None

    @property
    def is_everyone(self) -> bool:
        return self.viewer.sees_everything and self.user is None and self.account is None

    def within(self, table: Table) -> list[ColumnElement[bool]]:
        wanted = {"cluster": self.cluster, "user": self.user, "account": self.account}
        named = [table.c[column] == name for column, name in wanted.items() if name is not None]
        return [visible_to(self.viewer, table), *named]

    @property
    def as_check(self) -> ColumnElement[bool]:
        """For runs that a query finds by other means. As one value, it tempts SQLite to no index."""
        return and_(*self.within(runs)).is_(True)


class Sum(NamedTuple):
    key: Any
    jobs: int
    figures: Sequence[float]  # for `use_of`


def sum_hours(connection: Connection, selection: Selection, days: Days, by: str) -> list[Sum]:
    """By day, user, account, member (both), partition or app. Only staff find the last two."""
    names = {"member": ("user", "account"), "partition": ("name",), "app": ("name",)}.get(by, (by,))
    keys = [daily_hours.c[name] for name in names]
    if by in ("user", "account", "member"):
        rows = [covering(days), *selection.within(daily_hours)]
    else:
        # Each kind of row covers all jobs, and those of partitions are the fewest.
        kind = by if by != "day" else "partition" if selection.is_everyone else "member"
        rows = _of_kind(daily_hours, kind, selection, days)
    query = select(jobs_since(daily_hours, days.first), *HOUR_SUMS, *keys).where(*rows).group_by(*keys)
    return [
        Sum(row[-2:] if by == "member" else row[-1], row[0], row[1 : -len(keys)])
        for row in connection.execute(query)
    ]


def count_findings(connection: Connection, selection: Selection, days: Days) -> dict[str, int]:
    kind, name = "finding" if selection.is_everyone else "member_finding", daily_counts.c.name
    query = select(name, jobs_since(daily_counts, days.first)).where(
        *_of_kind(daily_counts, kind, selection, days)
    )
    return {finding: jobs for finding, jobs in connection.execute(query.group_by(name)) if jobs}


def count_classes(connection: Connection, selection: Selection, days: Days, figure: str) -> _Rows:
    """Rows of partition or None, class and jobs. A wait counts on the day that it ended."""
    keys = daily_counts.c["name", "class_number"]
    jobs = func.sum(daily_counts.c.begun) if figure == "wait" else jobs_since(daily_counts, days.first)
    query = select(*keys, jobs).where(*_of_kind(daily_counts, figure, selection, days))
    return connection.execute(query.group_by(*keys)).all()


def costliest_runs(connection: Connection, selection: Selection, days: Days, resource: str) -> _Rows:
    """Rows of a run's id and its wasted hours of each resource within the days."""
    wasted = {name: func.sum(daily_waste.c[name]) for name in RESOURCES}
    query = select(daily_waste.c.run_id, *wasted.values()).group_by(daily_waste.c.run_id)
    query = query.where(*selection.within(daily_waste), daily_waste.c.day.between(*days))
    query = query.where(daily_waste.c[resource] > 0).order_by(wasted[resource].desc(), daily_waste.c.run_id)
    return connection.execute(query.limit(COSTLIEST)).all()


def latest_date(connection: Connection, selection: Selection) -> date | None:
    query = select(daily_hours.c.day).where(daily_hours.c.kind == "member", *selection.within(daily_hours))
    day = connection.scalar(query.order_by(daily_hours.c.day.desc()).limit(1))
    return None if day is None else date_of(day)


def clusters_within(connection: Connection, viewer: Identity, days: Days) -> list[str]:
    name = daily_hours.c.cluster
    query = select(name).where(
        *_of_kind(daily_hours, "partition", Selection(viewer), days), name.is_not(None)
    )
    return sorted(connection.scalars(query.distinct()))


def has_runs(connection: Connection, selection: Selection) -> bool:
    return connection.scalar(select(runs.c.id).where(*selection.within(runs)).limit(1)) is not None


def has_unanalysed(connection: Connection, selection: Selection) -> bool:
    """Ended runs, of any time, whose latest facts the totals lack. Only the next in line are looked at."""
    stale = select(runs.c.id).where(IS_STALE).order_by(runs.c.refresh_after).limit(_MOST_STALE_RUNS)
    query = select(runs.c.id).where(runs.c.id.in_(stale), HAS_ENDED, selection.as_check)
    return connection.scalar(query.limit(1)) is not None


def _of_kind(table: Table, kind: str, selection: Selection, days: Days) -> list[ColumnElement[bool]]:
    return [table.c.kind == kind, table.c.day.between(*days), *selection.within(table)]
