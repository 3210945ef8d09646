"""Keeps each run's series from Prometheus up to date, until they are read to its end."""

import logging
import threading
import time
from contextlib import closing

from jobgauge.model.job import Job
from jobgauge.prometheus.client import UnavailableError
from jobgauge.prometheus.settings import PrometheusSettings
from jobgauge.prometheus.source import Source
from jobgauge.server.site import Site
from jobgauge.store.derived.fetched import never_fetched, pack, put_fetched, runs_due
from jobgauge.store.shared_state import PrometheusHealth, write_prometheus_health

log = logging.getLogger(__name__)

_RUNS_PER_PASS = 20
_PAUSE_S = 10
RETRY_AFTER_S = 120
# A running job is read again after this share of its run time.
_REFRESH_SHARE = 0.05
# Looking through all the history is slow, and finds something only after an import or an outage.
_RECENT_S, _SWEEP_EVERY_S = 3600, 600


def fetch_from_prometheus(site: Site, stop: threading.Event, settings: PrometheusSettings) -> None:
    with closing(Source(settings)) as source:
        fetcher, pause_s = Fetcher(site, source, settings), min(_PAUSE_S, settings.scrape_interval)
        while not stop.wait(0.01 if fetcher.fetch_some(int(time.time())) else pause_s):
            pass


class Fetcher:
    def __init__(self, site: Site, source: Source, settings: PrometheusSettings) -> None:
        self._site, self._source, self._settings = site, source, settings
        self._retry_at: dict[int, int] = {}  # by run. One that always times out must not hold up the others
        self._next_sweep = 0
        self._told: set[str] = set()
        self._health = site.prometheus_health()

    def fetch_some(self, now: int) -> bool:
        """Returns whether it is worth going on at once."""
        due, packed = self._due(now), {}
        try:
            for run_id, job in due.items():
                self._retry_at[run_id] = now + RETRY_AFTER_S
                packed[run_id] = pack(series := self._source.series_of(job, now))
                del self._retry_at[run_id]
                if series.blocks:  # else nothing was asked
                    self._note("", self._source.bad_queries)
        except UnavailableError as error:
            self._note(str(error), {})
        if due:
            self._save(due, packed, now)
        return 0 < len(due) == len(packed)

    def _due(self, now: int) -> dict[int, Job]:
        self._retry_at = {run_id: moment for run_id, moment in self._retry_at.items() if moment > now}
        history_s, is_sweep = int(self._settings.history_days * 86400), now >= self._next_sweep
        back_s = max(_RECENT_S, history_s if is_sweep else 0)
        # By then, Prometheus has stored the last scrape that began within the run.
        ended = range(now - back_s, now - self._settings.scrape_interval + 1)
        with self._site.store.database.read() as connection:
            due = runs_due(connection, self._settings.cluster, ended, now, [*self._retry_at], _RUNS_PER_PASS)
        if is_sweep and all(job.is_active for job in due.values()):
            self._next_sweep = now + _SWEEP_EVERY_S
        return due

    def _save(self, due: dict[int, Job], packed: dict[int, bytes | None], now: int) -> None:
        with self._site.store.database.write() as connection:
            if self._health:
                write_prometheus_health(connection, self._health)
            # A run that has series keeps them. The others say why they have none.
            for run_id in never_fetched(connection, due.keys() - packed.keys()):
                why = self._source.lacking(due[run_id], now, self._health.problem if self._health else "")
                put_fetched(connection, run_id, pack(why), due=now)
            for run_id, series in packed.items():
                job = due[run_id]
                pause_s = max(self._settings.scrape_interval, int(_REFRESH_SHARE * (job.elapsed_s or 0)))
                put_fetched(connection, run_id, series, now + pause_s if job.is_active else None)

    def _note(self, problem: str, bad_queries: dict[str, str]) -> None:
        """The log tells each thing once."""
        before = self._health or PrometheusHealth("", 0)
        if problem and problem != before.problem:
            log.warning("%s", problem)
        self._health = PrometheusHealth(problem, before.failed_queries + len(bad_queries))
        for metric in bad_queries.keys() - self._told:
            log.warning("the query for %s failed. %s", metric, bad_queries[metric])
        self._told |= bad_queries.keys()
