"""The nodes' samples."""

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, LargeBinary, Table, UniqueConstraint

from jobgauge.store.engines.column_types import Integer, Text
from jobgauge.store.schema.base import metadata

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
