"""Makes the summaries of stale runs, and the archives of those that have ended."""

import logging
import time
from collections.abc import Callable, Sequence
from functools import partial
from math import inf
from operator import attrgetter
from threading import Event

import msgspec

from jobgauge.analysis.applications.detect import applications_of
from jobgauge.analysis.applications.script import LONGEST_SCRIPT
from jobgauge.analysis.drawing.sparklines import sparklines_of
from jobgauge.analysis.job_row import row_of_measured
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.repeats.outcome import outcome_from
from jobgauge.analysis.report import Judgement, Report, analyse, judge
from jobgauge.analysis.suggestions.need import memory_need_of
from jobgauge.analysis.usage.metrics import statistics_of
from jobgauge.analysis.waste.per_run import waste_of
from jobgauge.model.job import Job
from jobgauge.model.run import Run
from jobgauge.series.block import JobSeries
from jobgauge.series.spilling import spilled
from jobgauge.server.runs.prepared import is_large, is_likely_large, node_hours_of, prepare
from jobgauge.server.site import Site
from jobgauge.store.database import StoreError
from jobgauge.store.derived.archive import WEIGHT_PER_COMMIT, weight_of
from jobgauge.store.derived.stale_runs import StaleRun, note_attempts, postpone
from jobgauge.store.derived.summaries import Summary
from jobgauge.store.jobs.application_tags import read_scripts
from jobgauge.store.store import Store

log = logging.getLogger(__name__)

RUNS_PER_PASS = 500
RETRY_AFTER_S = 3600
_RETRY_WHILE_AWAY_S = 30
_RISKY_NODE_HOURS = 10  # a smaller run cannot use up the memory, and is not worth a commit beforehand

_Made = tuple[StaleRun, Summary, JobSeries]


def summarise_stale_runs(site: Site) -> int:
    return summarise_some(site.store, site.limits)


def summarise_some(store: Store, limits: Limits) -> int:
    """One pass over some of the stale runs, whatever their size. Returns how many it took."""
    return summarise_runs(store, limits, store.stale_runs(RUNS_PER_PASS))


def summarise_runs(
    store: Store, limits: Limits, due: Sequence[StaleRun], stop: Event | None = None, until: float = inf
) -> int:
    """Returns how many it took before the monotonic time `until`. After `stop` it saves nothing."""
    if not due:
        return 0
    jobs = {stale.run_id: stale.job for stale in due}
    with_series = store.runs_with_series(jobs)
    with store.database.read() as connection:
        scripts = read_scripts(connection, list(jobs), LONGEST_SCRIPT)
    made: list[_Made] = []
    weight = 0
    for taken, stale in enumerate(due, 1):
        read = partial(store.joined_series, stale.run_id, stale.job) if stale.run_id in with_series else None
        if one := _attempt(store, limits, stale, read, scripts.get(stale.run_id)):
            made.append(one)
            weight += weight_of(one[2].blocks)
        if stop and stop.is_set():
            break
        is_last = taken == len(due) or time.monotonic() >= until
        if made and (is_last or weight >= WEIGHT_PER_COMMIT):
            _save(store, made)
            made, weight = [], 0
        if is_last:
            break
    return taken


def summarise_alone(stale: StaleRun, limits: Limits, store: Store) -> None:
    """A huge run, whose values are kept in a file."""
    folder = None if store.database.is_postgresql else store.database.folder
    with store.database.read() as connection:
        script = read_scripts(connection, [stale.run_id], LONGEST_SCRIPT).get(stale.run_id)
    by_node = store.series_by_node(stale.run_id, stale.job)
    if one := _attempt(store, limits, stale, partial(spilled, by_node, folder), script):
        _save(store, [one])


def _attempt(
    store: Store, limits: Limits, stale: StaleRun, read: Callable[[], JobSeries] | None, script: str | None
) -> _Made | None:
    job = stale.job
    if read and (stale.attempts or node_hours_of(job) >= _RISKY_NODE_HOURS):
        with store.database.write() as connection:  # if this process dies of it, the next one must know
            note_attempts(connection, stale.run_id, stale.attempts + 1)
    try:
        series = read() if read else JobSeries()
        judged, report = judge(job, series, limits), None
        if is_large(series) or (read and is_likely_large(job)):
            report = analyse(Run.first_seen(job), series, limits, judged=judged)
            prepare(store, stale.run_id, job, series, report)
        return stale, summary_of(job, series, limits, script, judged, report), series
    except Exception as error:
        _put_off(store, stale, error)
        return None


def _save(store: Store, made: list[_Made]) -> None:
    try:
        store.save_summaries(made)
    except Exception as error:
        if len(made) == 1:
            _put_off(store, made[0][0], error)
        else:
            for one in made:
                _save(store, [one])


def _put_off(store: Store, stale: StaleRun, error: Exception) -> None:
    """One run must not hold up the others. If the whole database is away, this fails too."""
    is_away = isinstance(error, StoreError)  # as its shard may be
    with store.database.write() as connection:
        note_attempts(connection, stale.run_id, 0)
        postpone(connection, [stale.run_id], _RETRY_WHILE_AWAY_S if is_away else RETRY_AFTER_S)
    if is_away:
        log.error("a summary must wait: %s", error)
    else:
        log.error("cannot summarise job %s", stale.job.job_id, exc_info=error)


def summary_of(
    job: Job,
    series: JobSeries,
    limits: Limits,
    script: str | None = None,
    judged: Judgement | None = None,
    report: Report | None = None,
) -> Summary:
    """Only the parts of a report that it needs. `judged` and `report` save work where they are at hand."""
    measured, findings, suggestion, verdict = judged or judge(job, series, limits)
    row = row_of_measured(measured, findings)
    outcome = outcome_from(job, row, memory_need_of(measured), findings, suggestion, limits)
    return Summary(
        rules=limits.fingerprint,
        verdict_level=verdict.level,
        verdict=verdict.text,
        outcome=msgspec.json.encode(outcome).decode(),
        row=row,
        waste=waste_of(measured, findings, limits.of_partition(job.partition)),
        metrics=_statistics_in(report, series) if report else statistics_of(series),
        sparklines=sparklines_of(row, series),
        applications=applications_of(job, series, script, limits.application_rules),
    )


def _statistics_in(report: Report, series: JobSeries) -> dict[str, tuple[float, float, float]]:
    return {name: attrgetter("avg", "min", "max")(report.metrics[name]) for name in series.metrics}
