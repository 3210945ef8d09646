"""What a job's page shows of one run, beyond its report."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Response

from jobgauge.analysis.drawing.charts import EVERY_SCOPE, Chart
from jobgauge.analysis.drawing.roofline import Roofline
from jobgauge.analysis.drawing.scope_names import checked_scope
from jobgauge.analysis.history.snapshot_changes import SnapshotChanges, changes_of
from jobgauge.model.errors import BadInputError
from jobgauge.model.submission import Submission
from jobgauge.server.api.common import USUAL_PAGE, answers, as_json, paged
from jobgauge.server.auth import Viewer
from jobgauge.server.runs.run_figures import RunFigures
from jobgauge.server.runs.seen_run import SeenRun
from jobgauge.server.this_site import ThisSite
from jobgauge.slurm.spelling.values import LATEST_TIME
from jobgauge.store.jobs.submissions import read_submission
from jobgauge.store.queries.nearby_runs import Neighbour, OtherRun, neighbours_of, other_runs_of

router = APIRouter(prefix="/runs/{run_id}")
MAX_METRICS = 12
Time = Annotated[int | None, Query(ge=0, le=LATEST_TIME)]
_Offset = Annotated[int, Query(ge=0, le=100_000)]
_Limit = Annotated[int, Query(ge=1, le=USUAL_PAGE)]


@dataclass(frozen=True)
class RunCharts:
    charts: list[Chart]


@dataclass(frozen=True)
class RunRoofline:
    roofline: Roofline | None


@dataclass(frozen=True)
class RunSnapshots:
    snapshots: list[SnapshotChanges]


@dataclass(frozen=True)
class Neighbours:
    neighbours: list[Neighbour]
    next_offset: int | None


@dataclass(frozen=True)
class OtherRuns:
    runs: list[OtherRun]
    next_offset: int | None


_Choice = tuple[str | None, list[str], tuple[int, int] | None]


def _chart_choice(
    scope: str | None = None,
    metric: Annotated[list[str] | None, Query(max_length=MAX_METRICS)] = None,
    start: Time = None,
    end: Time = None,
) -> _Choice:
    scope = scope if scope == EVERY_SCOPE else checked_scope(scope)
    span_ms = None
    if start is not None or end is not None:
        span_ms = (start or 0) * 1000, (LATEST_TIME if end is None else end) * 1000
        if not metric or span_ms[0] > span_ms[1]:
            raise BadInputError("a zoom needs a metric, and an end that is not before its start")
    return scope, metric or [], span_ms


ChartChoice = Annotated[_Choice, Depends(_chart_choice)]


@router.get("/charts", responses=answers(RunCharts))
def run_charts(site: ThisSite, run: SeenRun, choice: ChartChoice) -> Response:
    """A chart for each metric, or for those named. `start` and `end`, in epoch seconds, zoom in on them."""
    return as_json(RunCharts(RunFigures(site, run).charts(*choice)))


@router.get("/roofline", responses=answers(RunRoofline))
def run_roofline(site: ThisSite, run: SeenRun) -> Response:
    """The nodes' floating-point rates against their memory traffic, where both were measured."""
    return as_json(RunRoofline(RunFigures(site, run).roofline()))


@router.get("/script", responses=answers(Submission))
def run_script(site: ThisSite, viewer: Viewer, run: SeenRun) -> Response:
    """The batch script and the submit line, for the owner and staff."""
    with site.store.database.read() as connection:
        submission = read_submission(connection, viewer, run)
    if submission is None:
        raise HTTPException(403, "only a job's owner and staff see its script")
    return as_json(submission)


@router.get("/snapshots", responses=answers(RunSnapshots))
def run_snapshots(run: SeenRun) -> Response:
    """What changed in Slurm's details, and when it was seen."""
    return as_json(RunSnapshots(changes_of(run)))


@router.get("/neighbours", responses=answers(Neighbours))
def run_neighbours(
    site: ThisSite, viewer: Viewer, run: SeenRun, offset: _Offset = 0, limit: _Limit = USUAL_PAGE
) -> Response:
    """The jobs that shared its nodes. Those that you may not see are not named."""
    with site.store.database.read() as connection:
        found = neighbours_of(connection, viewer, run, offset, limit + 1)
    return as_json(Neighbours(*paged(found, offset, limit)))


@router.get("/others", responses=answers(OtherRuns))
def other_runs(
    site: ThisSite, viewer: Viewer, run: SeenRun, offset: _Offset = 0, limit: _Limit = USUAL_PAGE
) -> Response:
    """Other runs with its id, and then its owner's latest with its name."""
    with site.store.database.read() as connection:
        found = other_runs_of(connection, viewer, run, offset, limit + 1)
    return as_json(OtherRuns(*paged(found, offset, limit)))
