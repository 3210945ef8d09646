"""Named times that outlast a restart, such as how far the follower has read."""

from sqlalchemy import Connection, delete, insert, select

from jobgauge.store.engines.dialects import begins_with
from jobgauge.store.schema.state_tables import marks


def read_mark(connection: Connection, name: str) -> int | None:
    time: int | None = connection.scalar(select(marks.c.time).where(marks.c.name == name))
    return time


def marks_after(connection: Connection, start: str) -> dict[str, int]:
    """Those whose names begin so, by the rest of the name."""
    rows = connection.execute(select(marks).where(begins_with(marks.c.name, start)))
    return {row.name.removeprefix(start): row.time for row in rows}


def write_mark(connection: Connection, name: str, time: int) -> None:
    connection.execute(delete(marks).where(marks.c.name == name))
    connection.execute(insert(marks).values(name=name, time=time))
