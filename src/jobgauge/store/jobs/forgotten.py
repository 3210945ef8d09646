"""Keeps the old jobs of forgotten users out, which Slurm and archives go on offering.

Only a hash of each name is stored, with the time. Jobs that are submitted later count as anyone's.
"""

import hashlib

from sqlalchemy import Connection

from jobgauge.model.job import Job
from jobgauge.store.jobs.marks import marks_after, write_mark
from jobgauge.store.jobs.run_rows import submit_time_of

COMMON_SCOPES = ("global", "admin")
_MARK = "forgotten, "


class Forgotten:
    def __init__(self, connection: Connection) -> None:
        self._times = marks_after(connection, _MARK)

    def has_user(self, name: str | None, at: int = 0) -> bool:
        if not (self._times and name):
            return False
        return at <= self._times.get(_digest(name), -1)

    def has_job(self, job: Job) -> bool:
        return self.has_user(job.user, submit_time_of(job))

    def has_tag(self, scope: str | None) -> bool:
        """The scope of a private tag is its owner's name."""
        return scope not in COMMON_SCOPES and self.has_user(scope)


def mark_as_forgotten(connection: Connection, name: str, now: int) -> None:
    write_mark(connection, _MARK + _digest(name), now)


def _digest(name: str) -> str:
    return hashlib.sha256(f"forgotten user {name}".encode(errors="replace")).hexdigest()
