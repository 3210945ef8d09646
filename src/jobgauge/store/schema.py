"""The tables as they are today. Every change to them needs a migration."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    LargeBinary,
    MetaData,
    Table,
    UniqueConstraint,
    func,
    literal_column,
    true,
)

from jobgauge.store.column_types import Float, Integer, Name, Text

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def _of_run() -> Column[int]:
    return Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)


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
    _of_run(),
    Column("position", Integer, primary_key=True),
    Column("facts", Text, nullable=False),
)

summaries = Table(
    "summaries",
    metadata,
    _of_run(),
    Column("rules", Text, nullable=False, index=True),
    Column("verdict_level", Text, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("outcome", Text, nullable=False),  # as JSON, for the suggestions of related runs
    # The run's own, or where it lacks them, what its steps or jobstats imply.
    Column("cpus", Integer),
    Column("gpus", Integer),
    Column("memory_bytes", BigInteger),
    Column("cpu_seconds", Float),
    Column("cpu_efficiency", Float),
    Column("memory_peak_bytes", BigInteger),
    Column("memory_at_least_bytes", BigInteger),
    Column("memory_at_most_bytes", BigInteger),
    Column("memory_efficiency", Float),
    Column("gpu_efficiency", Float),
    Column("gpu_is_upper_bound", Boolean, nullable=False),
    Column("time_efficiency", Float),
    # A RunWaste, or all NULL for a run that no ranking counts.
    Column("ran_from", BigInteger),
    Column("ran_until", BigInteger),
    Column("cpu_hours", Float),
    Column("gpu_hours", Float),
    Column("memory_gib_hours", Float),
    Column("wasted_cpu_hours", Float),
    Column("wasted_gpu_hours", Float),
    Column("wasted_memory_gib_hours", Float),
    Column("sparklines", Text),  # as JSON
    Column("applications", Text),  # the tags that the rules gave, with spaces between them
    # For the sorts of a list.
    *(Index(None, name) for name in ("cpus", "gpus", "memory_bytes")),
    *(Index(None, f"wasted_{name}_hours") for name in ("cpu", "gpu", "memory_gib")),
    *(Index(None, f"{name}_efficiency") for name in ("cpu", "memory", "gpu", "time")),
)
RESOURCES = {
    name: func.coalesce(runs.c[name], summaries.c[name]).label(name)
    for name in ("cpus", "gpus", "memory_bytes")
}
summary_findings = Table(
    "summary_findings",
    metadata,
    _of_run(),
    Column("finding", Text, primary_key=True, index=True),
    Column("severity", Text, nullable=False),
)
summary_metrics = Table(
    "summary_metrics",
    metadata,
    _of_run(),
    Column("metric", Name(), primary_key=True),
    Column("avg", Float, nullable=False),
    Column("min", Float, nullable=False),
    Column("max", Float, nullable=False),
    Index(None, "metric", "avg"),
    Index(None, "metric", "max"),
)
summary_nodes = Table(
    "summary_nodes",
    metadata,
    _of_run(),
    Column("node", Name(), primary_key=True, index=True),
)
Index(None, summaries.c.ran_until, summaries.c.ran_from)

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

archived_blocks = Table(
    "archived_blocks",
    metadata,
    _of_run(),
    Column("node", Name(), primary_key=True),
    Column("part", Integer, primary_key=True),  # a group of metrics
    Column("data", LargeBinary, nullable=False),
)
# The runs whose series were thinned or deleted by age. Their summaries are final.
aged_runs = Table("aged_runs", metadata, _of_run(), Column("stage", Integer, nullable=False))
archived_topologies = Table(
    "archived_topologies",
    metadata,
    _of_run(),
    Column("node", Name(), primary_key=True),
    Column("topology", Text, nullable=False),
)

run_tags = Table(
    "run_tags",
    metadata,
    _of_run(),
    Column("type", Name(), primary_key=True),
    Column("name", Name(), primary_key=True, index=True),
    Column("scope", Name(), primary_key=True),  # global, admin, or the one user who sees it
)
run_metadata = Table(
    "run_metadata",
    metadata,
    _of_run(),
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
# The report and the charts of a run with many samples, made with its summary.
prepared_parts = Table(
    "prepared_parts",
    metadata,
    _of_run(),
    Column("name", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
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
machine_states = Table(
    "machine_states",
    metadata,
    Column("cluster", Name(), primary_key=True),
    Column("node", Name(), primary_key=True),
    Column("document", LargeBinary, nullable=False),
)
# One row for each job of an archive that is in, so that an import can resume.
archive_imports = Table(
    "archive_imports",
    metadata,
    _of_run(),
    Column("digest", Text, nullable=False, index=True),
)
cluster_configs = Table(
    "cluster_configs",
    metadata,
    Column("name", Name(), primary_key=True),
    Column("config", Text, nullable=False),  # an imported cluster.json, as it came
)
node_states = Table(
    "node_states",
    metadata,
    Column("cluster", Name(), primary_key=True),
    Column("node", Name(), primary_key=True),
    Column("time", BigInteger, nullable=False),
    Column("state", Text, nullable=False),
    Column("cpus_allocated", Integer),
    Column("memory_allocated_bytes", BigInteger),
    Column("gpus_allocated", Integer),
    Column("jobs_running", Integer),
)

# Samples have no foreign key to jobs: they may come first, and can be dropped or sharded on their own.
nodes = Table(
    "nodes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("cluster", Text, nullable=False),  # empty where the agent does not know it
    Column("topology", Text),
    UniqueConstraint("name", "cluster"),
    sqlite_autoincrement=True,  # servers remember the ids
)
# Apart from `nodes`, whose rows are long, since every batch changes it. Its times are by the server's clock.
node_times = Table(
    "node_times",
    metadata,
    Column("node_id", Integer, ForeignKey("nodes.id", ondelete="CASCADE"), primary_key=True),
    Column("last_sample_ms", BigInteger, nullable=False),
    Column("latest_ms", BigInteger, nullable=False),  # of the newest frame with the node's own figures, or 0
    Column("latest_frame_ms", BigInteger, nullable=False),  # that frame's key, by the node's clock
    Column("clock_offset_ms", BigInteger, nullable=False),  # 0 unless the node's clock is wrong
)
sample_gaps = Table(
    "sample_gaps",
    metadata,
    Column("node_id", Integer, ForeignKey("nodes.id", ondelete="CASCADE"), primary_key=True),
    Column("from_ms", BigInteger, primary_key=True),
    Column("until_ms", BigInteger, nullable=False, index=True),
    Column("frames", BigInteger, nullable=False),
    Column("cause", Text, nullable=False),
)
arrivals = Table(
    "arrivals",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
    sqlite_autoincrement=True,  # or one of two readers could delete a note that it has not seen
)
layouts = Table(
    "layouts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("used_at", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)
layout_outlines = Table(
    "layout_outlines",
    metadata,
    Column("layout_id", Text, ForeignKey("layouts.id", ondelete="CASCADE"), primary_key=True),
    Column("data", LargeBinary, nullable=False),
)
frames = Table(
    "frames",
    metadata,
    Column("node_id", Integer, primary_key=True),
    Column("time_ms", BigInteger, primary_key=True),
    Column("layout_id", Text, primary_key=True),
    Column("is_bound", Boolean, primary_key=True),  # it came from a token that is bound to hosts
    Column("data", LargeBinary, nullable=False),
)


def _chunks(name: str) -> Table:
    """What compaction makes of raw frames: a row for each node, period and group of metrics."""
    return Table(
        name,
        metadata,
        Column("node_id", Integer, primary_key=True),
        Column("time_ms", BigInteger, primary_key=True),  # the start of the period
        Column("part", Integer, primary_key=True),
        Column("data", LargeBinary, nullable=False),
    )


chunks = _chunks("chunks")

# What ClusterCockpit's collectors send, as they sent it. Its order and its batches change with every tick.
collected_series = Table(
    "collected_series",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("digest", LargeBinary, nullable=False, unique=True),  # of the text, which is too long for an index
    Column("series", Text, nullable=False),
)
collected_nodes = Table(
    "collected_nodes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("cluster", Text, nullable=False),
    Column("last_sample_ms", BigInteger, nullable=False),
    Column("arrival", BigInteger, nullable=False),  # the last that its frames were given
    Column("day", Integer, nullable=False),
    Column("series_ids", LargeBinary, nullable=False),  # those that arrived on that day
    Column("topology", Text),  # by cluster.json
    UniqueConstraint("name", "cluster"),
    sqlite_autoincrement=True,  # servers remember the ids
)
collected_frames = Table(
    "collected_frames",
    metadata,
    Column("node_id", Integer, primary_key=True),
    Column("time_ms", BigInteger, primary_key=True),
    Column("arrival", BigInteger, primary_key=True),  # of two values for one series, the later stands
    Column("series_ids", LargeBinary, nullable=False),
    Column("data", LargeBinary, nullable=False),
)
collected_chunks = _chunks("collected_chunks")
# Only inserted into and deleted from, and never joined, so that they can be partitioned and sharded.
SAMPLE_TABLES = (frames, chunks, collected_frames, collected_chunks)
# What Prometheus gave for a run, until the run's archive holds it.
fetched_series = Table(
    "fetched_series",
    metadata,
    _of_run(),
    Column("due", BigInteger),  # NULL once it was read to the run's end
    Column("data", LargeBinary),
)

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
    _of_run(),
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

# What several servers share: store/shared_state.py, glances.py and tries.py.
shared_state = Table(
    "shared_state",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),  # as JSON
)
glances = Table(
    "glances",
    metadata,
    _of_run(),
    Column("time", BigInteger, nullable=False, index=True),
    Column("glance", Text, nullable=False),  # as JSON
)
tries = Table(
    "tries",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("rested_at", Float, nullable=False, index=True),
)
# Summaries that were begun since a run's last one, and never saved.
summary_attempts = Table("summary_attempts", metadata, _of_run(), Column("count", Integer, nullable=False))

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

marks = Table(
    "marks",
    metadata,
    Column("name", Name(2048), primary_key=True),
    Column("time", BigInteger, nullable=False),
)
