"""The server's background tasks. Each is a function `(site, stop)` that runs until `stop` is set."""

import threading
from functools import partial

from jobgauge.server.background.housekeeping import keep_house
from jobgauge.server.background.partitioning import keep_partitions
from jobgauge.server.background.summariser import keep_summaries
from jobgauge.server.background.turns import Task, keep_running, on_one_server
from jobgauge.server.dashboards.counting import keep_daily_totals
from jobgauge.server.dashboards.glancing import keep_glances
from jobgauge.server.receiving.job_events import time_reported_jobs
from jobgauge.server.site import site_of
from jobgauge.settings import Settings
from jobgauge.store.derived.summaries import SUMMARIES_LOCK
from jobgauge.store.store import Store


def heavy_tasks(settings: Settings) -> dict[str, Task]:
    """By the name of the lock that keeps each to one server. They run in the worker, a child process."""
    tasks: dict[str, Task] = {
        SUMMARIES_LOCK: keep_summaries,
        "totals": keep_daily_totals,
        "housekeeping": partial(keep_house, retention=settings.retention),
        "glances": keep_glances,
        "run-times": partial(time_reported_jobs, interval_s=settings.poll_interval),
    }
    if settings.database:
        tasks["partitions"] = keep_partitions
    if settings.prometheus.url:
        from jobgauge.server.background.fetching import fetch_from_prometheus

        tasks["prometheus"] = partial(fetch_from_prometheus, settings=settings.prometheus)
    return tasks


def work(settings: Settings, store: Store) -> None:
    """All that the worker does. It is never stopped, but ended."""
    site, never = site_of(store, settings), threading.Event()
    for name, task in heavy_tasks(settings).items():
        keep_running(on_one_server(name, task), site, never)
    never.wait()
