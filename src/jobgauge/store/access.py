"""Who may see and write what. Every query for jobs goes through `visible_to`."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, Table, false, or_, true

from jobgauge.store.schema.run_tables import runs

Role = Literal["agent", "scheduler", "user", "manager", "support", "admin"]


@dataclass(frozen=True)
class Identity:
    role: Role
    user: str | None = None
    accounts: tuple[str, ...] = ()  # a manager's
    cluster: str | None = None  # the only one that an agent or a scheduler may write for
    hosts: str | None = None  # the host list that an agent may write for
    shared_run: int | None = None  # the only run that the holder of a share link sees

    @property
    def name(self) -> str:
        return self.user or self.role

    @property
    def may_read(self) -> bool:
        return self.role not in ("agent", "scheduler")

    @property
    def sees_everything(self) -> bool:
        return self.role in ("support", "admin")

    def sees_script_of(self, owner: str | None) -> bool:
        """Scripts and submit lines often hold secrets."""
        return self.sees_everything or (self.user is not None and self.user == owner)

    def shares_job_of(self, owner: str | None) -> bool:
        return self.role == "admin" or (self.user is not None and self.user == owner)


def visible_to(viewer: Identity, table: Table = runs) -> ColumnElement[bool]:
    """`table` holds runs, or totals by user and account."""
    if viewer.sees_everything:
        return true()
    if viewer.shared_run is not None:
        return runs.c.id == viewer.shared_run if table is runs else false()
    own = table.c.user == viewer.user if viewer.may_read and viewer.user else false()
    return or_(own, table.c.account.in_(viewer.accounts)) if viewer.role == "manager" else own


@dataclass(frozen=True)
class Caller:
    """Who calls ClusterCockpit's routes, where one credential may both read and write."""

    identity: Identity  # what it sees, and the cluster and hosts that it is bound to
    writes_samples: bool = False
    writes_jobs: bool = False  # starts, stops and node states
    administers: bool = False  # deletes jobs, edits metadata and writes the tags of administrators
    uses_api: bool = False  # the routes of jobs under /api
    uses_user_api: bool = False

    @classmethod
    def with_token(cls, identity: Identity) -> "Caller":
        return cls(
            identity,
            writes_samples=identity.role == "agent",
            writes_jobs=identity.role in ("scheduler", "admin"),
            administers=identity.role == "admin",
            uses_api=identity.role != "agent",
            uses_user_api=identity.may_read,
        )

    @classmethod
    def with_roles(cls, user: str, roles: frozenset[str]) -> "Caller":
        """By ClusterCockpit's roles, in which `api` sees and changes every job unless it has company."""
        is_full = roles == {"api"} or {"api", "admin"} <= roles
        seen_as: Role = (
            "admin" if is_full or "admin" in roles else "support" if "support" in roles else "user"
        )
        return cls(
            Identity(seen_as, user),
            writes_samples=is_full
            or "admin" in roles
            or roles >= {"api", "user"}
            or roles >= {"api", "manager"},
            writes_jobs=is_full,
            administers=is_full,
            uses_api=is_full,
            uses_user_api="api" in roles,
        )

    def may_write_for(self, cluster: str | None) -> bool:
        return self.identity.cluster in (None, cluster)

    def reads_tag(self, scope: str) -> bool:
        if scope == "admin":
            return self.identity.sees_everything
        return scope in ("global", self.identity.user)

    def writes_tag(self, scope: str) -> bool:
        if scope == "admin":
            return self.administers
        return self.identity.sees_everything if scope == "global" else scope == self.identity.user


def listed_for(caller: Caller) -> ColumnElement[bool]:
    """As `visible_to`. A scheduler also learns which jobs of its cluster run, to mend what it missed."""
    identity = caller.identity
    if identity.role != "scheduler":
        return visible_to(identity)
    return runs.c.is_active & (runs.c.cluster == identity.cluster if identity.cluster else true())
