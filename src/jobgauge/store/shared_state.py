"""Small values that all servers of one database must agree on, by name and as JSON."""

import secrets
from typing import NamedTuple, TypeVar

import msgspec
from sqlalchemy import Connection, delete, insert, select

from jobgauge.store.database import Database
from jobgauge.store.schema.state_tables import shared_state

_T = TypeVar("_T")
_POLL, _PROMETHEUS = "poll, ", "prometheus"


class Poll(NamedTuple):
    """The latest of a cluster's follower."""

    time: int
    problems: tuple[str, ...]


class PrometheusHealth(NamedTuple):
    problem: str  # empty if it answered when last asked
    failed_queries: int


def read_polls(connection: Connection) -> dict[str, Poll]:
    """By cluster, in order."""
    query = select(shared_state).where(shared_state.c.name.startswith(_POLL)).order_by(shared_state.c.name)
    return {
        row.name.removeprefix(_POLL): msgspec.json.decode(row.value, type=Poll)
        for row in connection.execute(query)
    }


def write_poll(connection: Connection, cluster: str, poll: Poll) -> None:
    _write(connection, _POLL + cluster, poll)


def read_prometheus_health(connection: Connection) -> PrometheusHealth | None:
    """None until it is asked."""
    return _read(connection, _PROMETHEUS, PrometheusHealth)


def write_prometheus_health(connection: Connection, health: PrometheusHealth) -> None:
    _write(connection, _PROMETHEUS, health)


def forget_health(connection: Connection) -> None:
    name = shared_state.c.name
    connection.execute(delete(shared_state).where(name.startswith(_POLL) | (name == _PROMETHEUS)))


def signing_key(database: Database, purpose: str) -> str:
    """Whoever needs it first makes it."""
    name = f"key, {purpose}"
    with database.read() as connection:
        if key := _read(connection, name, str):
            return key
    with database.write() as connection:
        if not (key := _read(connection, name, str)):
            _write(connection, name, key := secrets.token_hex(32))
        return key


def _read(connection: Connection, name: str, kind: type[_T]) -> _T | None:
    text = connection.scalar(select(shared_state.c.value).filter_by(name=name))
    return None if text is None else msgspec.json.decode(text, type=kind)


def _write(connection: Connection, name: str, value: object) -> None:
    connection.execute(delete(shared_state).filter_by(name=name))
    connection.execute(insert(shared_state).values(name=name, value=msgspec.json.encode(value).decode()))
