"""The dashboard of one user or one account."""

from dataclasses import dataclass

from fastapi import HTTPException

from jobgauge.analysis.waste.ranking import commonest_first
from jobgauge.server.dashboards.breakdown import Breakdown, Grouping, breakdown_of
from jobgauge.server.dashboards.choice import Choice
from jobgauge.server.dashboards.costly import CostlyJob, costliest_jobs
from jobgauge.server.dashboards.trend import Trend, trend_of
from jobgauge.store.access import Identity
from jobgauge.store.daily.reading import Selection, count_findings, has_runs
from jobgauge.store.store import Store

_MOST_ROWS = 25


@dataclass(frozen=True)
class OwnerDashboard:
    name: str
    is_partial: bool  # it may have jobs that the viewer may not see, and that do not count here
    trend: Trend
    breakdown: Breakdown  # an account's members, or a user's accounts
    findings: dict[str, int]  # jobs with each, the commonest first
    costliest: list[CostlyJob]


def user_dashboard(store: Store, viewer: Identity, name: str, choice: Choice) -> OwnerDashboard:
    selection = Selection(viewer, choice.cluster, user=name)
    return _dashboard(store, selection, choice, name, "account", is_theirs=name == viewer.user)


def account_dashboard(store: Store, viewer: Identity, name: str, choice: Choice) -> OwnerDashboard:
    is_theirs = viewer.role == "manager" and name in viewer.accounts
    return _dashboard(store, Selection(viewer, choice.cluster, account=name), choice, name, "user", is_theirs)


def _dashboard(
    store: Store, selection: Selection, choice: Choice, name: str, by: Grouping, is_theirs: bool
) -> OwnerDashboard:
    with store.database.read() as connection:
        trend = trend_of(connection, selection, choice.period)
        if not (is_theirs or trend.jobs or has_runs(connection, selection)):
            # The same where there are some, so that the answer does not tell which names exist.
            raise HTTPException(404, f"there is no job of {name} that you may see")
        return OwnerDashboard(
            name=name,
            is_partial=not (is_theirs or selection.viewer.sees_everything),
            trend=trend,
            breakdown=breakdown_of(connection, selection, choice, by, "given", slice(_MOST_ROWS)),
            findings=commonest_first(count_findings(connection, selection, choice.period)),
            costliest=costliest_jobs(connection, selection, choice),
        )
