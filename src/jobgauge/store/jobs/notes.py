"""What people have written about a run."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, select

from jobgauge.store.schema.run_tables import run_notes


@dataclass(frozen=True)
class Note:
    id: int
    author: str
    time: int
    text: str


def add_note(connection: Connection, run_id: int, author: str, text: str) -> None:
    connection.execute(
        insert(run_notes).values(run_id=run_id, author=author, time=int(time.time()), text=text)
    )


def remove_note(connection: Connection, note_id: int) -> None:
    connection.execute(delete(run_notes).filter_by(id=note_id))


def read_notes(connection: Connection, run_id: int) -> list[Note]:
    """The oldest first."""
    rows = connection.execute(select(run_notes).filter_by(run_id=run_id).order_by(run_notes.c.id))
    return [Note(row.id, row.author, row.time, row.text) for row in rows]
