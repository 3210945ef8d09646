"""An array as a whole."""

from dataclasses import dataclass

from fastapi import APIRouter, Response

from jobgauge.analysis.arrays.summary import ArraySummary
from jobgauge.server.api.common import answers, as_json
from jobgauge.server.auth import Viewer
from jobgauge.server.runs.arrays import seen_arrays
from jobgauge.server.this_site import ThisSite

router = APIRouter()


@dataclass(frozen=True)
class Arrays:
    arrays: list[ArraySummary]


@router.get("/arrays/{array_id}", responses=answers(Arrays))
def arrays(site: ThisSite, viewer: Viewer, array_id: str, cluster: str | None = None) -> Response:
    """Its distributions, outliers and failures, and one request for all. `/jobs?job_id=` lists its tasks."""
    return as_json(Arrays(seen_arrays(site, viewer, array_id, cluster)))
