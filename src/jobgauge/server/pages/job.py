"""A job's page."""

import time
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response

from jobgauge.analysis.drawing.scope_names import checked_scope
from jobgauge.analysis.history.snapshot_changes import changes_of
from jobgauge.model.job import Job, base_id
from jobgauge.model.run import Run
from jobgauge.render.pages.roofline_plot import roofline_plot
from jobgauge.render.pages.run_cards import changes_in_words, energy_card
from jobgauge.server.api.common import MAX_ID, no_such_job
from jobgauge.server.auth import Viewer
from jobgauge.server.runs.related import informed
from jobgauge.server.runs.run_figures import RunFigures
from jobgauge.server.runs.run_labels import MAX_NOTE_LENGTH, MAX_TAG_LENGTH, RunLabels
from jobgauge.server.runs.waiting_tasks import stored_id
from jobgauge.server.site import Site
from jobgauge.server.this_site import ThisSite
from jobgauge.server.views import page, redirect, root_of
from jobgauge.store.access import Identity
from jobgauge.store.jobs.submissions import read_submission
from jobgauge.store.queries.nearby_runs import is_example, latest_runs, neighbours_of, other_runs_of
from jobgauge.store.samples.gaps import gaps_of_job

router = APIRouter()
_MOST_LISTED = 8
_REFRESH_S, _WAITING_REFRESH_S, _PREPARED_REFRESH_S = 2, 5, 20
_LAST_FIGURES_S = 120  # accounting's totals and the last samples follow a job's end


@router.get("/jobs/{job_id}")
def job_page(
    request: Request,
    site: ThisSite,
    viewer: Viewer,
    job_id: str,
    cluster: str | None = None,
    run: Annotated[int | None, Query(ge=0, le=MAX_ID)] = None,
    scope: str | None = None,
) -> Response:
    scope, job_id = checked_scope(scope), stored_id(site, viewer, job_id, cluster)
    if run is None:
        with site.store.database.read() as connection:
            latest = latest_runs(connection, viewer, job_id, cluster)
        if len(latest) > 1 and all("_" in typed for typed in latest):
            query = f"?{urlencode({'cluster': cluster})}" if cluster else ""
            return redirect(request, f"/arrays/{base_id(next(iter(latest)))}{query}")
        if len(latest) > 1:  # such as a heterogeneous job
            return redirect(request, f"/jobs?{urlencode({'q': job_id})}")
        run = next(iter(latest.values()), 0)
    chosen = site.store.runs.get(viewer, run)
    if chosen is None or not chosen.job.answers_to(job_id):
        raise no_such_job(job_id)
    return run_page(request, site, viewer, chosen, scope, f"/runs/{run}")


def run_page(
    request: Request, site: Site, viewer: Identity, run: Run, scope: str | None, api_path: str
) -> Response:
    """`run` is as the store gave it to this viewer, `scope` is checked, and `api_path` is below /api/v1."""
    figures, is_shared = RunFigures(site, run), viewer.shared_run is not None
    if figures.must_wait():
        waiting = page(request, "job_waiting.html", job=run.job)
        waiting.headers["Refresh"] = str(_WAITING_REFRESH_S)
        return waiting
    (report,), _ = informed(site, viewer, [(figures.report, run.job)])
    with site.store.database.read() as connection:
        stored = {
            "submission": None if run.job.recording else read_submission(connection, viewer, run),
            "neighbours": neighbours_of(connection, viewer, run, 0, _MOST_LISTED + 1),
            "other_runs": other_runs_of(connection, viewer, run, 0, _MOST_LISTED),
            "gaps": gaps_of_job(connection, run.job),
            "is_example": is_example(connection, run),
        }
    roofline = figures.roofline()
    refresh_s = _PREPARED_REFRESH_S if figures.is_prepared else _REFRESH_S
    return page(
        request,
        "job.html",
        200,
        refresh_s if _may_change(run.job) or figures.behind_since else 0,
        report=report,
        charts=figures.charts(scope),
        scope=scope,
        chart_source=f"{root_of(request)}/api/v1{api_path}/charts",
        defers_heatmaps=figures.is_prepared,
        behind_since=figures.behind_since,
        is_shared=is_shared,
        roofline=roofline,
        plot=roofline and roofline_plot(roofline),
        energy=energy_card(report),
        snapshots=[(one.time, changes_in_words(one)) for one in changes_of(run)],
        labels=RunLabels(site.store.database, viewer, run).read(),
        most={"listed": _MOST_LISTED, "tag": MAX_TAG_LENGTH, "note": MAX_NOTE_LENGTH},
        **stored,
    )


def _may_change(job: Job) -> bool:
    return job.is_active or time.time() - (job.end_time or job.observed_at) < _LAST_FIGURES_S
