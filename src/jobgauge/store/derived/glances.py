"""What running jobs used and wasted in their latest minutes."""

import time
from collections.abc import Mapping
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, delete, insert, select

from jobgauge.model.waste import RunWaste
from jobgauge.store.schema.derived_tables import glances
from jobgauge.store.schema.run_tables import runs

LIFETIME_S = 900  # an older one must not pass for the present


class Glance(NamedTuple):
    waste: RunWaste  # in CPUs, GPUs and GiB
    findings: list[str]
    shares: tuple[float | None, float | None, float | None]  # that are in use, of those three


_DECODER = msgspec.json.Decoder(Glance)


def put_glances(connection: Connection, by_run: Mapping[int, Glance | None]) -> None:
    """None removes a run's. Those that have expired go too."""
    now = int(time.time())
    connection.execute(delete(glances).where(glances.c.run_id.in_(by_run)))
    connection.execute(delete(glances).where(glances.c.time < now - LIFETIME_S))
    left = connection.scalars(select(runs.c.id).where(runs.c.id.in_(by_run)))  # one may have been deleted
    rows = [
        {"run_id": run_id, "time": now, "glance": msgspec.json.encode(by_run[run_id]).decode()}
        for run_id in left
        if by_run[run_id]
    ]
    if rows:
        connection.execute(insert(glances), rows)


def read_glances(connection: Connection) -> dict[int, Glance]:
    query = select(glances.c.run_id, glances.c.glance).where(glances.c.time >= int(time.time()) - LIFETIME_S)
    return {run_id: _DECODER.decode(text) for run_id, text in connection.execute(query)}
