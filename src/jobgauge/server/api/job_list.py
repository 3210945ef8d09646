"""Lists of jobs, by the page or as a download."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import StreamingResponse

from jobgauge.model.job_query import JobQuery
from jobgauge.model.job_row import COLUMNS, JobRow
from jobgauge.render.data.job_list import csv_lines
from jobgauge.server.api.common import MAX_RUNS_PER_ANSWER, USUAL_PAGE, Offset, answers, as_json
from jobgauge.server.auth import Viewer
from jobgauge.server.lists.job_lists import (
    MAX_DOWNLOAD,
    DetailedRow,
    Parameters,
    detailed_batches,
    detailed_rows,
    figures_in,
    listing_of,
)
from jobgauge.server.site import Site
from jobgauge.server.this_site import ThisSite
from jobgauge.store.access import Identity

router = APIRouter()
_DETAIL_COLUMNS = ("run_id", "node_list", "findings", "tags", "verdict")


@dataclass
class JobPage:
    jobs: Sequence[JobRow]
    next_offset: int | None


@dataclass
class JobDownload:
    jobs: list[DetailedRow]


@router.get("/jobs", responses=answers(JobPage))
def job_rows(
    site: ThisSite,
    viewer: Viewer,
    parameters: Parameters,
    details: bool = False,
    offset: Offset = 0,
    limit: Annotated[int, Query(ge=1, le=MAX_RUNS_PER_ANSWER)] = USUAL_PAGE,
) -> Response:
    """A page of the runs that match. With `details`, each also has the key of that name, as in /jobs.json."""
    query, end = parameters.query_for(viewer), offset + limit
    listing = listing_of(site, viewer, query, end + 1)
    page = listing.part(offset, end)
    rows = detailed_rows(page, figures_in(query)) if details else page.rows()
    return as_json(JobPage(rows, end if len(listing.runs) > end else None))


@router.get("/jobs.json", responses=answers(JobDownload))
def jobs_as_json(site: ThisSite, viewer: Viewer, parameters: Parameters) -> Response:
    """All the runs that match, up to 100,000, with their details."""
    batches = _download(site, viewer, parameters.query_for(viewer))

    def parts() -> Iterator[bytes]:
        yield b'{"jobs":['
        for place, batch in enumerate(filter(None, batches)):
            yield (b"," if place else b"") + msgspec.json.encode(batch)[1:-1]
        yield b"]}\n"

    return StreamingResponse(parts(), headers=_saved_as("jobs.json"), media_type="application/json")


@router.get(
    "/jobs.csv",
    response_class=Response,
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
)
def jobs_as_csv(site: ThisSite, viewer: Viewer, parameters: Parameters) -> Response:
    """All the runs that match, up to 100,000, for a spreadsheet."""
    query = parameters.query_for(viewer)
    batches = _download(site, viewer, query)

    def parts() -> Iterator[str]:
        yield csv_lines([[*COLUMNS, *_DETAIL_COLUMNS, *figures_in(query)]])
        yield from (csv_lines(map(_cells, batch)) for batch in batches)

    return StreamingResponse(parts(), headers=_saved_as("jobs.csv"), media_type="text/csv")


def _download(site: Site, viewer: Identity, query: JobQuery) -> Iterator[list[DetailedRow]]:
    listing = listing_of(site, viewer, query, MAX_DOWNLOAD + 1)
    if len(listing.runs) > MAX_DOWNLOAD:  # a cut file would pass for the whole
        raise HTTPException(
            400, f"over {MAX_DOWNLOAD:,} jobs match: narrow the list, as with since and until"
        )
    return detailed_batches(listing, figures_in(query))


def _cells(row: DetailedRow) -> list[Any]:
    details = row.details
    findings = " ".join(finding.id for finding in row.findings)
    tags = ", ".join(f"{tag.type}:{tag.name}" for tag in details.tags)
    own = (value_of(row) for value_of in COLUMNS.values())
    return [*own, row.run_id, details.node_list, findings, tags, details.verdict, *details.figures.values()]


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}
