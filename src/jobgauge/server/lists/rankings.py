"""A ranking of waste from a store."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from jobgauge.analysis.limits import Limits
from jobgauge.analysis.waste import right_now as waste_now
from jobgauge.analysis.waste.ranking import Ranker
from jobgauge.model.ranking_query import RankingQuery
from jobgauge.model.waste import Ranking
from jobgauge.series.block import JobSeries
from jobgauge.server.lists.job_rows import BacklogError
from jobgauge.server.runs.at_hand import series_at_hand, series_of_unsummarised
from jobgauge.store.access import Identity
from jobgauge.store.derived.glances import read_glances
from jobgauge.store.queries.job_search import ActiveRun, count_unsummarised, find_active, find_unsummarised
from jobgauge.store.queries.waste_totals import summed_waste
from jobgauge.store.store import Store

_RUNS_AT_ONCE = 1000


def rank_period(
    store: Store, limits: Limits, viewer: Identity, query: RankingQuery, max_backlog: int | None = None
) -> Ranking:
    """Runs that have no summary yet are judged on the spot."""
    ranker = Ranker(query, limits, now=0)
    with store.database.read() as connection:
        if max_backlog and count_unsummarised(connection, viewer, query.jobs, max_backlog + 1) > max_backlog:
            raise BacklogError(
                f"over {max_backlog:,} of these jobs are still being analysed, so they cannot be ranked yet: "
                "narrow the ranking, or try again later"
            )
        ranker.add_rows(*summed_waste(connection, viewer, query))
        backlog = find_unsummarised(connection, viewer, query.jobs)
        while jobs := {one.run_id: one.job for one in islice(backlog, _RUNS_AT_ONCE)}:
            series_of = series_of_unsummarised(store, jobs)
            for run_id, job in jobs.items():
                ranker.add_job(job, series_of(run_id))
    return ranker.ranking()


def rank_now(
    store: Store,
    limits: Limits,
    viewer: Identity,
    query: RankingQuery,
    now: int,
    max_nodes: int | None = None,
    watch: Callable[[Sequence[ActiveRun]], Iterable[ActiveRun]] = iter,
) -> Ranking:
    """Beyond `max_nodes` it reads no samples, and takes the glances of the background task."""
    ranker = Ranker(query, limits, now)
    with store.database.read() as connection:
        running = find_active(connection, viewer, query.jobs, None)
        is_too_much = max_nodes and sum(run.job.nodes or 1 for run in running) > max_nodes
        glances = read_glances(connection) if is_too_much else {}
    for run in watch(running):
        if glance := glances.get(run.run_id):
            ranker.add_waste(run.job, glance.waste._replace(ran_from=now, ran_until=now), glance.findings)
            continue
        series = (
            JobSeries()
            if is_too_much
            else series_at_hand(store.latest_series, run.job, now - waste_now.LOOK_BACK_S)
        )
        ranker.add_job(run.job, series, has_stalled="stalled" in run.findings)
    return ranker.ranking()
