"""The runs that a request names for comparison."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query
from pydantic import Field

from jobgauge.analysis.comparison.compare import MOST_RUNS
from jobgauge.analysis.comparison.overlay import Overlay, overlay_of
from jobgauge.analysis.report import Report
from jobgauge.model.errors import BadInputError
from jobgauge.model.run import Run
from jobgauge.server.api.common import MAX_ID
from jobgauge.server.auth import Viewer
from jobgauge.server.runs.run_figures import RunFigures
from jobgauge.server.runs.seen_run import seen_run
from jobgauge.server.site import Site
from jobgauge.server.this_site import ThisSite

_ALL_THE_TIME = (0, 2**62)


@dataclass(frozen=True)
class Compared:
    site: Site
    runs: list[Run]

    def reports(self) -> list[Report]:
        return [RunFigures(self.site, run).report for run in self.runs]

    def overlay(self, metric: str) -> Overlay:
        read = self.site.store.part_of_series
        return overlay_of(
            metric, ((run.job.start_time, read(run, [metric], _ALL_THE_TIME)) for run in self.runs)
        )


def _named(
    site: ThisSite,
    viewer: Viewer,
    run: Annotated[list[Annotated[int, Field(ge=0, le=MAX_ID)]] | None, Query()] = None,
) -> Compared:
    run_ids = dict.fromkeys(run or ())
    if len(run_ids) > MOST_RUNS:
        raise BadInputError(f"at most {MOST_RUNS} runs can be compared at once, not {len(run_ids):,}")
    return Compared(site, [seen_run(site, viewer, run_id) for run_id in run_ids])


ComparedRuns = Annotated[Compared, Depends(_named)]
