"""The log of the jobs that were warned of being cancelled, and what became of each."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, Connection, func, insert, select, update

from jobgauge.store.schema.people_tables import cancellations

State = Literal["warned", "spared", "cancelling", "cancelled", "failed"]
_MAY_HAVE_CANCELLED = ("cancelling", "cancelled", "failed")


@dataclass(frozen=True)
class Cancellation:
    run_id: int
    cluster: str
    job_id: str
    user: str
    warned_at: int
    due_at: int
    state: State
    reason: str
    time: int


def add_cancellation(connection: Connection, case: Cancellation) -> None:
    connection.execute(insert(cancellations).values(**vars(case)))


def list_cancellations(connection: Connection) -> list[Cancellation]:
    return _select(connection)


def due_cancellations(connection: Connection, cluster: str, now: int) -> list[Cancellation]:
    column = cancellations.c
    return _select(connection, column.state == "warned", column.cluster == cluster, column.due_at <= now)


def count_cancelled(connection: Connection, since: int) -> int:
    query = select(func.count()).where(
        cancellations.c.state.in_(_MAY_HAVE_CANCELLED), cancellations.c.time > since
    )
    return connection.execute(query).scalar_one()


def move_cancellation(
    connection: Connection, cluster: str, run_id: int, states: tuple[State, State], reason: str, now: int
) -> bool:
    """From the first state to the second. False if it was in another."""
    before, after = states
    statement = update(cancellations).filter_by(run_id=run_id, cluster=cluster, state=before)
    return connection.execute(statement.values(state=after, reason=reason, time=now)).rowcount > 0


def _select(connection: Connection, *conditions: ColumnElement[bool]) -> list[Cancellation]:
    query = select(cancellations).where(*conditions).order_by(cancellations.c.due_at, cancellations.c.run_id)
    return [Cancellation(*row) for row in connection.execute(query)]
