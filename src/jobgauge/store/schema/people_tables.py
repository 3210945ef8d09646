"""Users, their credentials, and what they were told."""

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Index, Table, UniqueConstraint

from jobgauge.store.engines.column_types import Float, Integer, Name, Text
from jobgauge.store.schema.base import metadata, run_key

credentials = Table(
    "credentials",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", Text, nullable=False),  # token, link or session
    Column("digest", Text, nullable=False, unique=True),
    Column("identity", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("expires_at", BigInteger),
    Column("token_id", Integer, ForeignKey("credentials.id", ondelete="CASCADE"), index=True),
    sqlite_autoincrement=True,
)

users = Table(
    "users",
    metadata,
    Column("name", Name(), primary_key=True),
    Column("role", Text, nullable=False),
    Column("accounts", Text, nullable=False),  # a JSON list
    Column("is_disabled", Boolean, nullable=False),
    Column("password_hash", Text),
)
# No foreign key: most people have no entry in `users`.
user_sessions = Table(
    "user_sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("user", Name(), nullable=False, index=True),
    Column("way", Text, nullable=False),  # of signing in
    Column("expires_at", BigInteger, nullable=False, index=True),
)
shares = Table(
    "shares",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("created_by", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("expires_at", BigInteger, nullable=False),
    sqlite_autoincrement=True,
)
audit_log = Table(
    "audit_log",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("time", BigInteger, nullable=False),
    Column("actor", Name(2048), nullable=False, index=True),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False),
)

notices = Table(
    "notices",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("channel", Text, nullable=False),  # mail or webhook
    Column("name", Name(1024), nullable=False),
    Column("kind", Text, nullable=False),
    Column("user", Name(1024), nullable=False),
    Column("state", Text, nullable=False),  # sending, sent, refused or skipped
    Column("time", BigInteger, nullable=False),
    Column("refusals", Integer, nullable=False),
    Column("covers_until", BigInteger),  # of a digest
    Column("link_digest", Text, index=True),  # of the secret in its link to opt out
    UniqueConstraint("channel", "name"),
    Index(None, "user", "time"),
)
told_runs = Table(
    "told_runs",
    metadata,
    run_key(),
    Column("channel", Text, primary_key=True),
    Column("topic", Text, primary_key=True),
    Column("notice_id", Integer, ForeignKey("notices.id"), nullable=False, index=True),
)
opt_outs = Table("opt_outs", metadata, Column("user", Name(), primary_key=True))
# No foreign key: the log outlives its jobs.
cancellations = Table(
    "cancellations",
    metadata,
    Column("run_id", Integer, primary_key=True, autoincrement=False),
    Column("cluster", Text, nullable=False),
    Column("job_id", Text, nullable=False),
    Column("user", Text, nullable=False),
    Column("warned_at", BigInteger, nullable=False),
    Column("due_at", BigInteger, nullable=False),
    Column("state", Text, nullable=False, index=True),
    Column("reason", Text, nullable=False),
    Column("time", BigInteger, nullable=False),  # of the last look at it
)
tries = Table(
    "tries",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("rested_at", Float, nullable=False, index=True),
)
