"""The state of clusters, and what several servers must agree on."""

from sqlalchemy import BigInteger, Column, LargeBinary, Table

from jobgauge.store.engines.column_types import Integer, Name, Text
from jobgauge.store.schema.base import metadata

machine_states = Table(
    "machine_states",
    metadata,
    Column("cluster", Name(), primary_key=True),
    Column("node", Name(), primary_key=True),
    Column("document", LargeBinary, nullable=False),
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

shared_state = Table(
    "shared_state",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),  # as JSON
)

marks = Table(
    "marks",
    metadata,
    Column("name", Name(2048), primary_key=True),
    Column("time", BigInteger, nullable=False),
)
