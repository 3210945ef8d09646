"""Sessions of people who proved their name. They hold no role, so a change to a user counts at once."""

import time
from typing import Literal

from sqlalchemy import delete, insert, select

from jobgauge.store.access import Identity
from jobgauge.store.database import Database
from jobgauge.store.jobs.marks import write_mark
from jobgauge.store.people.credentials import ADMIN_SIGNED_IN, SESSION_LIFETIME_S, digest_of, new_secret
from jobgauge.store.people.users import User, Users
from jobgauge.store.schema.people_tables import user_sessions

Way = Literal["password", "LDAP", "OpenID Connect", "proxy", "MUNGE", "MUNGE as uid 0"]
# Short where another system vouches, since nothing tells us when it shuts someone out.
LIFETIMES_S: dict[Way, int] = {
    "password": SESSION_LIFETIME_S,
    "LDAP": 12 * 3600,
    "OpenID Connect": 12 * 3600,
    "MUNGE": 3600,
    "MUNGE as uid 0": 3600,
}


class UserSessions:
    def __init__(self, database: Database, users: Users) -> None:
        self._database = database
        self._users = users

    def identity_of(self, name: str, way: Way) -> Identity | None:
        """What a name is worth that was proven in this way. None where it may not sign in so."""
        user = self._users.get(name) or User(name)
        if user.is_disabled:
            return None
        if way == "MUNGE as uid 0" or (way == "MUNGE" and user.has_password):
            return User(name).identity  # the Unix account owns its jobs, but not the entry's role
        return user.identity if user.has_password == (way == "password") else None

    def open(self, identity: Identity, way: Way) -> str:
        secret, now, name = new_secret(), int(time.time()), identity.user
        row = {"digest": digest_of(secret), "user": name, "way": way, "expires_at": now + LIFETIMES_S[way]}
        with self._database.write() as connection:
            connection.execute(delete(user_sessions).where(user_sessions.c.expires_at < now))
            connection.execute(insert(user_sessions).values(row))
            if identity.role == "admin":
                write_mark(connection, ADMIN_SIGNED_IN, now)
        return secret

    def identify(self, secret: str) -> Identity | None:
        query = select(user_sessions).filter_by(digest=digest_of(secret))
        with self._database.read() as connection:
            row = connection.execute(query.where(user_sessions.c.expires_at > time.time())).first()
        return None if row is None else self.identity_of(row.user, row.way)

    def close(self, secret: str) -> None:
        with self._database.write() as connection:
            connection.execute(delete(user_sessions).filter_by(digest=digest_of(secret)))
