"""One job's report, and the catalogue of its metrics."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from fastapi import APIRouter, HTTPException, Response

from jobgauge.analysis.arrays.summary import ArraySummary
from jobgauge.analysis.drawing.scope_names import checked_scope
from jobgauge.analysis.report import Report, analyse
from jobgauge.model.catalogue import CATALOGUE
from jobgauge.model.run import Run
from jobgauge.server.api.common import MAX_RUNS_PER_ANSWER, answers, as_json, no_such_job
from jobgauge.server.auth import Viewer
from jobgauge.server.runs.related import informed
from jobgauge.server.runs.run_figures import RunFigures
from jobgauge.server.runs.waiting_tasks import stored_id
from jobgauge.server.site import Site
from jobgauge.server.this_site import ThisSite
from jobgauge.store.retention.job_series import final_among

router = APIRouter()


@dataclass(frozen=True)
class JobReports:
    jobs: list[Report]
    arrays: list[ArraySummary] = field(default_factory=list)  # left out where there is none


@router.get("/jobs/{job_id}", responses=answers(JobReports))
def job_reports(
    site: ThisSite, viewer: Viewer, job_id: str, cluster: str | None = None, scope: str | None = None
) -> Response:
    """The report of each run that answers to the id. `scope` adds each part's figures."""
    scope, job_id = checked_scope(scope), stored_id(site, viewer, job_id, cluster)
    runs = site.store.runs.find(viewer, job_id, cluster, limit=MAX_RUNS_PER_ANSWER + 1)
    if not runs:
        raise no_such_job(job_id)
    if len(runs) > MAX_RUNS_PER_ANSWER:
        raise HTTPException(400, f"job {job_id} has over {MAX_RUNS_PER_ANSWER} runs: ask for single tasks")
    analysed = [(report, run.job) for report, run in zip(_reports(site, runs, scope), runs, strict=True)]
    reports, arrays = informed(site, viewer, analysed, whole_array=job_id)
    return as_json({"jobs": reports, **({"arrays": arrays} if arrays else {})})


@router.get("/metrics", responses=answers(dict[str, list[dict[str, Any]]]))
def metric_catalogue(viewer: Viewer) -> Response:
    """Each metric's name, title, unit, description, scope and aggregation."""
    return as_json({"metrics": [metric._asdict() for metric in CATALOGUE.values()]})


def _reports(site: Site, runs: list[Run], scope: str | None) -> Iterator[Report]:
    """A report cannot say that it is behind, so only a prepared one that is up to date will do."""
    if len(runs) == 1 and scope is None:
        figures = RunFigures(site, runs[0])
        if figures.behind_since is None:
            yield figures.report
            return
    with site.store.database.read() as connection:
        final = final_among(connection, [run.run_id or 0 for run in runs])
    for run, series in zip(runs, site.store.series_of_each(runs), strict=True):
        report = analyse(run, series, site.limits, scope)
        if run.run_id in final:  # what is left of its series gives only the figures of each part
            fresh, report = report, RunFigures(site, run).report
            if scope and series.blocks:
                report = replace(report, scope=scope, metrics=fresh.metrics, filesystems=fresh.filesystems)
        yield report
