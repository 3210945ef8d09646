"""Runs, and what sources and people add to them."""

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Index, Table, literal_column, true

from jobgauge.store.engines.column_types import Integer, Name, Text
from jobgauge.store.schema.base import metadata, run_key

# `facts` holds the whole Job as JSON. The columns before it repeat what queries need.
runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("cluster", Name(256)),
    Column("job_id", Name(2048), nullable=False, index=True),
    Column("raw_id", BigInteger, index=True),
    Column("base_id", BigInteger, nullable=False, index=True),
    Column("name", Name(1024), index=True),
    Column("user", Name(256)),
    Column("account", Name(256)),
    Column("qos", Text),
    Column("partition", Name()),
    Column("state", Name(256), nullable=False, index=True),
    Column("is_active", Boolean, nullable=False, index=True),
    Column("submit_time", BigInteger, nullable=False),  # or the earliest time that is known
    Column("start_time", BigInteger, index=True),
    Column("end_time", BigInteger, index=True),
    Column("nodes", Integer),
    Column("cpus", Integer),
    Column("gpus", Integer),
    Column("memory_bytes", BigInteger),
    Column("elapsed_s", BigInteger, index=True),
    Column("facts", Text, nullable=False),
    Column("is_example", Boolean, nullable=False),
    # Changes since its summary and archive were made. A count, so that one made meanwhile is not lost.
    Column("stale", Integer, nullable=False),
    Column("refresh_after", BigInteger, nullable=False),
    Index(None, "user", "submit_time"),
    Index(None, "account", "submit_time"),
    Index(None, "user", "name", "submit_time"),
    # A list's usual order, with what its usual filters read, so that they need not look at the wide rows.
    Index(
        "ix_runs_listed",
        *("submit_time", "is_active", "state", "user", "account", "partition", "cluster", "name"),
        *("start_time", "end_time", "nodes"),
    ),
    sqlite_autoincrement=True,  # links to a run must never come to mean another
)
# Not a bound value: SQLite uses a partial index only where a query repeats its condition.
IS_STALE = runs.c.stale > literal_column("0")
Index(
    "ix_runs_stale", runs.c.refresh_after, runs.c.id.desc(), sqlite_where=IS_STALE, postgresql_where=IS_STALE
)
# Not `= false`, for which SQLite would prefer the index of is_active, and walk through nearly all runs.
HAS_ENDED = runs.c.is_active.is_not(True)
_IS_EXAMPLE = runs.c.is_example == true()
Index("ix_runs_examples", runs.c.is_example, sqlite_where=_IS_EXAMPLE, postgresql_where=_IS_EXAMPLE)
snapshots = Table(
    "snapshots",
    metadata,
    run_key(),
    Column("position", Integer, primary_key=True),
    Column("facts", Text, nullable=False),
)

run_tags = Table(
    "run_tags",
    metadata,
    run_key(),
    Column("type", Name(), primary_key=True),
    Column("name", Name(), primary_key=True, index=True),
    Column("scope", Name(), primary_key=True),  # global, admin, or the one user who sees it
)
run_metadata = Table(
    "run_metadata",
    metadata,
    run_key(),
    Column("key", Name(2048), primary_key=True),
    Column("value", Text, nullable=False),
)
run_notes = Table(
    "run_notes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("author", Text, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("text", Text, nullable=False),
    sqlite_autoincrement=True,
)
# The ids of an imported job.db, which old links name.
foreign_ids = Table(
    "foreign_ids",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False, index=True),
)
foreign_tags = Table(
    "foreign_tags",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("type", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("scope", Text, nullable=False),
)
# One row for each job of an archive that is in, so that an import can resume.
archive_imports = Table(
    "archive_imports",
    metadata,
    run_key(),
    Column("digest", Text, nullable=False, index=True),
)

# Where the jobs of forgotten users ran, without the users, since a spool may yet bring their samples.
forgotten_jobs = Table(
    "forgotten_jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("raw_id", BigInteger, nullable=False, index=True),
    Column("cluster", Text, nullable=False),  # empty where it is unknown
    Column("nodes", Text, nullable=False),  # with spaces between them
    Column("from_ms", BigInteger, nullable=False),
    Column("until_ms", BigInteger, nullable=False),
    Column("due", Integer, nullable=False, index=True),  # arrivals since its samples were last removed
)
