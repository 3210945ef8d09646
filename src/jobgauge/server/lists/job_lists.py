"""The list of jobs that pages, the API and downloads share: its parameters and its rows."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import Depends, HTTPException, Query

from jobgauge.analysis.limits import FINDING_IDS
from jobgauge.model.errors import BadInputError
from jobgauge.model.job_query import MAX_NAMES, JobQuery, parse_query
from jobgauge.model.job_refinements import WASTE_COLUMNS, parse_comparisons, parse_sort, statistic_in
from jobgauge.model.job_row import JobRow
from jobgauge.model.text import quoted
from jobgauge.server.api.common import MAX_RUNS_PER_ANSWER, Values
from jobgauge.server.background.summarise import summary_of
from jobgauge.server.lists.job_rows import BacklogError, Listing, find_listing
from jobgauge.server.runs.at_hand import series_of_unsummarised
from jobgauge.server.runs.waiting_tasks import stored_id
from jobgauge.server.site import Site
from jobgauge.store.access import Identity
from jobgauge.store.queries.job_filters import Condition
from jobgauge.store.queries.row_details import RowDetails, read_details

MAX_DOWNLOAD = 100_000
_LONGEST_TEXT = 1000


@dataclass
class DetailedRow(JobRow):
    details: RowDetails


@dataclass
class ListParameters:
    q: str = ""
    job_id: Values = None
    user: Values = None
    account: Values = None
    partition: Values = None
    state: Values = None
    cluster: str | None = None
    since: str | None = None
    until: str | None = None
    finding: Values = None
    tag: Values = None
    app: Values = None
    node: Values = None
    where: Annotated[list[str] | None, Query(description="Such as cpu<30% or mem_used.max>=8G")] = None
    sort: str | None = None
    mine: bool = False

    def query_for(self, viewer: Identity) -> JobQuery:
        """Raises BadInputError."""
        now = int(time.time())
        users = self.user or ([viewer.user] if self.mine and viewer.user else None)
        names = self.job_id, users, self.account, self.partition, self.state, self.cluster
        query = replace(
            parse_query(*names, self.since, self.until, None, now),
            sort=None if self.sort is None else parse_sort(self.sort.removeprefix("-")),
            descending=(self.sort or "").startswith("-"),
            search=_texts([self.q], "search")[0],
            findings=_texts(self.finding, "finding", ","),
            tags=_texts(self.tag, "tag"),
            apps=_texts(self.app, "application", ","),
            nodes=_texts(self.node, "node", ","),
            comparisons=parse_comparisons(self.where or (), now),
        )
        if unknown := set(query.findings) - set(FINDING_IDS):
            raise BadInputError(f"{quoted(min(unknown))} is not a finding such as idle-cpus")
        return query


Parameters = Annotated[ListParameters, Depends()]


def listing_of(
    site: Site, viewer: Identity, query: JobQuery, count: int, also: Sequence[Condition] = ()
) -> Listing:
    query = replace(query, search=stored_id(site, viewer, query.search, query.cluster))
    try:
        return find_listing(site.store, site.limits, viewer, query, count, MAX_RUNS_PER_ANSWER, also)
    except BacklogError as error:
        raise HTTPException(503, str(error)) from error


def figures_in(query: JobQuery) -> list[str]:
    """What it sorts or filters by that no JobRow holds."""
    names = dict.fromkeys((query.sort or "", *(one.column for one in query.comparisons)))
    return [name for name in names if name in WASTE_COLUMNS or statistic_in(name)]


def detailed_rows(listing: Listing, figures: Sequence[str] = ()) -> list[DetailedRow]:
    return [row for batch in detailed_batches(listing, figures) for row in batch]


def detailed_batches(listing: Listing, figures: Sequence[str]) -> Iterator[list[DetailedRow]]:
    for rows in listing.batches():
        with listing.store.database.read() as connection:
            found = read_details(connection, listing.viewer, [row.run_id or 0 for row in rows], figures)
        for run_id, details in found.items():
            _add_verdict(listing, run_id, details)
        yield [DetailedRow(**vars(row), details=found[row.run_id]) for row in rows if row.run_id in found]


def _add_verdict(listing: Listing, run_id: int, details: RowDetails) -> None:
    """A page must not wait until the runs of a large import have had their turn."""
    if details.verdict is None and (run := listing.store.runs.get(listing.viewer, run_id)):
        series_of = series_of_unsummarised(listing.store, {run_id: run.job})
        summary = summary_of(run.job, series_of(run_id), listing.limits)
        details.verdict_level, details.verdict = summary.verdict_level, summary.verdict
        details.sparklines = summary.sparklines


def _texts(given: Sequence[str] | None, kind: str, separator: str | None = None) -> tuple[str, ...]:
    texts = [
        part.strip() for text in given or () for part in (text.split(separator) if separator else [text])
    ]
    if len(texts) > MAX_NAMES:
        raise BadInputError(f"at most {MAX_NAMES} {kind}s can be named at once")
    for text in texts:
        if len(text) > _LONGEST_TEXT or not text.isprintable():
            raise BadInputError(f"a {kind} is printable text of at most {_LONGEST_TEXT:,} characters")
    return tuple(texts)
