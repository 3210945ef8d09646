"""Links that show one run to whoever holds them. Only their hashes are stored."""

import time
from dataclasses import dataclass, fields

from sqlalchemy import Connection, delete, insert, select

from jobgauge.store.access import Identity
from jobgauge.store.people.credentials import digest_of, new_secret
from jobgauge.store.people.users import is_disabled
from jobgauge.store.schema.people_tables import shares


@dataclass(frozen=True)
class Share:
    id: int
    run_id: int
    created_by: str
    created_at: int
    expires_at: int


_COLUMNS = [shares.c[field.name] for field in fields(Share)]


def add_share(connection: Connection, run_id: int, creator: str, lifetime_s: int) -> tuple[Share, str]:
    """With its secret."""
    secret, now = new_secret(), int(time.time())
    connection.execute(delete(shares).where(shares.c.expires_at <= now))
    row = {"run_id": run_id, "created_by": creator, "created_at": now, "expires_at": now + lifetime_s}
    added = connection.execute(insert(shares).values(digest=digest_of(secret), **row).returning(*_COLUMNS))
    return Share(*added.one()), secret


def shares_of(connection: Connection, run_id: int) -> list[Share]:
    query = select(*_COLUMNS).where(shares.c.run_id == run_id, shares.c.expires_at > time.time())
    return [Share(*row) for row in connection.execute(query.order_by(shares.c.id))]


def remove_share(connection: Connection, run_id: int, share_id: int) -> bool:
    return connection.execute(delete(shares).filter_by(run_id=run_id, id=share_id)).rowcount > 0


def holder_of(connection: Connection, secret: str) -> Identity | None:
    query = select(shares.c.run_id, shares.c.created_by).filter_by(digest=digest_of(secret))
    link = connection.execute(query.where(shares.c.expires_at > time.time())).first()
    if link is None or is_disabled(connection, link.created_by):
        return None
    return Identity("user", shared_run=link.run_id)
