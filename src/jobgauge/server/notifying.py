"""Lets notices say what the site's pages say."""

from dataclasses import replace
from functools import partial

from jobgauge.analysis.report import Report
from jobgauge.model.run import Run
from jobgauge.notify.context import Context
from jobgauge.server.runs.prepared import read_overview
from jobgauge.server.runs.related import informed
from jobgauge.server.site import Site


def context_of(site: Site) -> Context:
    return Context(site.store, site.limits, site.notify, partial(informed, site), partial(_prepared, site))


def _prepared(site: Site, run: Run) -> Report | None:
    overview, is_stale = read_overview(site.store, run.run_id or 0)
    if overview is None or (is_stale and not run.job.is_active):
        return None
    return replace(overview.report, run_id=run.run_id)
