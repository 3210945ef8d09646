"""A list of jobs from a store, with the usage of runs that have no summary yet worked out on the spot."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from jobgauge.analysis.job_row import row_of_job
from jobgauge.analysis.limits import Limits
from jobgauge.model.errors import JobgaugeError
from jobgauge.model.job_query import JobQuery
from jobgauge.model.job_row import USAGE_COLUMNS, JobRow
from jobgauge.server.runs.at_hand import series_of_unsummarised
from jobgauge.store.access import Identity
from jobgauge.store.queries.job_filters import LACKS_SUMMARY, Condition, unindexed
from jobgauge.store.queries.job_order import ordered_ids
from jobgauge.store.queries.job_search import (
    RUNS_AT_ONCE,
    Unsummarised,
    count_unsummarised,
    find_unsummarised,
    read_rows,
)
from jobgauge.store.schema.derived_tables import RESOURCES
from jobgauge.store.store import Store


class BacklogError(JobgaugeError):
    """Sorting by usage needs the usage of every run that matches."""


@dataclass(frozen=True)
class Listing:
    """The runs of a list, in its order. Their rows are read when they are wanted."""

    store: Store
    limits: Limits
    viewer: Identity
    runs: Sequence[int | JobRow]  # a run's id, or its row where that was needed to place it

    def part(self, start: int, end: int | None) -> "Listing":
        return replace(self, runs=self.runs[start:end])

    def rows(self) -> list[JobRow]:
        return [row for batch in self.batches() for row in batch]

    def batches(self) -> Iterator[list[JobRow]]:
        """Each in a transaction of its own, so that a slow download holds none open."""
        for start in range(0, len(self.runs), RUNS_AT_ONCE):
            some = self.runs[start : start + RUNS_AT_ONCE]
            with self.store.database.read() as connection:
                found = list(
                    read_rows(connection, self.viewer, [one for one in some if isinstance(one, int)])
                )
            yield [*(one for one in some if isinstance(one, JobRow)), *self._completed(found)]

    def _completed(self, found: list[JobRow | Unsummarised]) -> Iterator[JobRow]:
        series_of = series_of_unsummarised(
            self.store, {one.run_id: one.job for one in found if isinstance(one, Unsummarised)}
        )
        for one in found:
            yield (
                one
                if isinstance(one, JobRow)
                else row_of_job(one.job, series_of(one.run_id), self.limits, one.run_id)
            )


def find_listing(
    store: Store,
    limits: Limits,
    viewer: Identity,
    query: JobQuery,
    count: int | None = None,
    max_backlog: int | None = None,
    also: Sequence[Condition] = (),
) -> Listing:
    """The first `count` runs, or all."""
    with store.database.read() as connection:
        needs_summaries = query.sort in USAGE_COLUMNS or query.sort in RESOURCES
        backlog = needs_summaries and count_unsummarised(connection, viewer, query, 1 + (max_backlog or 0))
        if not backlog:
            return Listing(store, limits, viewer, ordered_ids(connection, viewer, query, count, also))
        if max_backlog is not None and backlog > max_backlog:
            raise BacklogError(
                f"over {max_backlog:,} of these jobs are still being analysed, so they cannot be sorted "
                "by usage yet: narrow the list, or try again later"
            )
        run_ids = ordered_ids(connection, viewer, query, count, [*also, unindexed(~LACKS_SUMMARY)])
        run_ids += (one.run_id for one in find_unsummarised(connection, viewer, query))
    rows = query.ordered(Listing(store, limits, viewer, run_ids).rows())
    return Listing(store, limits, viewer, rows[:count])
