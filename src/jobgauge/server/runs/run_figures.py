"""One run's report, charts and roofline: as they were prepared, or else from its samples."""

import time
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from jobgauge.analysis.drawing.charts import Chart, charts_of, with_companions
from jobgauge.analysis.drawing.roofline import Roofline, roofline_of
from jobgauge.analysis.findings import find
from jobgauge.analysis.findings.finding import Finding
from jobgauge.analysis.history.timeline import timeline_of
from jobgauge.analysis.measured import measure
from jobgauge.analysis.report import Report, analyse, snapshots_of
from jobgauge.clustercockpit.ceilings import ceilings_of
from jobgauge.model.run import Run
from jobgauge.series.block import JobSeries, Span
from jobgauge.server.runs.prepared import Overview, is_large, is_likely_large, read_charts, read_overview
from jobgauge.server.site import Site
from jobgauge.store.derived.stale_runs import AT_ONCE, WATCHED, hurry
from jobgauge.store.derived.summaries import pause_after
from jobgauge.store.jobs.cluster_configs import read_cluster_configs


class RunFigures:
    def __init__(self, site: Site, run: Run) -> None:
        """`run` is as its viewer may see it."""
        self._site, self._run, self._run_id = site, run, run.run_id or 0
        # Whatever thresholds made it: they are those of the server that keeps the summaries.
        self._overview, self._is_stale = read_overview(site.store, self._run_id)
        # A running job that someone watches is renewed before the others, and also where no follower polls.
        if self._overview and run.job.is_active and time.time() >= _due_at(self._overview, run):
            hurry(site.store.database, self._run_id, WATCHED)

    def must_wait(self) -> bool:
        """Whether it is too large to read now, and is yet to be prepared. If so, that is hurried."""
        store, job = self._site.store, self._run.job
        if self._overview or not (self._is_stale or job.is_active) or not is_likely_large(job):
            return False
        if not store.runs_with_series({self._run_id: job}):
            return False
        hurry(store.database, self._run_id, AT_ONCE)
        return True

    @property
    def is_prepared(self) -> bool:
        return self._overview is not None

    @property
    def behind_since(self) -> int | None:
        """When the figures were made, if more may be known by now."""
        is_behind = self._is_stale or self._run.job.is_active
        return self._overview.made_at if self._overview and is_behind else None

    @cached_property
    def report(self) -> Report:
        run = self._run
        if self._overview is None:
            return analyse(run, self._series, self._site.limits)
        return replace(
            self._overview.report,
            run_id=run.run_id,
            command=run.job.command,  # which not every viewer may see
            timeline=timeline_of(run),
            snapshots=snapshots_of(run),
        )

    def charts(
        self, scope: str | None, metrics: Collection[str] = (), span_ms: Span | None = None
    ) -> list[Chart]:
        """Of all metrics, unless some are named. A span needs them named."""
        if self._overview and self._overview.scopes and span_ms is None:
            wanted = {
                name: own for name, own in self._overview.scopes.items() if not metrics or name in metrics
            }
            return read_charts(self._site.store, self._run_id, wanted, scope)
        if self._overview and span_ms:
            series = self._site.store.part_of_series(self._run, with_companions(metrics), span_ms)
        else:
            series = self._series.part(with_companions(metrics), span_ms) if metrics else self._series
        return charts_of(series, self._run.job, scope, self._findings)

    def roofline(self) -> Roofline | None:
        job = self._run.job
        found = (
            self._overview.roofline
            if self._overview and self._overview.scopes
            else roofline_of(job, self._series)
        )
        if found is None:
            return None
        with self._site.store.database.read() as connection:
            config = read_cluster_configs(connection).get(job.cluster or "")
        return replace(found, ceilings=ceilings_of(config, job)) if config else found

    @cached_property
    def _series(self) -> JobSeries:
        series = self._site.store.series_of(self._run)
        if is_large(series):  # it may have come with its summary, as from an archive
            hurry(self._site.store.database, self._run_id, AT_ONCE)
        return series

    @property
    def _findings(self) -> list[Finding]:
        if self._overview or "report" in vars(self):
            return self.report.findings
        job = self._run.job
        return find(measure(job, self._series), self._site.limits.of_partition(job.partition))


def _due_at(overview: Overview, run: Run) -> float:
    return overview.made_at + pause_after(overview.made_at - (run.job.start_time or overview.made_at))
