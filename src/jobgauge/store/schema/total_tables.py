"""Sums over many runs, for dashboards and rankings."""

from sqlalchemy import BigInteger, Column, ForeignKey, Index, Table, UniqueConstraint

from jobgauge.store.engines.column_types import Float, Integer, Name, Text
from jobgauge.store.schema.base import metadata

# The days on which runs ran, counted from 1970 in UTC. A day's totals are due while `counted` is behind.
total_days = Table(
    "total_days",
    metadata,
    Column("day", Integer, primary_key=True, autoincrement=False),
    Column("changes", BigInteger, nullable=False),
    Column("counted", BigInteger, nullable=False),
)
HOUR_FIGURES = [
    f"{resource}_{part}"
    for resource in ("cpu", "gpu", "memory")
    for part in ("given", "used", "wasted", "use_unknown", "unmeasured", "unsized")
]
# A row of totals over several people has no user and no account, so that only staff see it.
daily_hours = Table(
    "daily_hours",
    metadata,
    Column("day", Integer, nullable=False, index=True),
    Column("kind", Text, nullable=False),  # member, also over several days, partition or app
    *(Column(name, Name(256)) for name in ("cluster", "user", "account")),
    Column("name", Text),
    Column("jobs", Integer, nullable=False),
    Column("begun", Integer, nullable=False),  # those of the jobs that did not run the day before
    *(Column(name, Float, nullable=False) for name in HOUR_FIGURES),
    Index(None, "kind", "day"),
    Index(None, "user", "kind", "day"),
    Index(None, "account", "kind", "day"),
)
daily_counts = Table(
    "daily_counts",
    metadata,
    Column("day", Integer, nullable=False, index=True),
    Column("kind", Text, nullable=False),  # finding, member_finding, or a histogram's figure
    *(Column(name, Name(256)) for name in ("cluster", "user", "account")),
    Column("name", Text),
    Column("class_number", Integer),
    Column("jobs", Integer, nullable=False),
    Column("begun", Integer, nullable=False),
    Index(None, "kind", "day"),
    Index(None, "user", "kind", "day"),
    Index(None, "account", "kind", "day"),
)
# The hours wasted that day by each run that can be among its owner's costliest.
daily_waste = Table(
    "daily_waste",
    metadata,
    Column("day", Integer, nullable=False, index=True),
    *(Column(name, Name(256)) for name in ("cluster", "user", "account")),
    Column("run_id", Integer, nullable=False),
    *(Column(name, Float, nullable=False) for name in ("cpu", "gpu", "memory")),
    Index(None, "user", "day"),
    Index(None, "account", "day"),
)
# For rankings: the whole waste of the runs that ended within some days. A span goes when one of them changes.
waste_spans = Table(
    "waste_spans",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("first_day", Integer, nullable=False),
    Column("days", Integer, nullable=False),
    Column("earliest_start", BigInteger),  # NULL until it is summed
    UniqueConstraint("first_day", "days"),
    sqlite_autoincrement=True,
)
AMOUNT_FIGURES = [
    f"{resource}_{part}"
    for resource in ("cpu", "gpu", "memory")
    for part in ("given", "wasted", "unmeasured", "unmeasured_jobs")
]
waste_sums = Table(
    "waste_sums",
    metadata,
    Column("span_id", Integer, ForeignKey("waste_spans.id", ondelete="CASCADE"), nullable=False, index=True),
    *(Column(name, Name(256)) for name in ("cluster", "user", "account")),
    Column("partition", Name()),
    Column("jobs", Integer, nullable=False),
    *(Column(name, Integer if name.endswith("_jobs") else Float) for name in AMOUNT_FIGURES),
    Column("findings", Text, nullable=False),  # the jobs that have each, as JSON
)
