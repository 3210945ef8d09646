"""The id under which an array's task is kept while it waits in a range with others."""

from jobgauge.model.job import base_id, is_job_id
from jobgauge.server.site import Site
from jobgauge.slurm.spelling.arrays import holds_task
from jobgauge.store.access import Identity
from jobgauge.store.queries.nearby_runs import latest_runs, ranges_of


def stored_id(site: Site, viewer: Identity, job_id: str, cluster: str | None) -> str:
    """`8_[1-5]` for `8_2`, until that task has a run of its own. Any other text stays as it is."""
    if not (is_job_id(job_id) and job_id.partition("_")[2].isdecimal()):
        return job_id
    with site.store.database.read() as connection:
        if latest_runs(connection, viewer, job_id, cluster):
            return job_id
        ranges = ranges_of(connection, viewer, base_id(job_id), cluster)
    return next((one for one in ranges if holds_task(one, job_id)), job_id)
