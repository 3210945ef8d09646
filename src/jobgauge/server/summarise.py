"""Keeps each run's summary, and each ended run's archive, up to date."""

import logging
import threading

import msgspec

from jobgauge.analysis.applications.detect import applications_of
from jobgauge.analysis.applications.script import LONGEST_SCRIPT
from jobgauge.analysis.findings import find
from jobgauge.analysis.job_row import row_of_measured
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.measured import measure
from jobgauge.analysis.metrics import statistics_of
from jobgauge.analysis.need import memory_need_of
from jobgauge.analysis.repeats.outcome import outcome_from
from jobgauge.analysis.sparklines import sparklines_of
from jobgauge.analysis.suggestion import suggest
from jobgauge.analysis.verdict import verdict_on
from jobgauge.analysis.waste import waste_of
from jobgauge.model.job import Job
from jobgauge.series.block import JobSeries
from jobgauge.server.runs.prepared import is_large, prepare
from jobgauge.server.site import Site
from jobgauge.store.application_tags import read_scripts
from jobgauge.store.database import StoreError
from jobgauge.store.store import Store
from jobgauge.store.summaries import StaleRun, Summary

log = logging.getLogger(__name__)

RUNS_PER_PASS = 500
# Series wait in memory for their commit, and samples wait while it compresses them.
_SERIES_BYTES_PER_COMMIT = 4 << 20
_RETRY_AFTER_S = 3600

_Made = tuple[StaleRun, Summary, JobSeries]


def keep_summaries(site: Site, stop: threading.Event) -> None:
    site.store.use_rules(site.limits.fingerprint)
    while not stop.wait(0.01 if summarise_stale_runs(site) else 1):
        pass


def summarise_stale_runs(site: Site) -> int:
    return summarise_some(site.store, site.limits)


def summarise_some(store: Store, limits: Limits) -> int:
    """One pass over some of the stale runs. Returns how many it took."""
    stale_runs = store.stale_runs(RUNS_PER_PASS)
    if not stale_runs:
        return 0
    series_of = store.series_of_stale({stale.run_id: stale.job for stale in stale_runs})
    with store.database.read() as connection:
        scripts = read_scripts(connection, [stale.run_id for stale in stale_runs], LONGEST_SCRIPT)
    made: list[_Made] = []
    held_bytes = 0
    for stale in stale_runs:
        try:
            series = series_of(stale.run_id)
            if is_large(series):
                prepare(store, stale.run_id, stale.job, series, limits)
            made.append((stale, summary_of(stale.job, series, limits, scripts.get(stale.run_id)), series))
        except Exception as error:
            _put_off(store, stale, error)
            continue
        held_bytes += sum(block.values.nbytes for block in series.blocks)
        if held_bytes >= _SERIES_BYTES_PER_COMMIT:
            _save(store, made)
            made, held_bytes = [], 0
    if made:
        _save(store, made)
    return len(stale_runs)


def _save(store: Store, made: list[_Made]) -> None:
    try:
        store.save_summaries(made)
    except Exception as error:
        if len(made) == 1 or isinstance(error, StoreError):
            _put_off(store, made[0][0], error)
        else:
            for one in made:
                _save(store, [one])


def _put_off(store: Store, stale: StaleRun, error: Exception) -> None:
    """One run must not hold up the others. A failure of the database is not that run's."""
    if isinstance(error, StoreError):
        raise error
    log.error("cannot summarise job %s", stale.job.job_id, exc_info=error)
    store.postpone_summary(stale, _RETRY_AFTER_S)


def summary_of(job: Job, series: JobSeries, limits: Limits, script: str | None = None) -> Summary:
    """Only the parts of a report that it needs."""
    measured, own_limits = measure(job, series), limits.of_partition(job.partition)
    findings = find(measured, own_limits)
    verdict = verdict_on(measured, findings, own_limits)
    row, suggestion = row_of_measured(measured, findings), suggest(measured, findings, own_limits)
    outcome = outcome_from(job, row, memory_need_of(measured), findings, suggestion, limits)
    return Summary(
        rules=limits.fingerprint,
        verdict_level=verdict.level,
        verdict=verdict.text,
        outcome=msgspec.json.encode(outcome).decode(),
        row=row,
        waste=waste_of(measured, findings, own_limits),
        metrics=statistics_of(series),
        sparklines=sparklines_of(row, series),
        applications=applications_of(job, series, script, limits.application_rules),
    )
