"""Counts tries in the database, so that more servers give no more guesses."""

import time
from collections.abc import Sequence

from sqlalchemy import Connection

from jobgauge.identity.throttle import Limit
from jobgauge.store.database import Database
from jobgauge.store.people.tries import read_rests, write_rests


def take(database: Database, limits: Sequence[Limit]) -> float:
    """Counts a try and gives 0, or else gives the seconds until there is one."""
    with database.read() as connection:  # so that a flood of refused tries holds up no writer
        if wait_s := _wait_s(_debts(connection, limits, time.time())):
            return wait_s
    with database.write() as connection:
        debts = _debts(connection, limits, now := time.time())
        if not (wait_s := _wait_s(debts)):
            write_rests(connection, {one.digest: now + debt + one.step_s for one, debt in debts.items()}, now)
        return wait_s


def give_back(database: Database, limits: Sequence[Limit]) -> None:
    """For a try that succeeded. Counting it beforehand keeps guesses from running in parallel."""
    if limits:
        with database.write() as connection:
            debts = _debts(connection, limits, now := time.time())
            write_rests(connection, {one.digest: now + debt - one.step_s for one, debt in debts.items()}, now)


def _debts(connection: Connection, limits: Sequence[Limit], now: float) -> dict[Limit, float]:
    rested_at = read_rests(connection, [limit.digest for limit in limits])
    return {limit: max(0, rested_at.get(limit.digest, 0) - now) for limit in limits}


def _wait_s(debts: dict[Limit, float]) -> float:
    return max(0, *(debt - (limit.burst - 1) * limit.step_s for limit, debt in debts.items()))
