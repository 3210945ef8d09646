"""Tokens, one-time links and browser sessions. Only their hashes are stored."""

import hashlib
import secrets
import time
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, Row, delete, func, insert, or_, select

from jobgauge.store.access import Identity
from jobgauge.store.database import Database
from jobgauge.store.jobs.marks import read_mark, write_mark
from jobgauge.store.people.users import is_disabled
from jobgauge.store.schema.people_tables import credentials, users

SESSION_LIFETIME_S = 30 * 24 * 3600
LINK_LIFETIME_S = 24 * 3600
ADMIN_SIGNED_IN = "admin signed in"
_END_LINKS = delete(credentials).where(credentials.c.kind == "link")


@dataclass(frozen=True)
class Token:
    id: int
    identity: Identity
    created_at: int
    expires_at: int | None


class Credentials:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create_token(self, identity: Identity, lifetime_s: int | None = None) -> str:
        with self._database.write() as connection:
            return _issue(connection, "token", identity, lifetime_s)

    def token_of(self, secret: str) -> Token:
        with self._database.read() as connection:
            return _token(connection.execute(select(credentials).filter_by(digest=digest_of(secret))).one())

    def tokens(self, offset: int = 0, limit: int | None = None) -> list[Token]:
        query = select(credentials).where(credentials.c.kind == "token", _is_unexpired())
        with self._database.read() as connection:
            return list(map(_token, connection.execute(query.order_by("id").offset(offset).limit(limit))))

    def revoke_token(self, token_id: int) -> Token | None:
        """Ends the sessions that were opened with it, too."""
        query = delete(credentials).filter_by(kind="token", id=token_id).returning(credentials)
        with self._database.write() as connection:
            return next(map(_token, connection.execute(query).all()), None)

    def first_admin_link(self, ends_earlier: bool = True) -> str | None:
        """A new one-time secret, until an administrator has signed in. Using one ends all."""
        with self._database.write() as connection:
            has_admin = read_mark(connection, ADMIN_SIGNED_IN) is not None
            if ends_earlier or has_admin:
                connection.execute(_END_LINKS)
            return None if has_admin else _issue(connection, "link", Identity("admin"), LINK_LIFETIME_S)

    def identify(self, kind: str, secret: str) -> Identity | None:
        with self._database.read() as connection:
            found = connection.scalar(select(credentials.c.identity).where(_valid(kind, secret)))
            identity = None if found is None else _identity(found)
            return None if identity is None or is_disabled(connection, identity.user) else identity

    def state_of_tokens(self) -> Hashable:
        """Changes whenever a token is made, is revoked or expires, and when a user is disabled."""
        tokens = select(func.count(), func.max(credentials.c.id)).where(
            credentials.c.kind == "token", _is_unexpired()
        )
        disabled = select(users.c.name).where(users.c.is_disabled)
        with self._database.read() as connection:
            return *connection.execute(tokens).one(), frozenset(connection.scalars(disabled))

    def open_session(self, kind: str, secret: str) -> str | None:
        """Trades a reader's token, or uses up a link, for a session's secret."""
        identity = self.identify(kind, secret)
        if identity is None or not identity.may_read:
            return None
        with self._database.write() as connection:
            connection.execute(delete(credentials).where(~_is_unexpired()))
            source = connection.execute(select(credentials).where(_valid(kind, secret))).first()
            if source is None:  # a link that was opened twice at once
                return None
            if identity.role == "admin":
                write_mark(connection, ADMIN_SIGNED_IN, int(time.time()))
            if kind == "link":
                connection.execute(_END_LINKS)
                # Short, since it belongs to no token or user that could be revoked.
                return _issue(connection, "session", identity, LINK_LIFETIME_S)
            left_s = source.expires_at - int(time.time()) if source.expires_at else SESSION_LIFETIME_S
            return _issue(connection, "session", identity, min(left_s, SESSION_LIFETIME_S), source.id)

    def close_session(self, secret: str) -> None:
        with self._database.write() as connection:
            connection.execute(delete(credentials).where(_valid("session", secret)))


def _issue(
    connection: Connection,
    kind: str,
    identity: Identity,
    lifetime_s: int | None = None,
    token_id: int | None = None,
) -> str:
    secret, now = new_secret(), int(time.time())
    connection.execute(
        insert(credentials).values(
            kind=kind,
            digest=digest_of(secret),
            identity=msgspec.json.encode(identity).decode(),
            created_at=now,
            expires_at=None if lifetime_s is None else now + lifetime_s,
            token_id=token_id,
        )
    )
    return secret


def _valid(kind: str, secret: str) -> ColumnElement[bool]:
    return (credentials.c.digest == digest_of(secret)) & (credentials.c.kind == kind) & _is_unexpired()


def _is_unexpired() -> ColumnElement[bool]:
    return or_(credentials.c.expires_at.is_(None), credentials.c.expires_at > time.time())


def _token(row: Row[*tuple[Any, ...]]) -> Token:
    return Token(row.id, _identity(row.identity), row.created_at, row.expires_at)


def new_secret() -> str:
    return f"jg_{secrets.token_hex(24)}"


def digest_of(secret: str) -> str:
    # Secrets are 192 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _identity(text: str) -> Identity:
    return msgspec.json.decode(text, type=Identity)
