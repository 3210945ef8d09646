"""All of a site's runs, a few at a time."""

from array import array
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import select

from jobgauge.model.run import Run
from jobgauge.series.block import JobSeries
from jobgauge.store.jobs.labels import Tag, read_metadata, read_tags
from jobgauge.store.jobs.run_rows import job_of
from jobgauge.store.queries.facts import text_fact
from jobgauge.store.schema.run_tables import runs
from jobgauge.store.store import Store

_RUNS_PER_QUERY = 200
_IS_COMMAND = text_fact("recording", "id").is_not(None)


class WholeRun(NamedTuple):
    run_id: int
    run: Run  # without its history
    series: JobSeries
    tags: list[Tag]
    metadata: dict[str, str]


def ids_by_start(store: Store) -> Sequence[int]:
    """Without the examples. Within one second, jobs come before commands."""
    query = (
        select(runs.c.id)
        .where(~runs.c.is_example)
        .order_by(runs.c.start_time.nulls_first(), _IS_COMMAND, runs.c.id)
    )
    with store.database.read() as connection:
        return array("q", connection.scalars(query))


def whole_runs(store: Store, run_ids: Sequence[int]) -> Iterator[WholeRun]:
    """Only ended runs come with their series. No transaction stays open, so a server can go on writing."""
    for start in range(0, len(run_ids), _RUNS_PER_QUERY):
        some = list(run_ids[start : start + _RUNS_PER_QUERY])
        with store.database.read() as connection:
            query = select(runs.c.id, runs.c.facts, runs.c.stale).where(runs.c.id.in_(some))
            rows = {row.id: row for row in connection.execute(query)}
            tags, metadata = read_tags(connection, some), read_metadata(connection, some)
        jobs = {run_id: job_of(rows[run_id].facts) for run_id in some if run_id in rows}
        found = {run_id: Run(job, (job,), run_id) for run_id, job in jobs.items()}
        ended = {run_id: job for run_id, job in jobs.items() if job.has_ended}
        # A history that no server has summarised is all stale, and each of its runs would cost six queries.
        stale = {run_id: job for run_id, job in ended.items() if rows[run_id].stale}
        of_stale = store.series_of_stale(stale)
        of_others = store.series_of_each([found[run_id] for run_id in ended if run_id not in stale])
        for run_id, run in found.items():
            series = JobSeries()
            if run_id in ended:
                series = of_stale(run_id) if run_id in stale else next(of_others)
            yield WholeRun(run_id, run, series, tags.get(run_id, []), metadata.get(run_id, {}))
