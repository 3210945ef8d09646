"""The audit log: who did what. Entries are only ever appended."""

import time
from dataclasses import dataclass

from sqlalchemy import insert, select

from jobgauge.store.database import Database
from jobgauge.store.schema.people_tables import audit_log

COMMAND_LINE = "command line"  # the actor, for whoever can write to the data folder
_MAX_CHARACTERS = 500  # a failed sign-in names whatever was typed


@dataclass(frozen=True)
class AuditEntry:
    id: int
    time: int
    actor: str
    action: str
    subject: str


def record(database: Database, actor: str, action: str, subject: str = "") -> None:
    """As in `record(database, viewer.name, "revoked a token", "7")`. Call it outside other transactions."""
    given = {"actor": actor, "action": action, "subject": subject}
    texts = {name: text[:_MAX_CHARACTERS].encode(errors="replace").decode() for name, text in given.items()}
    with database.write() as connection:
        connection.execute(insert(audit_log).values(time=int(time.time()), **texts))


def read_entries(database: Database, offset: int, limit: int, actor: str | None = None) -> list[AuditEntry]:
    """The newest first."""
    query = select(audit_log).order_by(audit_log.c.id.desc()).offset(offset).limit(limit)
    with database.read() as connection:
        rows = connection.execute(query.where(audit_log.c.actor == actor) if actor else query)
        return [AuditEntry(**row._asdict()) for row in rows]
