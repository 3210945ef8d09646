"""Stores what came over NATS. No sender hears an answer, so what is wrong goes into the log."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

from jobgauge.clustercockpit.line_protocol import Event, Messages
from jobgauge.model.errors import JobgaugeError
from jobgauge.model.text import printable
from jobgauge.server.collecting.intake import Intake, complaint
from jobgauge.server.receiving import job_events
from jobgauge.server.site import Site
from jobgauge.store.database import StoreError
from jobgauge.store.jobs.reported_runs import NoChangeError
from jobgauge.store.store import Store

log = logging.getLogger(__name__)

MOST_COMPLAINTS_A_MINUTE = 60
RETRY_S, MOST_RETRIES = 1, 300
_OF_JOBS: dict[str, Callable[[Store, bytes], object]] = {
    "start_job": job_events.start_job,
    "stop_job": job_events.stop_job,
}
_Result = TypeVar("_Result")


class Delivery(NamedTuple):
    subject: str
    body: bytes
    cluster: str | None  # of samples without the tag. None on a subject of events


class Deliveries:
    def __init__(self, site: Site, stop: threading.Event) -> None:
        self._store, self._intake, self._stop = site.store, Intake(site), stop
        self._minute, self._complaints = 0, 0

    def store(self, deliveries: Sequence[Delivery]) -> None:
        """All the samples share one commit."""
        with_samples: list[tuple[str, Messages]] = []
        for subject, body, cluster in deliveries:
            try:
                messages = self._patiently(partial(self._intake.read, body, cluster or ""))
            except JobgaugeError as error:
                self._complain(subject, f"{error}; nothing was stored")
                continue
            if cluster is None:
                self._take_events(subject, messages)
            else:
                with_samples.append((subject, messages))
        if with_samples:
            self._take_samples(with_samples)

    def _patiently(self, use_store: Callable[[], _Result]) -> _Result:
        """No sender repeats a message, so it outwaits a restart of the database."""
        for retry in range(MOST_RETRIES):
            try:
                return use_store()
            except StoreError as error:
                if not retry:
                    log.error("NATS: %s; messages wait for it", error)
                if self._stop.wait(RETRY_S):
                    raise
        return use_store()

    def _take_samples(self, arrived: list[tuple[str, Messages]]) -> None:
        bodies = [messages.nodes for _, messages in arrived]
        try:
            results = self._patiently(partial(self._store.collected.add, bodies))
        except StoreError as error:
            self._complain(arrived[0][0], f"{error}; {len(arrived)} messages are lost")
            return
        for (subject, messages), written in zip(arrived, results, strict=True):
            if written.failure:
                self._complain(subject, f"{written.failure}; the samples of its nodes are lost")
            if cause := complaint(messages, written):
                self._complain(subject, cause)

    def _take_events(self, subject: str, messages: Messages) -> None:
        for event in messages.events:
            try:
                # The adapter repeats itself, and may also report over HTTP.
                with suppress(NoChangeError):
                    self._patiently(partial(self._take_event, event))
            except JobgaugeError as error:
                self._complain(subject, f"{event.tags.get('function') or event.name}: {error}")
        if messages.fault:
            self._complain(subject, f"{messages.fault}; no event was stored from there on")

    def _take_event(self, event: Event) -> None:
        """Those of other kinds are for other listeners."""
        if event.name == "nodestate":
            job_events.report_node_states(self._store, event.text)
        elif event.name == "job" and (take := _OF_JOBS.get(event.tags.get("function", ""))):
            take(self._store, event.text)

    def _complain(self, subject: str, cause: str) -> None:
        minute = _minute()
        self._minute, self._complaints = minute, self._complaints + 1 if minute == self._minute else 1
        if self._complaints <= MOST_COMPLAINTS_A_MINUTE:
            more = "; no more are logged this minute" if self._complaints == MOST_COMPLAINTS_A_MINUTE else ""
            log.error("NATS: %s", printable(f"a message on {subject[:255]}: {cause}{more}"))


def _minute() -> int:
    return int(time.monotonic() // 60)
