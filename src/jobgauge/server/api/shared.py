"""What the holder of a share link may read. The link's secret is the only credential."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Response

from jobgauge.model.run import Run
from jobgauge.server.api import run as of_run
from jobgauge.server.api.common import answers, as_json
from jobgauge.server.api.job import JobReports
from jobgauge.server.runs.run_figures import RunFigures
from jobgauge.server.this_site import ThisSite
from jobgauge.store.people.shares import holder_of

router = APIRouter(prefix="/shared/{secret}")
_WITHOUT_TOKEN: dict[str, object] = {"security": []}


def _shared(site: ThisSite, secret: str) -> Run:
    with site.store.database.read() as connection:
        holder = holder_of(connection, secret)
    run = site.store.runs.get(holder, holder.shared_run or 0) if holder else None
    if run is None:
        raise HTTPException(404, "this link has expired or been revoked, or is incomplete")
    return run


SharedRun = Annotated[Run, Depends(_shared)]


@router.get("", responses=answers(JobReports), openapi_extra=_WITHOUT_TOKEN)
def shared_report(site: ThisSite, run: SharedRun) -> Response:
    """The report of the run that a link shares."""
    return as_json({"jobs": [RunFigures(site, run).report]})


@router.get("/charts", responses=answers(of_run.RunCharts), openapi_extra=_WITHOUT_TOKEN)
def shared_charts(site: ThisSite, run: SharedRun, choice: of_run.ChartChoice) -> Response:
    """As a run's own charts."""
    return of_run.run_charts(site, run, choice)


@router.get("/roofline", responses=answers(of_run.RunRoofline), openapi_extra=_WITHOUT_TOKEN)
def shared_roofline(site: ThisSite, run: SharedRun) -> Response:
    """As a run's own roofline."""
    return of_run.run_roofline(site, run)


@router.get("/snapshots", responses=answers(of_run.RunSnapshots), openapi_extra=_WITHOUT_TOKEN)
def shared_snapshots(run: SharedRun) -> Response:
    """As a run's own snapshots."""
    return of_run.run_snapshots(run)
