"""The live queue, from `squeue --json`."""

import json
import logging
from dataclasses import replace

from jobgauge.model.job import Job
from jobgauge.slurm.asking.commands import SlurmError
from jobgauge.slurm.records.controller_json import parse_controller_job
from jobgauge.slurm.spelling.json_values import Entry, reported_error

_log = logging.getLogger(__name__)
# What ties an entry to its run and its owner.
_IDENTITY = (
    *("job_id", "array_job_id", "array_task_id", "array_task_string", "het_job_id", "het_job_offset"),
    *("cluster", "job_state", "submit_time", "resize_time", "user_id", "user_name", "account"),
)


def parse_squeue(text: str, now: int) -> list[Job]:
    """Raises SlurmError for an error that Slurm reports, and ValueError for anything but a list of jobs."""
    try:
        document = Entry(json.loads(text, strict=False), "the document")
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not the JSON of a queue ({error})") from error
    # Some releases exit with 0 and list no job when the controller is down.
    if cause := reported_error(document):
        raise SlurmError(f"squeue got no list of jobs from the controller: {cause}")
    entries = document.values.get("jobs")
    if not isinstance(entries, list):
        raise ValueError("its JSON has no list of jobs")
    jobs, faults = [], []
    for entry in entries:
        try:
            jobs.append(_job(Entry(entry), now))
        except ValueError as error:
            faults.append(error)
    if faults and not jobs:
        raise ValueError(f"its JSON has an unknown shape ({faults[0]})")
    if faults:
        _log.warning("Left out %d of squeue's entries. In the first, %s", len(faults), faults[0])
    return jobs


def _job(entry: Entry, now: int) -> Job:
    try:
        return parse_controller_job(entry, now)
    except ValueError as error:
        # Leaving the job out would say that it has left the queue.
        identity = Entry({key: entry.values.get(key) for key in _IDENTITY})
        note = f"Only the job's owner and state could be read from squeue: {error}."
        return replace(parse_controller_job(identity, now), notes=(note,))
