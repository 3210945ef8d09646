"""The task that keeps the daily totals."""

import threading
import time
from itertools import chain

from jobgauge.server.site import Site
from jobgauge.store.daily.counting import count_due_days
from jobgauge.store.daily.summing import sum_due_spans

_REST_PER_WORK, _LONGEST_REST_S = 20, 240


def keep_daily_totals(site: Site, stop: threading.Event) -> None:
    """Running jobs keep their days due, so it rests in proportion to its work."""
    while not stop.is_set():
        began = time.monotonic()
        for _ in chain(count_due_days(site.store.database), sum_due_spans(site.store.database)):
            if stop.is_set():
                return
        stop.wait(max(1, min(_LONGEST_REST_S, _REST_PER_WORK * (time.monotonic() - began))))
