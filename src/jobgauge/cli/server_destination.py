"""A server on another host, as the destination of a follower."""

import logging
from dataclasses import replace
from typing import cast
from urllib.parse import urlencode

import msgspec

from jobgauge.cli.sources.client import Client
from jobgauge.model.job import Job
from jobgauge.model.submission import SubmittedText
from jobgauge.model.text import quoted
from jobgauge.slurm.following.cancelling import CANCELLING_PATH, CancelOrder, CancelOutcome
from jobgauge.slurm.following.delivery import (
    FOLLOWING_PATH,
    MAX_DELIVERY_BYTES,
    MAX_JOBS_PER_DELIVERY,
    Delivery,
    Receipt,
    Resumption,
    Status,
    flaw_of,
)

log = logging.getLogger(__name__)

_USUAL_BYTES = 1_000_000  # what nginx lets through by default


class ServerDestination:
    def __init__(self, client: Client, cluster: str) -> None:
        self._client, self._cluster = client, cluster
        self._path = f"{FOLLOWING_PATH}?{urlencode({'cluster': cluster})}"

    def resume(self) -> Resumption:
        return self._client.get(self._path, Resumption)

    def record(self, jobs: list[Job]) -> None:
        """A job that the server would refuse is left out, so that it does not hold up the others."""
        flaws = [flaw_of(job, self._cluster) for job in jobs]
        for job, flaw in zip(jobs, flaws, strict=True):
            if flaw:
                _leave_out(job, flaw)
        if sound := tuple(job for job, flaw in zip(jobs, flaws, strict=True) if not flaw):
            self._send(sound)

    def record_submitted(self, texts: list[SubmittedText]) -> None:
        body = msgspec.json.encode(Delivery(submitted=tuple(texts)))
        if len(body) > _USUAL_BYTES and len(texts) > 1:
            self.record_submitted(texts[: len(texts) // 2])
            self.record_submitted(texts[len(texts) // 2 :])
        else:
            self._client.post(self._path, msgspec.Raw(body), Receipt)

    def report(self, status: Status) -> Receipt:
        return self._client.post(self._path, Delivery(status=status), Receipt)

    def next_order(self) -> CancelOrder | None:
        return self._cancelling(None)

    def tell_outcome(self, outcome: CancelOutcome) -> None:
        self._cancelling(outcome)

    def _cancelling(self, outcome: CancelOutcome | None) -> CancelOrder | None:
        path = f"{CANCELLING_PATH}?{urlencode({'cluster': self._cluster})}"
        return self._client.post(path, outcome, cast(type[CancelOrder], CancelOrder | None))

    def _send(self, jobs: tuple[Job, ...]) -> None:
        body, first = msgspec.json.encode(Delivery(jobs)), jobs[0]
        is_large = len(body) > _USUAL_BYTES or len(jobs) > MAX_JOBS_PER_DELIVERY
        if is_large and len(jobs) > 1:
            self._send(jobs[: len(jobs) // 2])
            self._send(jobs[len(jobs) // 2 :])
        elif is_large and len(first.steps) > 1 and _size(replace(first, steps=())) < len(body) / 2:
            # The server joins the steps of a run's observations.
            self._send((replace(first, steps=first.steps[: len(first.steps) // 2]),))
            self._send((replace(first, steps=first.steps[len(first.steps) // 2 :]),))
        elif len(body) > MAX_DELIVERY_BYTES:
            _leave_out(first, f"is larger than {MAX_DELIVERY_BYTES} bytes")
        else:
            self._client.post(self._path, msgspec.Raw(body), Receipt)


def _size(job: Job) -> int:
    return len(msgspec.json.encode(job))


def _leave_out(job: Job, flaw: str) -> None:
    log.warning("job %s is left out: it %s", quoted(job.job_id), flaw)
