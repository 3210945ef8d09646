"""The series of the jobs that a command looked up in Slurm, straight from Prometheus."""

import sys
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing

from jobgauge.cli.sources.saved_input import Bar, tell
from jobgauge.model.job import Job
from jobgauge.prometheus.client import UnavailableError
from jobgauge.prometheus.settings import PrometheusSettings
from jobgauge.prometheus.source import Source
from jobgauge.series.block import JobSeries

MOST_RUNS = 200


def series_of_each(
    jobs: Sequence[Job], named: Collection[str], settings: PrometheusSettings
) -> list[JobSeries]:
    """Saved text is not asked about: it may be of another cluster."""
    places = [
        place
        for place, job in enumerate(jobs)
        if job.verified and job.start_time and any(map(job.answers_to, named))
    ]
    if len(places) > MOST_RUNS:
        tell(f"Prometheus is asked about only the first {MOST_RUNS} of these {len(places):,} runs")
    found, notes = [JobSeries()] * len(jobs), dict[str, None]()
    with closing(Source(settings)) as source, closing(Bar()) as bar:
        if len(places) > 1 and sys.stderr.isatty():
            bar.start()
        fetched = _fetched(source, [jobs[place] for place in places[:MOST_RUNS]], notes)
        for done, (place, series) in enumerate(zip(places, fetched, strict=False), 1):
            found[place] = series
            bar.show("Asking Prometheus", done, min(len(places), MOST_RUNS))
    for note in notes:
        tell(note)
    return found


def _fetched(source: Source, jobs: list[Job], notes: dict[str, None]) -> Iterator[JobSeries]:
    now, done = int(time.time()), 0
    try:
        for job in jobs:
            series, done = source.series_of(job, now), done + 1
            for metric, cause in source.bad_queries.items():
                notes[f"the query for {metric} failed. {cause}"] = None
            yield series
    except UnavailableError as error:
        notes[f"series are missing. {error}"] = None
        yield from (source.lacking(job, now, str(error)) for job in jobs[done:])
