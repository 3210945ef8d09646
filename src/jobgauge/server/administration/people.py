"""Users' entries, as an administrator sees and changes them."""

from dataclasses import dataclass

from jobgauge.identity.passwords import hash_password
from jobgauge.model.errors import BadInputError
from jobgauge.store.access import Identity
from jobgauge.store.people import audit
from jobgauge.store.people.users import User, UserRole
from jobgauge.store.store import Store


@dataclass(frozen=True)
class UserWish:
    role: UserRole = "user"
    accounts: tuple[str, ...] = ()
    is_disabled: bool = False
    password: str | None = None  # None keeps the present one, and "" removes it


@dataclass(frozen=True)
class ListedUser:
    name: str
    role: UserRole
    accounts: tuple[str, ...]
    is_disabled: bool
    has_password: bool


def list_users(store: Store, offset: int, limit: int) -> list[ListedUser]:
    return list(map(_listed, store.users.list(offset, limit)))


def find_user(store: Store, name: str) -> ListedUser | None:
    user = store.users.get(name)
    return _listed(user) if user else None


def set_user(store: Store, actor: Identity, name: str, wish: UserWish) -> ListedUser:
    if wish.role != "admin" or wish.is_disabled:
        _check_is_another(actor, name)
    if wish.password is None:
        password_hash = (store.users.get(name) or User(name)).password_hash
    else:
        password_hash = hash_password(wish.password) if wish.password else None
    user = User(name, wish.role, tuple(dict.fromkeys(wish.accounts)), wish.is_disabled, password_hash)
    store.users.set(user)
    action = "set a user and their password" if wish.password else "set a user"
    audit.record(store.database, actor.name, action, f"{name}: {user.summary}")
    return _listed(user)


def remove_user(store: Store, actor: Identity, name: str) -> bool:
    _check_is_another(actor, name)
    if is_removed := store.users.remove(name):
        audit.record(store.database, actor.name, "removed a user", name)
    return is_removed


def _check_is_another(actor: Identity, name: str) -> None:
    if name == actor.user:
        raise BadInputError("you would lock yourself out: ask another administrator, or use `jobgauge user`")


def _listed(user: User) -> ListedUser:
    return ListedUser(user.name, user.role, user.accounts, user.is_disabled, user.has_password)
