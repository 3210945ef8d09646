"""The array that a route's path names, as far as the viewer may see it."""

from fastapi import HTTPException

from jobgauge.analysis.arrays.summary import ArraySummary
from jobgauge.model.job import is_job_id
from jobgauge.model.text import quoted
from jobgauge.server.runs.related import array_summaries
from jobgauge.server.site import Site
from jobgauge.store.access import Identity
from jobgauge.store.queries.related import tasks_of


def seen_arrays(site: Site, viewer: Identity, number: str, cluster: str | None) -> list[ArraySummary]:
    """Clusters count on their own, so there may be several. None of a single task, or of too many."""
    if is_job_id(number) and number.isdecimal() and tasks_of(site.store.database, viewer, int(number), 1):
        return [one for one in array_summaries(site, viewer, number) if not cluster or one.cluster == cluster]
    raise HTTPException(404, f"there is no array {quoted(number)} that you may see")
