"""Asks Slurm about one job id, for a report without a server."""

import time
from contextlib import suppress
from dataclasses import replace

from jobgauge.model.errors import BadInputError
from jobgauge.model.job import Job, base_id
from jobgauge.model.merge import merge_requests
from jobgauge.model.run import collect_runs
from jobgauge.slurm.asking.commands import SlurmError, SlurmMissingError, SlurmTimeoutError
from jobgauge.slurm.asking.live import Slurm
from jobgauge.slurm.asking.site import with_site_facts
from jobgauge.slurm.spelling.arrays import as_task, holds_task

_CONTROLLER_MEMORY_S = 600  # it forgets a job after MinJobAge, 300 s by default
_NO_ACCOUNTING = "accounting storage is disabled"


def look_up(slurm: Slurm, job_id: str) -> list[Job]:
    """Observations of every run of the job, oldest first. One of accounting and the controller may fail."""
    failures: list[SlurmError] = []
    accounted: list[Job] = []
    queued: list[Job] = []
    controller_failed = False
    try:
        accounted = _accounted(slurm, job_id)
    except SlurmTimeoutError:
        raise
    except SlurmMissingError as error:
        raise SlurmMissingError(f"{error}, and no server is configured in JOBGAUGE_SERVER") from error
    except SlurmError as error:
        failures.append(error)
    if not accounted or any(
        (job.end_time or time.time()) > time.time() - _CONTROLLER_MEMORY_S for job in accounted
    ):
        try:
            queued = _named(job_id, slurm.queue(base_id(job_id)))
        except SlurmError as error:
            if "invalid job id" not in str(error).lower():
                failures.append(error)
                controller_failed = True
    if not accounted and not queued:
        causes = [error for error in failures if _NO_ACCOUNTING not in str(error)]
        raise causes[0] if causes else BadInputError(f"Slurm knows no job {job_id} that you may see")
    jobs = [run.job for run in collect_runs(ordered_by_authority(accounted, queued))]
    jobs.sort(key=lambda job: job.submit_time or 0)
    if not queued:
        jobs = _with_script(slurm, jobs)
    if not controller_failed:  # each further question would wait for it again
        jobs = _with_extras(slurm, jobs, failures)
    return [replace(job, notes=(*job.notes, *(f"{error}." for error in failures))) for job in jobs]


def ordered_by_authority(accounted: list[Job], queued: list[Job]) -> list[Job]:
    """At one moment: the controller has the last word on a live job, and accounting on an ended one."""
    now = max((job.observed_at for job in (*accounted, *queued)), default=0)
    jobs = [*(job for job in accounted if not job.has_ended), *queued, *(j for j in accounted if j.has_ended)]
    return [replace(job, observed_at=now) for job in jobs]


def _accounted(slurm: Slurm, job_id: str) -> list[Job]:
    found = [] if "[" in job_id else _named(job_id, slurm.accounted([job_id]))
    if found or "_" not in job_id:
        return found
    return _named(job_id, slurm.accounted([str(base_id(job_id))]))  # sacct finds a range only by its array


def _named(job_id: str, jobs: list[Job]) -> list[Job]:
    if "[" in job_id:  # a range as squeue showed it, which its tasks leave one by one
        array = f"{base_id(job_id)}_["
        return [job for job in jobs if job.job_id.startswith(array) or holds_task(job_id, job.job_id)]
    own = [job for job in jobs if job.answers_to(job_id)]
    return own or [as_task(job, job_id) for job in jobs if holds_task(job.job_id, job_id)]


def _with_script(slurm: Slurm, jobs: list[Job]) -> list[Job]:
    """Accounting does not record the options in a script. Most sites store no script, so none is no fault."""
    # The script of a heterogeneous job has the options of all its parts, and an id may have been reused.
    if any("+" in job.job_id for job in jobs) or len({job.submit_time for job in jobs}) > 1:
        return jobs
    with suppress(SlurmError):
        if in_script := slurm.request_in_script(jobs[0].job_id):
            return [replace(job, request=merge_requests(in_script, job.request)) for job in jobs]
    return jobs


def _with_extras(slurm: Slurm, jobs: list[Job], failures: list[SlurmError]) -> list[Job]:
    try:
        site = slurm.site()
        jobs = [with_site_facts(job, site) for job in jobs]
        running = {place: job for place, job in enumerate(jobs) if slurm.may_sstat(job)}
        if running:
            for place, job in zip(running, slurm.with_live_usage(list(running.values())), strict=True):
                jobs[place] = job
    except SlurmError as error:
        failures.append(error)
    return jobs
