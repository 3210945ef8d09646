"""The server's store, as the destination of one cluster's follower."""

import time
from dataclasses import asdict, fields

from jobgauge.model.job import Job
from jobgauge.model.submission import SubmittedText
from jobgauge.notify.cancel_orders import next_order, record_outcome
from jobgauge.server.notifying import context_of
from jobgauge.server.site import Site
from jobgauge.slurm.following.cancelling import CancelOrder, CancelOutcome
from jobgauge.slurm.following.delivery import ActiveRun, Receipt, Resumption, Status
from jobgauge.slurm.following.marks import Marks
from jobgauge.store.jobs.marks import marks_after, read_mark, write_mark
from jobgauge.store.jobs.submissions import put_submitted
from jobgauge.store.shared_state import Poll, write_poll
from jobgauge.store.store import Store

_AGENT_SILENCE_S = 120
_MARK_NAMES = {
    "wanted_from": "history wanted from",
    "read_from": "accounted from",
    "checked_until": "checked until",
    "read_until": "accounted until",
}


def accounted_until(store: Store) -> dict[str, int]:
    """For each cluster that was ever followed."""
    with store.database.read() as connection:
        return marks_after(connection, f"{_MARK_NAMES['read_until']}, ")


class StoreDestination:
    def __init__(self, site: Site, cluster: str) -> None:
        self._site, self._cluster = site, cluster

    def resume(self) -> Resumption:
        active = [
            ActiveRun(job.job_id, job.raw_id, job.submit_time, job.state)
            for job in self._site.store.runs.active_jobs()
            if job.verified and job.cluster == self._cluster
        ]
        return Resumption(self._marks(), active, self._sampled_nodes())

    def record(self, jobs: list[Job]) -> None:
        self._site.store.runs.record(jobs)

    def record_submitted(self, texts: list[SubmittedText]) -> None:
        with self._site.store.database.write() as connection:
            put_submitted(connection, self._cluster, texts)

    def report(self, status: Status) -> Receipt:
        with self._site.store.database.write() as connection:
            for field, moment in asdict(status.marks).items():
                write_mark(connection, self._name(field), moment)
            write_poll(connection, self._cluster, Poll(int(time.time()), status.problems))
        return Receipt(self._sampled_nodes())

    def next_order(self) -> CancelOrder | None:
        return next_order(context_of(self._site), self._cluster, int(time.time()))

    def tell_outcome(self, outcome: CancelOutcome) -> None:
        record_outcome(self._site.store, self._cluster, outcome, int(time.time()))

    def _marks(self) -> Marks | None:
        with self._site.store.database.read() as connection:
            stored = {field.name: read_mark(connection, self._name(field.name)) for field in fields(Marks)}
        if (read_until := stored["read_until"]) is None:
            return None
        # An older server kept only that one.
        return Marks(**{field: read_until if moment is None else moment for field, moment in stored.items()})

    def _name(self, field: str) -> str:
        return f"{_MARK_NAMES[field]}, {self._cluster}"

    def _sampled_nodes(self) -> list[str]:
        fresh_ms = (time.time() - _AGENT_SILENCE_S) * 1000
        return [
            node.name
            for node in self._site.store.nodes()
            if node.last_sample_ms > fresh_ms and (node.cluster or self._cluster) == self._cluster
        ]
