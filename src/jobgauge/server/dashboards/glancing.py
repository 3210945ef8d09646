"""The task that judges every running job by its latest minutes, which takes too long for a request."""

import logging
import threading
import time
from collections.abc import Iterator

from jobgauge.analysis.job_row import row_of_measured
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.waste.right_now import LOOK_BACK_S, waste_now
from jobgauge.model.job_query import JobQuery
from jobgauge.server.background.share import Share
from jobgauge.server.site import Site
from jobgauge.store.access import Identity
from jobgauge.store.database import StoreError
from jobgauge.store.derived.glances import Glance, put_glances
from jobgauge.store.queries.job_search import ActiveRun, find_active
from jobgauge.store.store import Store

log = logging.getLogger(__name__)

_OF_A_CORE = 0.2
_LEAST_REST_S = 15
_RUNS_PER_COMMIT = 50


def keep_glances(site: Site, stop: threading.Event) -> None:
    share = Share(_OF_A_CORE)
    while not stop.is_set():
        steps, is_done = glance_at_running(site.store, site.limits), False
        while not is_done and not stop.wait(share.rest_s):
            with share.working():
                is_done = next(steps, None) is None
        stop.wait(_LEAST_REST_S)


def glance_at_running(store: Store, limits: Limits) -> Iterator[int]:
    """Gives each run's id once it has been looked at."""
    since_ms = (time.time() - LOOK_BACK_S) * 1000
    # Most centres begin with accounting alone, and then there is nothing to read.
    if not any(node.last_sample_ms >= since_ms for node in store.all_nodes()):
        return
    with store.database.read() as connection:
        running = find_active(connection, Identity("admin"), JobQuery(states=("RUNNING",)), None)
    for start in range(0, len(running), _RUNS_PER_COMMIT):
        made = {}
        for run in running[start : start + _RUNS_PER_COMMIT]:
            made[run.run_id] = _glance_at(store, limits, run)
            yield run.run_id
        with store.database.write() as connection:
            put_glances(connection, made)


def _glance_at(store: Store, limits: Limits, run: ActiveRun) -> Glance | None:
    """None if its latest minutes are unknown. One run must not hold up the others."""
    job, now = run.job, int(time.time())
    try:
        series = store.latest_series(job, now - LOOK_BACK_S)
        own_limits = limits.of_partition(job.partition)
        waste, findings, measured = waste_now(job, series, own_limits, now, "stalled" in run.findings)
        usage = measured and row_of_measured(measured, ()).usage
    except StoreError as error:
        log.error("%s", error)
        return None
    except Exception:
        log.exception("cannot judge the latest minutes of job %s", job.job_id)
        return None
    if not usage:
        return None
    return Glance(waste, findings, (usage.cpu_efficiency, usage.gpu_efficiency, usage.memory_efficiency))
