"""The time by which ages are counted. A clock that jumps ahead must not make everything old at once."""

import logging

from jobgauge.model.hours import DAY_S
from jobgauge.store.database import Database
from jobgauge.store.jobs.marks import read_mark, write_mark

log = logging.getLogger(__name__)

_MARK = "retention"


def advance_clock(database: Database, now: int, is_trusted: bool = False) -> int:
    """Gives `now`, but no more than a day after what it gave before."""
    with database.write() as connection:
        last = read_mark(connection, _MARK)
        reached = now if last is None or is_trusted else max(last, min(now, last + DAY_S))
        write_mark(connection, _MARK, reached)
    if reached < now:
        log.warning(
            "the clock is %.1f days ahead of retention, which catches up by a day in each round: "
            "if the clock is right, run jobgauge compact --trust-clock",
            (now - reached) / DAY_S,
        )
    return min(now, reached)
