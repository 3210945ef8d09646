"""The report and the charts of a run that has too many samples to read for each request."""

import time
from collections import defaultdict
from dataclasses import dataclass, replace

import msgspec
from sqlalchemy import select

from jobgauge.analysis.drawing.charts import EVERY_SCOPE, Chart, charts_of, scopes_to_draw
from jobgauge.analysis.drawing.roofline import Roofline, roofline_of
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.report import Report, analyse
from jobgauge.model.job import Job
from jobgauge.model.run import Run
from jobgauge.series.block import JobSeries
from jobgauge.store.derived import prepared
from jobgauge.store.derived.archive import read_archive
from jobgauge.store.jobs.run_rows import job_of
from jobgauge.store.schema.run_tables import runs
from jobgauge.store.store import Store

LARGE_VALUES = 4_000_000  # up to half a second for a page, so that it takes under one beside ingest
LARGE_NODE_HOURS = 100  # of an agent's usual samples, these make a job large
_VALUES_PER_BLOCK = 2000  # which take as long as a block itself, however short
_OVERVIEW = "overview"


@dataclass(frozen=True)
class Overview:
    made_at: int
    report: Report
    scopes: dict[str, list[str]]  # of each metric's charts, first the one at which it was measured
    roofline: Roofline | None


def is_large(series: JobSeries) -> bool:
    return sum(block.values.size + _VALUES_PER_BLOCK for block in series.blocks) >= LARGE_VALUES


def node_hours_of(job: Job) -> float:
    """A guess at the work on its samples, before any is read. Each node weighs two hours more."""
    return (job.nodes or len(job.node_names) or 1) * ((job.elapsed_s or 0) / 3600 + 2)


def is_likely_large(job: Job) -> bool:
    return node_hours_of(job) >= LARGE_NODE_HOURS


def prepare(store: Store, run_id: int, job: Job, series: JobSeries, report: Report) -> None:
    made_at = int(time.time())
    documents: dict[str, object] = {}
    scopes = defaultdict(list)
    for chart in charts_of(series, job, EVERY_SCOPE, report.findings):
        documents[_chart_name(chart.metric, chart.scope)] = chart
        scopes[chart.metric].append(chart.scope)
    documents[_OVERVIEW] = Overview(made_at, report, scopes, roofline_of(job, series))
    parts = {name: prepared.packed_part(msgspec.json.encode(one)) for name, one in documents.items()}
    with store.database.write() as connection:
        prepared.write_parts(connection, run_id, parts)


def final_parts(store: Store, run_id: int, limits: Limits, keeps_charts: bool) -> dict[str, bytes] | None:
    """The report that a run keeps once its series are thinned or gone. None if what it has can stay."""
    overview, _ = read_overview(store, run_id)
    if overview and keeps_charts:
        return None
    if overview is None:
        with store.database.read() as connection:
            facts = connection.scalar(select(runs.c.facts).filter_by(id=run_id))
            series = read_archive(connection, run_id)
        if facts is None:
            return None
        report = analyse(Run.first_seen(job_of(facts)), series, limits)
        overview = Overview(int(time.time()), report, {}, None)
    return {_OVERVIEW: prepared.packed_part(msgspec.json.encode(replace(overview, scopes={}, roofline=None)))}


def read_overview(store: Store, run_id: int) -> tuple[Overview | None, bool]:
    """Also whether the run has changed since its summary."""
    with store.database.read() as connection:
        document = prepared.read_parts(connection, run_id, [_OVERVIEW]).get(_OVERVIEW)
        is_stale = prepared.is_stale(connection, run_id)
    try:
        return msgspec.json.decode(document, type=Overview) if document else None, is_stale
    except msgspec.DecodeError:  # another release made it
        return None, is_stale


def read_charts(store: Store, run_id: int, scopes: dict[str, list[str]], scope: str | None) -> list[Chart]:
    """`scopes` are an overview's, or some of them."""
    names = [
        _chart_name(metric, one)
        for metric, available in scopes.items()
        for one in scopes_to_draw(scope, available[0], available)
    ]
    with store.database.read() as connection:
        documents = prepared.read_parts(connection, run_id, names)
    return [msgspec.json.decode(documents[name], type=Chart) for name in names if name in documents]


def _chart_name(metric: str, scope: str) -> str:
    return f"chart {scope} {metric}"
