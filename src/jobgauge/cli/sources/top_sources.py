"""The ranking of `jobgauge top`: from a server, a data folder, saved files, or straight from Slurm."""

import gc
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from jobgauge.analysis.waste.ranking import Ranker
from jobgauge.cli.sources.job_sources import filter_parameters, open_folder, query_string
from jobgauge.cli.sources.saved_input import Bar
from jobgauge.model.job import Job
from jobgauge.model.ranking_query import RankingQuery
from jobgauge.model.run import collect_runs
from jobgauge.model.waste import Ranking
from jobgauge.series.block import JobSeries
from jobgauge.settings import Settings

if TYPE_CHECKING:
    from jobgauge.store.store import Store

_T = TypeVar("_T")
_MOST_SERVED_ROWS = 10_000
_NO_SERIES = JobSeries()


def from_server(settings: Settings, query: RankingQuery) -> Ranking:
    from jobgauge.cli.sources.client import Client

    limit = min(query.limit or _MOST_SERVED_ROWS, _MOST_SERVED_ROWS)
    parameters = filter_parameters(query.jobs) | {"by": query.by, "sort": query.sort, "limit": limit}
    if query.now:
        parameters |= {"now": "true", "state": None}
    with closing(Client(settings)) as client:
        return client.get(f"/top?{query_string(parameters)}", Ranking)


def from_folder(settings: Settings, query: RankingQuery, now: int) -> Ranking:
    from jobgauge.server.lists.rankings import rank_now, rank_period
    from jobgauge.store.access import Identity

    with closing(open_folder(settings)) as store:
        if query.now:
            return rank_now(store, settings, Identity("admin"), query, now, watch=_watched)
        _summarise(store, settings)
        return rank_period(store, settings, Identity("admin"), query)


def from_files(
    settings: Settings, query: RankingQuery, observed: Iterable[Job], bar: Bar, now: int
) -> Ranking:
    gc.disable()  # jobs hold no cycles, and looking for some among many is slow
    jobs = [run.job for run in collect_runs(observed) if query.jobs.matches(run.job)]
    bar.close()
    return _ranked(settings, query, _watched(jobs), now)


def from_slurm(settings: Settings, query: RankingQuery, now: int) -> tuple[Ranking, list[str]]:
    """The ranking, and what it lacks."""
    from jobgauge.slurm.asking.recent import RecentJobs

    # Without a period, sacct would list every job that has ever been running.
    recent = RecentJobs(
        replace(query.jobs, since=now - 60) if query.now else query.jobs, settings.slurm_timeout
    )
    return _ranked(settings, query, _watched(recent.find(with_site=True)), now), recent.notes


def _ranked(settings: Settings, query: RankingQuery, jobs: Iterable[Job], now: int) -> Ranking:
    ranker = Ranker(query, settings, now)
    for job in jobs:
        ranker.add_job(job, _NO_SERIES)
    return ranker.ranking()


def _summarise(store: "Store", settings: Settings) -> None:
    """Does the server's background work where none runs, so that the next ranking is quick."""
    from jobgauge.server.background.summarise import RUNS_PER_PASS, summarise_some
    from jobgauge.store.daily.summing import sum_due_spans
    from jobgauge.store.derived.summaries import SUMMARIES_LOCK

    with store.database.exclusively(SUMMARIES_LOCK) as is_held:
        if is_held():
            store.use_rules(settings.fingerprint)
            # Counted first, since a running job soon falls due again.
            passes = range(-(-store.count_stale_runs() // RUNS_PER_PASS))
            for _ in _watched(passes):
                summarise_some(store, settings)
            for _ in _watched(sum_due_spans(store.database)):
                pass


def _watched(work: Iterable[_T]) -> Iterator[_T]:
    if not sys.stderr.isatty():
        return iter(work)
    from rich.console import Console
    from rich.progress import track

    return iter(track(work, "Judging jobs", console=Console(stderr=True), transient=True))
