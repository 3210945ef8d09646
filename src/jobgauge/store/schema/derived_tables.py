"""What background work makes of each run."""

from sqlalchemy import BigInteger, Boolean, Column, Index, LargeBinary, Table, func

from jobgauge.store.engines.column_types import Float, Integer, Name, Text
from jobgauge.store.schema.base import metadata, run_key
from jobgauge.store.schema.run_tables import runs

summaries = Table(
    "summaries",
    metadata,
    run_key(),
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
    run_key(),
    Column("finding", Text, primary_key=True, index=True),
    Column("severity", Text, nullable=False),
)
summary_metrics = Table(
    "summary_metrics",
    metadata,
    run_key(),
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
    run_key(),
    Column("node", Name(), primary_key=True, index=True),
)
Index(None, summaries.c.ran_until, summaries.c.ran_from)

archived_blocks = Table(
    "archived_blocks",
    metadata,
    run_key(),
    Column("node", Name(), primary_key=True),
    Column("part", Integer, primary_key=True),  # a group of metrics
    Column("data", LargeBinary, nullable=False),
)
# The runs whose series were thinned or deleted by age. Their summaries are final.
aged_runs = Table("aged_runs", metadata, run_key(), Column("stage", Integer, nullable=False))
archived_topologies = Table(
    "archived_topologies",
    metadata,
    run_key(),
    Column("node", Name(), primary_key=True),
    Column("topology", Text, nullable=False),
)
# The report and the charts of a run with many samples, made with its summary.
prepared_parts = Table(
    "prepared_parts",
    metadata,
    run_key(),
    Column("name", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)
# What Prometheus gave for a run, until the run's archive holds it.
fetched_series = Table(
    "fetched_series",
    metadata,
    run_key(),
    Column("due", BigInteger),  # NULL once it was read to the run's end
    Column("data", LargeBinary),
)
glances = Table(
    "glances",
    metadata,
    run_key(),
    Column("time", BigInteger, nullable=False, index=True),
    Column("glance", Text, nullable=False),  # as JSON
)
# Summaries that were begun since a run's last one, and never saved.
summary_attempts = Table("summary_attempts", metadata, run_key(), Column("count", Integer, nullable=False))
