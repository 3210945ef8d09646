"""The dashboard of all jobs, for staff."""

import time
from dataclasses import dataclass

from jobgauge.analysis.waste.ranking import commonest_first
from jobgauge.server.dashboards.breakdown import Breakdown, waste_breakdowns
from jobgauge.server.dashboards.choice import Choice
from jobgauge.server.dashboards.costly import FollowUp, follow_ups
from jobgauge.server.dashboards.distributions import Histogram, Queue, histograms_of, queues_of
from jobgauge.server.dashboards.present import Present, present_of
from jobgauge.server.dashboards.trend import Trend, trend_of
from jobgauge.server.site import Site
from jobgauge.store.access import Identity
from jobgauge.store.daily.reading import Selection, clusters_within, count_findings

_MOST_ROWS = 8


@dataclass(frozen=True)
class ClusterDashboard:
    clusters: list[str]  # all that had jobs within the days
    follow_ups: list[FollowUp]
    now: Present
    trend: Trend
    waste: list[Breakdown]
    findings: dict[str, int]
    queues: list[Queue]
    histograms: dict[str, Histogram]


def cluster_dashboard(site: Site, viewer: Identity, choice: Choice) -> ClusterDashboard:
    selection, days, now = Selection(viewer, choice.cluster), choice.period, int(time.time())
    with site.store.database.read() as connection:
        queues = queues_of(connection, selection, days, now)
        return ClusterDashboard(
            clusters=clusters_within(connection, viewer, days),
            follow_ups=follow_ups(connection, selection, now, site.notify),
            now=present_of(connection, selection),
            trend=trend_of(connection, selection, days),
            waste=waste_breakdowns(connection, selection, choice, slice(_MOST_ROWS)),
            findings=commonest_first(count_findings(connection, selection, days)),
            queues=queues,
            histograms=histograms_of(connection, selection, days, queues),
        )
