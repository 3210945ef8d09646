"""Every sample of one of a run's metrics, for programs."""

from collections.abc import AsyncIterator, Iterable

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import StreamingResponse

from jobgauge.model.errors import BadInputError
from jobgauge.model.text import quoted
from jobgauge.series.as_npy import as_npy, check_size
from jobgauge.server.api.run import Time
from jobgauge.server.runs.prepared import node_hours_of
from jobgauge.server.runs.seen_run import SeenRun
from jobgauge.server.this_site import ThisSite
from jobgauge.slurm.spelling.values import LATEST_TIME

router = APIRouter(prefix="/runs/{run_id}")
_BINARY = "application/octet-stream"
_RISKY_NODE_HOURS = 500  # one metric of a smaller run fits in memory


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
    if (nodes := run.job.node_names) and node_hours_of(run.job) >= _RISKY_NODE_HOURS:
        of_first = site.store.part_of_series(run, [metric], span_ms, nodes[0]).measured
        check_size(len(nodes) * sum(block.values.size for block in of_first))
    blocks = site.store.part_of_series(run, [metric], span_ms).measured
    if not blocks:
        raise HTTPException(404, f"run {run.run_id} has no samples of {quoted(metric)} in that time")
    size, parts = as_npy(sorted(blocks, key=lambda block: block.key))
    # An encoding keeps gzip away, which would take ten times as long as the rest, to save a sixth.
    headers = {"Content-Length": str(size), "Content-Encoding": "identity"}
    return StreamingResponse(_at_once(parts), headers=headers, media_type=_BINARY)


async def _at_once(parts: Iterable[bytes]) -> AsyncIterator[bytes]:
    """Starlette would fetch each part of a plain iterator through a thread."""
    for part in parts:
        yield part
