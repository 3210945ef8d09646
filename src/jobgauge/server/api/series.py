"""Every sample of one of a run's metrics, for programs."""

from fastapi import APIRouter, HTTPException, Response

from jobgauge.model.errors import BadInputError
from jobgauge.model.text import quoted
from jobgauge.series.as_npy import as_npy
from jobgauge.server.api.run import Time
from jobgauge.server.runs.seen_run import SeenRun
from jobgauge.server.this_site import ThisSite
from jobgauge.slurm.values import LATEST_TIME

router = APIRouter(prefix="/runs/{run_id}")
_BINARY = "application/octet-stream"


@router.get(
    "/series.npy",
    response_class=Response,
    responses={200: {"content": {_BINARY: {"schema": {"type": "string", "format": "binary"}}}}},
)
def run_series(site: ThisSite, run: SeenRun, metric: str, start: Time = None, end: Time = None) -> Response:
    """One metric as it was measured, for `numpy.load`. `start` and `end` are epoch seconds."""
    span_ms = (start or 0) * 1000, (LATEST_TIME if end is None else end) * 1000
    if span_ms[0] > span_ms[1]:
        raise BadInputError("the end is before the start")
    blocks = site.store.part_of_series(run, [metric], span_ms).measured
    if not blocks:
        raise HTTPException(404, f"run {run.run_id} has no samples of {quoted(metric)} in that time")
    return Response(as_npy(sorted(blocks, key=lambda block: block.key)), media_type=_BINARY)
