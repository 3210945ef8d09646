"""Empties the spool into the server, on a thread of its own so that a slow server delays no sample."""

from __future__ import annotations

import logging
import random
import threading
import time
from http import HTTPStatus

from jobgauge.agent.sampler import Sampler
from jobgauge.agent.spool import Spool
from jobgauge.agent.uplink import Answer, Uplink
from jobgauge.model.batch import Batch
from jobgauge.model.text import printable

log = logging.getLogger(__name__)

_BATCH_BYTES = 768 << 10  # below what proxies allow by default
_LONGEST_PAUSE_S = 120.0
_LONGEST_RETRY_AFTER_S = 600


class _BusyError(OSError):
    pass


class Sender:
    def __init__(self, spool: Spool, uplink: Uplink, sampler: Sampler, cluster: str | None) -> None:
        self._spool = spool
        self._uplink = uplink
        self._sampler = sampler
        self._cluster = cluster
        self._accepted_layouts: set[str] = set()
        self._problem: str | None = None
        self._failures = self._retry_after_s = 0

    def run(self, interval_s: float, stop: threading.Event) -> None:
        # An offset of its own keeps a cluster's agents from arriving together.
        offset_s = random.uniform(0.05, 0.5) * min(interval_s, 10)
        while True:
            pause_s = interval_s - (time.time() - offset_s) % interval_s
            stopping = stop.wait(self._backoff_s(interval_s) if self._failures else pause_s)
            self.drain()
            if stopping:
                return

    def drain(self) -> bool:
        """Send until the spool is empty, and say whether that was reached."""
        self._retry_after_s = 0
        try:
            while len(self._spool):
                with self._spool.sending():
                    self._send_oldest()
                self._failures = 0
        except OSError as error:
            self._failures += 1
            if not isinstance(error, _BusyError):  # what answers next may have another database
                self._accepted_layouts.clear()
            self._report(printable(error.strerror or str(error)))
            return False
        self._report(None)
        return True

    def _backoff_s(self, interval_s: float) -> float:
        """At random, or the agents that were refused together would come back together."""
        own_s = min(interval_s * min(self._failures, 4), _LONGEST_PAUSE_S)
        asked_s = min(self._retry_after_s, _LONGEST_RETRY_AFTER_S)
        return max(random.uniform(0.5, 1) * own_s, random.uniform(1, 2) * asked_s)

    def _send_oldest(self) -> None:
        frames, layouts = self._spool.oldest(_BATCH_BYTES)
        if not frames:
            return
        batch = Batch(self._sampler.node, tuple(frames), self._cluster, gaps=self._spool.gaps())
        answer = self._post(batch) if layouts.keys() <= self._accepted_layouts else None
        if answer is None or answer.status == HTTPStatus.CONFLICT:
            whole = batch._replace(layouts=tuple(layouts.values()), topology=self._sampler.topology())
            answer = self._post(whole)
        # Only the server's own answer counts: a proxy's sign-in page would say 200.
        if answer.status != HTTPStatus.NO_CONTENT:
            self._retry_after_s = answer.retry_after_s
            kind = _BusyError if answer.status == HTTPStatus.TOO_MANY_REQUESTS else OSError
            raise kind(f"it answered {answer.status} {answer.text}")
        self._accepted_layouts = set(layouts)
        self._spool.remove(frames, batch.gaps)

    def _post(self, batch: Batch) -> Answer:
        return self._uplink.post(batch._replace(sent_ms=int(time.time() * 1000)))

    def _report(self, problem: str | None) -> None:
        if problem == self._problem:
            return
        self._problem = problem
        if problem is None:
            log.info("%s takes samples again", self._uplink.server)
        else:
            log.warning("cannot send to %s, so samples wait in the spool: %s", self._uplink.server, problem)
