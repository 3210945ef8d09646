"""The first tables."""

import sqlalchemy as sa
from alembic import op

from jobgauge.store.engines.column_types import Float, Integer, Text

revision = "1"
down_revision = None


def _create_daily_totals() -> None:
    op.create_index(op.f("ix_summaries_ran_until_ran_from"), "summaries", ["ran_until", "ran_from"])
    op.create_table(
        "total_days",
        sa.Column("day", Integer, nullable=False, autoincrement=False),
        sa.Column("changes", sa.BigInteger(), nullable=False),
        sa.Column("counted", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("day", name=op.f("pk_total_days")),
    )
    resources = ("cpu", "gpu", "memory")
    parts = ("given", "used", "wasted", "use_unknown", "unmeasured", "unsized")
    op.create_table(
        "daily_hours",
        sa.Column("day", Integer, nullable=False),
        sa.Column("kind", Text(), nullable=False),
        *(sa.Column(name, Text()) for name in ("cluster", "user", "account", "name")),
        *(sa.Column(name, Integer, nullable=False) for name in ("jobs", "begun")),
        *(sa.Column(f"{name}_{part}", Float(), nullable=False) for name in resources for part in parts),
    )
    op.create_table(
        "daily_counts",
        sa.Column("day", Integer, nullable=False),
        sa.Column("kind", Text(), nullable=False),
        *(sa.Column(name, Text()) for name in ("cluster", "user", "account", "name")),
        sa.Column("class_number", Integer),
        *(sa.Column(name, Integer, nullable=False) for name in ("jobs", "begun")),
    )
    op.create_table(
        "daily_waste",
        sa.Column("day", Integer, nullable=False),
        *(sa.Column(name, Text()) for name in ("cluster", "user", "account")),
        sa.Column("run_id", Integer, nullable=False),
        *(sa.Column(name, Float(), nullable=False) for name in resources),
    )
    by_kind = ("day", "kind day", "user kind day", "account kind day")
    by_owner = ("day", "user day", "account day")
    for table, indexes in (("daily_hours", by_kind), ("daily_counts", by_kind), ("daily_waste", by_owner)):
        for columns in map(str.split, indexes):
            op.create_index(op.f(f"ix_{table}_{'_'.join(columns)}"), table, columns)


def _create_shared_state() -> None:
    op.create_table(
        "shared_state",
        sa.Column("name", Text(), nullable=False),
        sa.Column("value", Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_shared_state")),
    )
    op.create_table(
        "tries",
        sa.Column("digest", Text(), nullable=False),
        sa.Column("rested_at", Float(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_tries")),
    )
    op.create_index(op.f("ix_tries_rested_at"), "tries", ["rested_at"])
    of_runs = {
        "glances": [
            sa.Column("time", sa.BigInteger(), nullable=False),
            sa.Column("glance", Text(), nullable=False),
        ],
        "summary_attempts": [sa.Column("count", Integer, nullable=False)],
    }
    for table, columns in of_runs.items():
        op.create_table(
            table,
            sa.Column("run_id", Integer, nullable=False),
            *columns,
            sa.ForeignKeyConstraint(
                ["run_id"], ["runs.id"], name=op.f(f"fk_{table}_run_id"), ondelete="CASCADE"
            ),
            sa.PrimaryKeyConstraint("run_id", name=op.f(f"pk_{table}")),
        )
    op.create_index(op.f("ix_glances_time"), "glances", ["time"])


def _create_waste_sums() -> None:
    op.create_table(
        "waste_spans",
        sa.Column("id", Integer, nullable=False),
        sa.Column("first_day", Integer, nullable=False),
        sa.Column("days", Integer, nullable=False),
        sa.Column("earliest_start", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_waste_spans")),
        sa.UniqueConstraint("first_day", "days", name=op.f("uq_waste_spans_first_day_days")),
        sqlite_autoincrement=True,
    )
    parts = ("given", "wasted", "unmeasured", "unmeasured_jobs")
    op.create_table(
        "waste_sums",
        sa.Column("span_id", Integer, nullable=False),
        *(sa.Column(name, Text()) for name in ("cluster", "user", "account", "partition")),
        sa.Column("jobs", Integer, nullable=False),
        *(
            sa.Column(f"{resource}_{part}", Integer if part.endswith("_jobs") else Float)
            for resource in ("cpu", "gpu", "memory")
            for part in parts
        ),
        sa.Column("findings", Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["span_id"], ["waste_spans.id"], name=op.f("fk_waste_sums_span_id"), ondelete="CASCADE"
        ),
    )
    op.create_index(op.f("ix_waste_sums_span_id"), "waste_sums", ["span_id"])


def _index_runs() -> None:
    for table, names in (("runs", ("name", "state")), ("summaries", ("rules", "wasted_memory_gib_hours"))):
        for name in names:
            op.create_index(op.f(f"ix_{table}_{name}"), table, [name])
    is_example = sa.column("is_example", sa.Boolean()) == sa.true()
    op.create_index(
        "ix_runs_examples", "runs", ["is_example"], sqlite_where=is_example, postgresql_where=is_example
    )


def upgrade() -> None:
    op.create_table(
        "credentials",
        sa.Column("id", Integer, nullable=False),
        sa.Column("kind", Text(), nullable=False),
        sa.Column("digest", Text(), nullable=False),
        sa.Column("identity", Text(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=True),
        sa.Column("token_id", Integer, nullable=True),
        sa.ForeignKeyConstraint(
            ["token_id"], ["credentials.id"], name=op.f("fk_credentials_token_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_credentials")),
        sa.UniqueConstraint("digest", name=op.f("uq_credentials_digest")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_credentials_token_id"), "credentials", ["token_id"], unique=False)
    op.create_table(
        "frames",
        sa.Column("node_id", Integer, nullable=False),
        sa.Column("time_ms", sa.BigInteger(), nullable=False),
        sa.Column("layout_id", Text(), nullable=False),
        sa.Column("is_bound", sa.Boolean(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("node_id", "time_ms", "layout_id", "is_bound", name=op.f("pk_frames")),
        postgresql_partition_by="RANGE (time_ms)",
    )
    for name in ("chunks", "collected_chunks"):
        op.create_table(
            name,
            sa.Column("node_id", Integer, nullable=False),
            sa.Column("time_ms", sa.BigInteger(), nullable=False),
            sa.Column("part", Integer, nullable=False),
            sa.Column("data", sa.LargeBinary(), nullable=False),
            sa.PrimaryKeyConstraint("node_id", "time_ms", "part", name=op.f(f"pk_{name}")),
            postgresql_partition_by="RANGE (time_ms)",
        )
    op.create_table(
        "layouts",
        sa.Column("id", Text(), nullable=False),
        sa.Column("used_at", sa.BigInteger(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_layouts")),
    )
    op.create_table(
        "forgotten_jobs",
        sa.Column("id", Integer, nullable=False),
        sa.Column("raw_id", sa.BigInteger(), nullable=False),
        sa.Column("cluster", Text(), nullable=False),
        sa.Column("nodes", Text(), nullable=False),
        sa.Column("from_ms", sa.BigInteger(), nullable=False),
        sa.Column("until_ms", sa.BigInteger(), nullable=False),
        sa.Column("due", Integer, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_forgotten_jobs")),
    )
    op.create_index(op.f("ix_forgotten_jobs_due"), "forgotten_jobs", ["due"])
    op.create_index(op.f("ix_forgotten_jobs_raw_id"), "forgotten_jobs", ["raw_id"])
    op.create_table(
        "marks",
        sa.Column("name", Text(), nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_marks")),
    )
    op.create_table(
        "nodes",
        sa.Column("id", Integer, nullable=False),
        sa.Column("name", Text(), nullable=False),
        sa.Column("cluster", Text(), nullable=False),
        sa.Column("topology", Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_nodes")),
        sa.UniqueConstraint("name", "cluster", name=op.f("uq_nodes_name_cluster")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "node_times",
        sa.Column("node_id", Integer, nullable=False),
        sa.Column("last_sample_ms", sa.BigInteger(), nullable=False),
        sa.Column("latest_ms", sa.BigInteger(), nullable=False),
        sa.Column("latest_frame_ms", sa.BigInteger(), nullable=False),
        sa.Column("clock_offset_ms", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["node_id"], ["nodes.id"], name=op.f("fk_node_times_node_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("node_id", name=op.f("pk_node_times")),
    )
    op.create_table(
        "sample_gaps",
        sa.Column("node_id", Integer, nullable=False),
        sa.Column("from_ms", sa.BigInteger(), nullable=False),
        sa.Column("until_ms", sa.BigInteger(), nullable=False),
        sa.Column("frames", sa.BigInteger(), nullable=False),
        sa.Column("cause", Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["node_id"], ["nodes.id"], name=op.f("fk_sample_gaps_node_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("node_id", "from_ms", name=op.f("pk_sample_gaps")),
    )
    op.create_index(op.f("ix_sample_gaps_until_ms"), "sample_gaps", ["until_ms"], unique=False)
    op.create_table(
        "arrivals",
        sa.Column("id", Integer, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_arrivals")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "layout_outlines",
        sa.Column("layout_id", Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["layout_id"], ["layouts.id"], name=op.f("fk_layout_outlines_layout_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("layout_id", name=op.f("pk_layout_outlines")),
    )
    op.create_table(
        "runs",
        sa.Column("id", Integer, nullable=False),
        sa.Column("cluster", Text(), nullable=True),
        sa.Column("job_id", Text(), nullable=False),
        sa.Column("raw_id", sa.BigInteger(), nullable=True),
        sa.Column("base_id", sa.BigInteger(), nullable=False),
        sa.Column("name", Text(), nullable=True),
        sa.Column("user", Text(), nullable=True),
        sa.Column("account", Text(), nullable=True),
        sa.Column("qos", Text(), nullable=True),
        sa.Column("partition", Text(), nullable=True),
        sa.Column("state", Text(), nullable=False),
        sa.Column("is_active", sa.Boolean(), nullable=False),
        sa.Column("submit_time", sa.BigInteger(), nullable=False),
        sa.Column("start_time", sa.BigInteger(), nullable=True),
        sa.Column("end_time", sa.BigInteger(), nullable=True),
        sa.Column("nodes", Integer, nullable=True),
        sa.Column("cpus", Integer, nullable=True),
        sa.Column("gpus", Integer, nullable=True),
        sa.Column("memory_bytes", sa.BigInteger(), nullable=True),
        sa.Column("elapsed_s", sa.BigInteger(), nullable=True),
        sa.Column("facts", Text(), nullable=False),
        sa.Column("is_example", sa.Boolean(), nullable=False),
        sa.Column("stale", Integer, nullable=False),
        sa.Column("refresh_after", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_runs")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_runs_account_submit_time"), "runs", ["account", "submit_time"], unique=False)
    op.create_index(op.f("ix_runs_base_id"), "runs", ["base_id"], unique=False)
    op.create_index(op.f("ix_runs_is_active"), "runs", ["is_active"], unique=False)
    op.create_index(op.f("ix_runs_job_id"), "runs", ["job_id"], unique=False)
    op.create_index(op.f("ix_runs_raw_id"), "runs", ["raw_id"], unique=False)
    op.create_index(
        "ix_runs_stale",
        "runs",
        ["refresh_after", sa.text("id DESC")],
        sqlite_where=sa.text("stale > 0"),
        postgresql_where=sa.text("stale > 0"),
    )
    filtered = ["is_active", "state", "user", "account", "partition", "cluster", "name"]
    op.create_index("ix_runs_listed", "runs", ["submit_time", *filtered, "start_time", "end_time", "nodes"])
    op.create_index(op.f("ix_runs_start_time"), "runs", ["start_time"])
    op.create_index(op.f("ix_runs_elapsed_s"), "runs", ["elapsed_s"])
    op.create_index(op.f("ix_runs_user_name_submit_time"), "runs", ["user", "name", "submit_time"])
    op.create_index(op.f("ix_runs_user_submit_time"), "runs", ["user", "submit_time"], unique=False)
    op.create_table(
        "archived_blocks",
        sa.Column("run_id", Integer, nullable=False),
        sa.Column("node", Text(), nullable=False),
        sa.Column("part", Integer, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_archived_blocks_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "node", "part", name=op.f("pk_archived_blocks")),
    )
    op.create_table(
        "aged_runs",
        sa.Column("run_id", Integer, nullable=False),
        sa.Column("stage", Integer, nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_aged_runs_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_aged_runs")),
    )
    op.create_index(op.f("ix_runs_end_time"), "runs", ["end_time"], unique=False)
    op.create_table(
        "notices",
        sa.Column("id", Integer, nullable=False),
        sa.Column("channel", Text(), nullable=False),
        sa.Column("name", Text(), nullable=False),
        sa.Column("kind", Text(), nullable=False),
        sa.Column("user", Text(), nullable=False),
        sa.Column("state", Text(), nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("refusals", Integer, nullable=False),
        sa.Column("covers_until", sa.BigInteger(), nullable=True),
        sa.Column("link_digest", Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_notices")),
        sa.UniqueConstraint("channel", "name", name=op.f("uq_notices_channel_name")),
    )
    op.create_index(op.f("ix_notices_link_digest"), "notices", ["link_digest"], unique=False)
    op.create_index(op.f("ix_notices_user_time"), "notices", ["user", "time"], unique=False)
    op.create_table(
        "told_runs",
        sa.Column("run_id", Integer, nullable=False),
        sa.Column("channel", Text(), nullable=False),
        sa.Column("topic", Text(), nullable=False),
        sa.Column("notice_id", Integer, nullable=False),
        sa.ForeignKeyConstraint(["notice_id"], ["notices.id"], name=op.f("fk_told_runs_notice_id")),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_told_runs_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "channel", "topic", name=op.f("pk_told_runs")),
    )
    op.create_index(op.f("ix_told_runs_notice_id"), "told_runs", ["notice_id"], unique=False)
    op.create_table(
        "users",
        sa.Column("name", Text(), nullable=False),
        sa.Column("role", Text(), nullable=False),
        sa.Column("accounts", Text(), nullable=False),
        sa.Column("is_disabled", sa.Boolean(), nullable=False),
        sa.Column("password_hash", Text(), nullable=True),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_users")),
    )
    op.create_table(
        "user_sessions",
        sa.Column("digest", Text(), nullable=False),
        sa.Column("user", Text(), nullable=False),
        sa.Column("way", Text(), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_user_sessions")),
    )
    op.create_index(op.f("ix_user_sessions_user"), "user_sessions", ["user"], unique=False)
    op.create_index(op.f("ix_user_sessions_expires_at"), "user_sessions", ["expires_at"], unique=False)
    op.create_table(
        "opt_outs",
        sa.Column("user", Text(), nullable=False),
        sa.PrimaryKeyConstraint("user", name=op.f("pk_opt_outs")),
    )
    op.create_table(
        "cancellations",
        sa.Column("run_id", Integer, autoincrement=False, nullable=False),
        sa.Column("cluster", Text(), nullable=False),
        sa.Column("job_id", Text(), nullable=False),
        sa.Column("user", Text(), nullable=False),
        sa.Column("warned_at", sa.BigInteger(), nullable=False),
        sa.Column("due_at", sa.BigInteger(), nullable=False),
        sa.Column("state", Text(), nullable=False),
        sa.Column("reason", Text(), nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_cancellations")),
    )
    op.create_index(op.f("ix_cancellations_state"), "cancellations", ["state"], unique=False)
    op.create_table(
        "archived_topologies",
        sa.Column("run_id", Integer, nullable=False),
        sa.Column("node", Text(), nullable=False),
        sa.Column("topology", Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_archived_topologies_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "node", name=op.f("pk_archived_topologies")),
    )
    op.create_table(
        "run_tags",
        sa.Column("run_id", Integer, nullable=False),
        sa.Column("type", Text(), nullable=False),
        sa.Column("name", Text(), nullable=False),
        sa.Column("scope", Text(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_run_tags_run_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "type", "name", "scope", name=op.f("pk_run_tags")),
    )
    op.create_table(
        "run_metadata",
        sa.Column("run_id", Integer, nullable=False),
        sa.Column("key", Text(), nullable=False),
        sa.Column("value", Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_run_metadata_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "key", name=op.f("pk_run_metadata")),
    )
    op.create_table(
        "run_notes",
        sa.Column("id", Integer, nullable=False),
        sa.Column("run_id", Integer, nullable=False),
        sa.Column("author", Text(), nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("text", Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_run_notes_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_run_notes")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_run_notes_run_id"), "run_notes", ["run_id"])
    op.create_table(
        "prepared_parts",
        sa.Column("run_id", Integer, nullable=False),
        sa.Column("name", Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_prepared_parts_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "name", name=op.f("pk_prepared_parts")),
    )
    op.create_table(
        "foreign_ids",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("run_id", Integer, nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_foreign_ids_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_foreign_ids")),
    )
    op.create_index(op.f("ix_foreign_ids_run_id"), "foreign_ids", ["run_id"], unique=False)
    op.create_table(
        "foreign_tags",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("type", Text(), nullable=False),
        sa.Column("name", Text(), nullable=False),
        sa.Column("scope", Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_foreign_tags")),
    )
    op.create_table(
        "machine_states",
        sa.Column("cluster", Text(), nullable=False),
        sa.Column("node", Text(), nullable=False),
        sa.Column("document", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("cluster", "node", name=op.f("pk_machine_states")),
    )
    op.create_table(
        "archive_imports",
        sa.Column("run_id", Integer, nullable=False),
        sa.Column("digest", Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_archive_imports_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_archive_imports")),
    )
    op.create_index(op.f("ix_archive_imports_digest"), "archive_imports", ["digest"], unique=False)
    op.create_table(
        "cluster_configs",
        sa.Column("name", Text(), nullable=False),
        sa.Column("config", Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_cluster_configs")),
    )
    op.create_table(
        "node_states",
        sa.Column("cluster", Text(), nullable=False),
        sa.Column("node", Text(), nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("state", Text(), nullable=False),
        sa.Column("cpus_allocated", Integer, nullable=True),
        sa.Column("memory_allocated_bytes", sa.BigInteger(), nullable=True),
        sa.Column("gpus_allocated", Integer, nullable=True),
        sa.Column("jobs_running", Integer, nullable=True),
        sa.PrimaryKeyConstraint("cluster", "node", name=op.f("pk_node_states")),
    )
    op.create_table(
        "collected_series",
        sa.Column("id", Integer, nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("series", Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_collected_series")),
        sa.UniqueConstraint("digest", name=op.f("uq_collected_series_digest")),
    )
    op.create_table(
        "collected_nodes",
        sa.Column("id", Integer, nullable=False),
        sa.Column("name", Text(), nullable=False),
        sa.Column("cluster", Text(), nullable=False),
        sa.Column("last_sample_ms", sa.BigInteger(), nullable=False),
        sa.Column("arrival", sa.BigInteger(), nullable=False),
        sa.Column("day", Integer, nullable=False),
        sa.Column("series_ids", sa.LargeBinary(), nullable=False),
        sa.Column("topology", Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_collected_nodes")),
        sa.UniqueConstraint("name", "cluster", name=op.f("uq_collected_nodes_name_cluster")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "collected_frames",
        sa.Column("node_id", Integer, nullable=False),
        sa.Column("time_ms", sa.BigInteger(), nullable=False),
        sa.Column("arrival", sa.BigInteger(), nullable=False),
        sa.Column("series_ids", sa.LargeBinary(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("node_id", "time_ms", "arrival", name=op.f("pk_collected_frames")),
        postgresql_partition_by="RANGE (time_ms)",
    )
    op.create_table(
        "fetched_series",
        sa.Column("run_id", Integer, nullable=False),
        sa.Column("due", sa.BigInteger(), nullable=True),
        sa.Column("data", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_fetched_series_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_fetched_series")),
    )
    op.create_table(
        "snapshots",
        sa.Column("run_id", Integer, nullable=False),
        sa.Column("position", Integer, nullable=False),
        sa.Column("facts", Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_snapshots_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "position", name=op.f("pk_snapshots")),
    )
    op.create_table(
        "summaries",
        sa.Column("run_id", Integer, nullable=False),
        sa.Column("rules", Text(), nullable=False),
        sa.Column("verdict_level", Text(), nullable=False),
        sa.Column("verdict", Text(), nullable=False),
        sa.Column("outcome", Text(), nullable=False),
        sa.Column("cpus", Integer, nullable=True),
        sa.Column("gpus", Integer, nullable=True),
        sa.Column("memory_bytes", sa.BigInteger(), nullable=True),
        sa.Column("cpu_seconds", Float(), nullable=True),
        sa.Column("cpu_efficiency", Float(), nullable=True),
        sa.Column("memory_peak_bytes", sa.BigInteger(), nullable=True),
        sa.Column("memory_at_least_bytes", sa.BigInteger(), nullable=True),
        sa.Column("memory_at_most_bytes", sa.BigInteger(), nullable=True),
        sa.Column("memory_efficiency", Float(), nullable=True),
        sa.Column("gpu_efficiency", Float(), nullable=True),
        sa.Column("gpu_is_upper_bound", sa.Boolean(), nullable=False),
        sa.Column("time_efficiency", Float(), nullable=True),
        sa.Column("ran_from", sa.BigInteger(), nullable=True),
        sa.Column("ran_until", sa.BigInteger(), nullable=True),
        sa.Column("cpu_hours", Float(), nullable=True),
        sa.Column("gpu_hours", Float(), nullable=True),
        sa.Column("memory_gib_hours", Float(), nullable=True),
        sa.Column("wasted_cpu_hours", Float(), nullable=True),
        sa.Column("wasted_gpu_hours", Float(), nullable=True),
        sa.Column("wasted_memory_gib_hours", Float(), nullable=True),
        sa.Column("sparklines", Text(), nullable=True),
        sa.Column("applications", Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_summaries_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_summaries")),
    )
    op.create_table(
        "shares",
        sa.Column("id", Integer, nullable=False),
        sa.Column("run_id", Integer, nullable=False),
        sa.Column("digest", Text(), nullable=False),
        sa.Column("created_by", Text(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_shares_run_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_shares")),
        sa.UniqueConstraint("digest", name=op.f("uq_shares_digest")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_shares_run_id"), "shares", ["run_id"], unique=False)
    op.create_table(
        "audit_log",
        sa.Column("id", Integer, nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("actor", Text(), nullable=False),
        sa.Column("action", Text(), nullable=False),
        sa.Column("subject", Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit_log")),
    )
    op.create_index(op.f("ix_audit_log_actor"), "audit_log", ["actor"], unique=False)
    op.create_table(
        "summary_findings",
        sa.Column("run_id", Integer, nullable=False),
        sa.Column("finding", Text(), nullable=False),
        sa.Column("severity", Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_summary_findings_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "finding", name=op.f("pk_summary_findings")),
    )
    op.create_index(op.f("ix_summary_findings_finding"), "summary_findings", ["finding"], unique=False)
    op.create_table(
        "summary_metrics",
        sa.Column("run_id", Integer, nullable=False),
        sa.Column("metric", Text(), nullable=False),
        sa.Column("avg", Float(), nullable=False),
        sa.Column("min", Float(), nullable=False),
        sa.Column("max", Float(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_summary_metrics_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "metric", name=op.f("pk_summary_metrics")),
    )
    op.create_index(op.f("ix_summary_metrics_metric_avg"), "summary_metrics", ["metric", "avg"])
    op.create_index(op.f("ix_summary_metrics_metric_max"), "summary_metrics", ["metric", "max"])
    op.create_table(
        "summary_nodes",
        sa.Column("run_id", Integer, nullable=False),
        sa.Column("node", Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_summary_nodes_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "node", name=op.f("pk_summary_nodes")),
    )
    op.create_index(op.f("ix_summary_nodes_node"), "summary_nodes", ["node"])
    op.create_index(op.f("ix_run_tags_name"), "run_tags", ["name"])
    for name in ("cpus", "gpus", "memory_bytes", "wasted_cpu_hours", "wasted_gpu_hours"):
        op.create_index(op.f(f"ix_summaries_{name}"), "summaries", [name])
    for name in ("cpu_efficiency", "memory_efficiency", "gpu_efficiency", "time_efficiency"):
        op.create_index(op.f(f"ix_summaries_{name}"), "summaries", [name])
    _create_daily_totals()
    _create_waste_sums()
    _index_runs()
    if op.get_bind().dialect.name == "postgresql":
        _arrange_samples()
    _create_shared_state()


def _arrange_samples() -> None:
    op.execute("CREATE SCHEMA jobgauge_partitions")
    sample_tables = ("frames", "chunks", "collected_frames", "collected_chunks")
    # These are compressed already, or soon will be, so PostgreSQL would try in vain.
    for name in (*sample_tables, "archived_blocks", "fetched_series"):
        op.execute(f"ALTER TABLE {name} ALTER data SET STORAGE EXTERNAL")
    for name in sample_tables:
        op.execute(f"CREATE TABLE jobgauge_partitions.{name}_other PARTITION OF {name} DEFAULT")
