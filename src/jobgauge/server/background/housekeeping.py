"""Compaction and retention, as a task of the server and for `jobgauge compact`."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from math import inf

from jobgauge.analysis.limits import Limits
from jobgauge.model.retention import RetentionSettings, days_before
from jobgauge.series.codec import DamagedError
from jobgauge.server.runs.prepared import final_parts
from jobgauge.server.site import Site
from jobgauge.store.database import Database
from jobgauge.store.errors import StoreError
from jobgauge.store.retention import records
from jobgauge.store.retention.clock import advance_clock
from jobgauge.store.retention.job_series import Stage, age_series, make_final, runs_short_of
from jobgauge.store.retention.node_samples import age_samples
from jobgauge.store.samples.chunks import period_of
from jobgauge.store.samples.compaction import SAMPLES_LOCK, compacting
from jobgauge.store.samples.forgetting import forgetting_samples
from jobgauge.store.samples.partitions import release_space
from jobgauge.store.samples.rewriting import Progress
from jobgauge.store.store import Store

log = logging.getLogger(__name__)

_RAW_FOR_S = 600  # the grid of nodes reads raw frames, and most late ones come within this time
_COMPACTION_EVERY_S = 300
# Not at the start, or a server that keeps restarting would hurry the clock of retention.
_FIRST_RETENTION_S, _RETENTION_EVERY_S = 1800, 6 * 3600
_RETENTION_AT_ONCE_S = 1200  # then compaction has its turn, or raw frames would pile up


def keep_house(site: Site, stop: threading.Event, retention: RetentionSettings) -> None:
    database, retention_at = site.store.database, time.monotonic() + _FIRST_RETENTION_S
    as_of: int | None = None  # of a round of retention that is not finished
    while not stop.is_set():
        with database.exclusively(SAMPLES_LOCK) as is_held:
            if is_held():
                _finish(tidying(database, finished_before_ms(time.time())), stop)
            if is_held() and time.monotonic() >= retention_at and not stop.is_set():
                as_of = as_of or advance_clock(database, int(time.time()))
                work = ageing(site.store, site.limits, retention, as_of)
                if _finish(work, stop, time.monotonic() + _RETENTION_AT_ONCE_S):
                    as_of, retention_at = None, time.monotonic() + _RETENTION_EVERY_S
        stop.wait(_COMPACTION_EVERY_S)


def finished_before_ms(now: float) -> int:
    return period_of(int(now - _RAW_FOR_S) * 1000)


def tidying(database: Database, before_ms: int) -> Iterator[Progress]:
    """If it fails, as on a disk that is nearly full, retention must still have its turn."""
    try:
        yield from compacting(database, before_ms)
        yield from forgetting_samples(database)
    except StoreError as error:
        log.error("compaction must wait: %s", error)


def ageing(store: Store, limits: Limits, retention: RetentionSettings, as_of: int) -> Iterator[Progress]:
    """One round of retention, which may be dropped at any step. Hold the lock of the samples."""
    database = store.database

    def before(days: float) -> int:
        return days_before(as_of, days)

    yield from records.delete_jobs(database, before(retention.jobs_delete_days))
    yield from _ageing_series(store, limits, Stage.DELETED, before(retention.series_delete_days))
    yield from _ageing_series(store, limits, Stage.THINNED, before(retention.series_downsample_days))
    yield from age_samples(
        database, before(retention.samples_downsample_days), before(retention.samples_delete_days)
    )
    records.delete_gaps(database, before(retention.jobs_delete_days))
    records.delete_audit_entries(database, before(retention.audit_delete_days))
    records.delete_gone_nodes(database, before(retention.nodes_delete_days))
    records.delete_unused_layouts(database, as_of)
    yield Progress("Giving disk space back", 0, None)
    release_space(database)


def _ageing_series(store: Store, limits: Limits, stage: Stage, before: int) -> Iterator[Progress]:
    with store.database.read() as connection:
        due = runs_short_of(connection, stage, before)
    what = "Deleting old jobs' series" if stage == Stage.DELETED else "Downsampling old jobs' series"
    for done, run_id in enumerate(due, 1):
        try:
            parts = final_parts(store, run_id, limits, keeps_charts=stage != Stage.DELETED)
            if make_final(store.database, run_id, parts):
                age_series(store.database, run_id, stage)
        except DamagedError as error:
            if stage == Stage.THINNED:
                log.error("run %s keeps its series: %s", run_id, error)
            elif make_final(store.database, run_id, None):
                log.warning("the report of run %s rests on accounting from now on: %s", run_id, error)
                age_series(store.database, run_id, stage)
        yield Progress(what, done, len(due))


def _finish(work: Iterable[Progress], stop: threading.Event, deadline: float = inf) -> bool:
    """False if it was dropped."""
    return not any(stop.is_set() or time.monotonic() > deadline for _ in work)
