"""The run that a route's path names, if the viewer may see it."""

from typing import Annotated

from fastapi import Depends, HTTPException, Path

from jobgauge.model.run import Run
from jobgauge.server.api.common import MAX_ID
from jobgauge.server.auth import Viewer
from jobgauge.server.runs.run_labels import RunLabels
from jobgauge.server.this_site import ThisSite


def seen_run(site: ThisSite, viewer: Viewer, run_id: Annotated[int, Path(ge=0, le=MAX_ID)]) -> Run:
    run = site.store.runs.get(viewer, run_id)
    if run is None:
        raise HTTPException(404, f"there is no run {run_id} that you may see")
    return run


SeenRun = Annotated[Run, Depends(seen_run)]


def _labels(site: ThisSite, viewer: Viewer, run: SeenRun) -> RunLabels:
    return RunLabels(site.store.database, viewer, run)


LabelsOfRun = Annotated[RunLabels, Depends(_labels)]
