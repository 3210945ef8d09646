"""The rows of `jobgauge jobs`: from a server, from a data folder, or straight from Slurm."""

import os
import sys
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from jobgauge.model.errors import BadInputError
from jobgauge.model.job_query import JobQuery
from jobgauge.model.job_row import JobRow
from jobgauge.settings import Settings

if TYPE_CHECKING:
    from jobgauge.store.store import Store

_ROWS_PER_PAGE = 10_000


@dataclass
class _Page:
    jobs: list[JobRow]
    next_offset: int | None


def from_server(settings: Settings, query: JobQuery, limit: int | None, mine: bool) -> list[JobRow]:
    from jobgauge.cli.sources.client import Client

    parameters = {
        **filter_parameters(query),
        "sort": query.sort and ("-" if query.descending else "") + query.sort,
        "mine": mine and "true",
        "limit": min(limit or _ROWS_PER_PAGE, _ROWS_PER_PAGE),
    }
    path = f"/jobs?{query_string(parameters)}"
    rows: dict[int | None, JobRow] = {}  # by run, since a new job pushes others onto the next page
    offset: int | None = 0
    with closing(Client(settings)) as client:
        while offset is not None and (limit is None or len(rows) < limit):
            page = client.get(f"{path}&offset={offset}", _Page)
            rows.update((row.run_id, row) for row in page.jobs)
            offset = page.next_offset
    return list(rows.values())[:limit]


def from_folder(settings: Settings, query: JobQuery, limit: int | None) -> list[JobRow]:
    from jobgauge.server.lists.job_rows import find_listing
    from jobgauge.store.access import Identity

    with closing(open_folder(settings)) as store:
        return find_listing(store, settings, Identity("admin"), query, limit).rows()


def open_folder(settings: Settings) -> "Store":
    from jobgauge.store.database import FILE_NAME
    from jobgauge.store.store import Store

    folder = settings.data_folder
    if settings.database:
        return Store(folder, settings.database)
    try:
        (folder / FILE_NAME).stat()  # opening it would make one
    except OSError as error:
        raise BadInputError(f"{folder} is not a data folder that you can read: {error.strerror}") from error
    return Store(folder)


def from_slurm(
    settings: Settings, query: JobQuery, limit: int | None, with_findings: bool
) -> tuple[list[JobRow], list[str]]:
    """The rows, and what they lack."""
    from jobgauge.analysis.job_row import row_of_job
    from jobgauge.series.block import JobSeries
    from jobgauge.slurm.asking.recent import RecentJobs

    recent, series = RecentJobs(query, settings.slurm_timeout), JobSeries()
    # The thread that reads sacct's pipe would else wait 5 ms for each piece, and sacct with it.
    sys.setswitchinterval(0.0005)
    os.environ.setdefault(
        "TZ", ":/etc/localtime"
    )  # the same zone, but sacct no longer checks it for each time
    jobs = recent.find(limit, with_site=with_findings)
    rows = (row_of_job(job, series, settings if with_findings else None) for job in jobs)
    return query.ordered(rows)[:limit], recent.notes


def filter_parameters(query: JobQuery) -> dict[str, object]:
    return {
        "job_id": query.job_ids,
        "user": query.users,
        "account": query.accounts,
        "partition": query.partitions,
        "state": query.states,
        "cluster": query.cluster,
        "since": _in_utc(query.since),
        "until": _in_utc(query.until),
    }


def query_string(parameters: dict[str, object]) -> str:
    return urlencode({name: value for name, value in parameters.items() if value}, doseq=True)


def _in_utc(moment: int | None) -> str | None:
    return None if moment is None else datetime.fromtimestamp(moment, UTC).isoformat()
