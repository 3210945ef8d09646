"""Making, listing and revoking tokens."""

from dataclasses import dataclass

from jobgauge.model.errors import BadInputError
from jobgauge.model.frames import is_name
from jobgauge.model.text import quoted
from jobgauge.server.administration.expiry import lifetime_s
from jobgauge.slurm.spelling.hostlist import expand_hosts
from jobgauge.store.access import Identity, Role
from jobgauge.store.people import audit
from jobgauge.store.people.credentials import Token
from jobgauge.store.store import Store

MOST_DAYS = 3650


@dataclass(frozen=True)
class TokenWish:
    role: Role
    user: str | None = None
    accounts: tuple[str, ...] = ()
    cluster: str | None = None
    hosts: str | None = None
    expires: str | None = None  # such as 30d


@dataclass(frozen=True)
class ListedToken:
    id: int
    role: Role
    user: str | None
    accounts: tuple[str, ...]
    cluster: str | None
    hosts: str | None
    created_at: int
    expires_at: int | None

    @property
    def rights(self) -> str:
        return " ".join(filter(None, (self.user, *self.accounts, self.cluster, self.hosts)))


@dataclass(frozen=True)
class NewToken(ListedToken):
    secret: str


def create_token(store: Store, actor: str, wish: TokenWish, dashes: str = "") -> NewToken:
    """`dashes` come before the name of a field in a complaint."""
    identity = Identity(wish.role, wish.user, wish.accounts, wish.cluster, wish.hosts)
    _check(identity, dashes)
    lifetime = None if wish.expires is None else lifetime_s(wish.expires, MOST_DAYS)
    secret = store.credentials.create_token(identity, lifetime)
    made = NewToken(**vars(_listed(store.credentials.token_of(secret))), secret=secret)
    until = f", for {wish.expires}" if wish.expires else ""
    audit.record(store.database, actor, "created a token", _in_words(made) + until)
    return made


def list_tokens(store: Store, offset: int = 0, limit: int | None = None) -> list[ListedToken]:
    return list(map(_listed, store.credentials.tokens(offset, limit)))


def revoke_token(store: Store, actor: str, token_id: int) -> bool:
    revoked = store.credentials.revoke_token(token_id)
    if revoked:
        audit.record(store.database, actor, "revoked a token", _in_words(_listed(revoked)))
    return revoked is not None


def _listed(token: Token) -> ListedToken:
    who = token.identity
    return ListedToken(
        token.id, who.role, who.user, who.accounts, who.cluster, who.hosts, token.created_at, token.expires_at
    )


def _in_words(token: ListedToken) -> str:
    return f"{token.id}: {token.role} {token.rights}".rstrip()


def _check(identity: Identity, dashes: str) -> None:
    for name in (identity.user, identity.cluster, *identity.accounts):
        if name is not None and not (name and is_name(name)):
            raise BadInputError(f"{quoted(name)} is not a name")
    if identity.role == "user" and identity.user is None:
        raise BadInputError(f"a user's token needs a name in {dashes}user")
    if identity.role == "manager" and not (identity.accounts or identity.user):
        raise BadInputError(f"a manager's token needs an {dashes}account")
    if identity.accounts and identity.role != "manager":
        raise BadInputError(f"{dashes}account goes with {dashes}role manager")
    if identity.cluster is not None and identity.may_read:
        raise BadInputError(f"{dashes}cluster goes with {dashes}role agent or scheduler")
    if identity.hosts is not None and identity.role != "agent":
        raise BadInputError(f"{dashes}hosts goes with {dashes}role agent")
    try:
        if identity.hosts is not None and not expand_hosts(identity.hosts):
            raise ValueError("names no host")
    except ValueError as error:
        raise BadInputError(f"{quoted(identity.hosts or '')} {error}") from error
