"""The people whom a site has given a role or a password, or has shut out. Nobody else needs an entry."""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import msgspec
from sqlalchemy import Connection, Row, delete, insert, select, update

from jobgauge.model.errors import BadInputError
from jobgauge.model.frames import is_name
from jobgauge.model.text import quoted
from jobgauge.store.access import Identity
from jobgauge.store.database import Database
from jobgauge.store.schema.people_tables import user_sessions, users

UserRole = Literal["user", "manager", "support", "admin"]
USER_ROLES: tuple[UserRole, ...] = get_args(UserRole)
MAX_ACCOUNTS = 1000


@dataclass(frozen=True)
class User:
    name: str  # as in Slurm
    role: UserRole = "user"
    accounts: tuple[str, ...] = ()  # a manager's
    is_disabled: bool = False
    password_hash: str | None = field(default=None, repr=False)

    @property
    def has_password(self) -> bool:
        return self.password_hash is not None

    @property
    def identity(self) -> Identity:
        return Identity(self.role, self.name, self.accounts)

    @property
    def summary(self) -> str:
        role = f"manager of {' '.join(self.accounts)}" if self.accounts else self.role
        return ", ".join([role, *["has a password"] * self.has_password, *["disabled"] * self.is_disabled])


def is_user_name(text: object) -> bool:
    return isinstance(text, str) and is_name(text) and text != "" and text == text.strip()


class Users:
    def __init__(self, database: Database) -> None:
        self._database = database

    def list(self, offset: int = 0, limit: int | None = None) -> list[User]:
        query = select(users).order_by(users.c.name).offset(offset).limit(limit)
        with self._database.read() as connection:
            return [_user(row) for row in connection.execute(query)]

    def get(self, name: str) -> User | None:
        if not is_user_name(name):
            return None
        with self._database.read() as connection:
            row = connection.execute(select(users).filter_by(name=name)).first()
        return None if row is None else _user(row)

    def any_has_password(self) -> bool:
        query = select(users.c.name).where(users.c.password_hash.is_not(None), ~users.c.is_disabled)
        with self._database.read() as connection:
            return connection.scalar(query.limit(1)) is not None

    def set(self, user: User) -> None:
        """Adds or replaces the whole entry. Disabling it, or another password, ends its sessions."""
        _check(user)
        values = {
            "role": user.role,
            "accounts": msgspec.json.encode(user.accounts).decode(),
            "is_disabled": user.is_disabled,
            "password_hash": user.password_hash,
        }
        with self._database.write() as connection:
            earlier_hash = connection.scalar(select(users.c.password_hash).filter_by(name=user.name))
            if not connection.execute(update(users).filter_by(name=user.name).values(values)).rowcount:
                connection.execute(insert(users).values(name=user.name, **values))
            if user.is_disabled or user.password_hash != earlier_hash:
                connection.execute(delete(user_sessions).filter_by(user=user.name))

    def remove(self, name: str) -> bool:
        """Ends the sessions too. Whom another source proves is a plain `user` from then on."""
        if self.get(name) is None:
            return False
        with self._database.write() as connection:
            connection.execute(delete(user_sessions).filter_by(user=name))
            return connection.execute(delete(users).filter_by(name=name)).rowcount > 0


def is_disabled(connection: Connection, name: str | None) -> bool:
    return name is not None and bool(connection.scalar(select(users.c.is_disabled).filter_by(name=name)))


def _check(user: User) -> None:
    for name in (user.name, *user.accounts):
        if not is_user_name(name):
            raise BadInputError(f"{quoted(name)} is not a name")
    if user.role not in USER_ROLES:
        raise BadInputError(f"a person's role is one of {', '.join(USER_ROLES)}")
    if user.role == "manager" and not 0 < len(user.accounts) <= MAX_ACCOUNTS:
        raise BadInputError(f"a manager needs from 1 to {MAX_ACCOUNTS} accounts")
    if user.role != "manager" and user.accounts:
        raise BadInputError("only a manager has accounts")


def _user(row: Row[*tuple[Any, ...]]) -> User:
    accounts = msgspec.json.decode(row.accounts, type=tuple[str, ...])
    return User(row.name, row.role, accounts, row.is_disabled, row.password_hash)
