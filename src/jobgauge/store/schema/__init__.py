"""The tables as they are today. Every change to them needs a migration."""

# All are loaded, so that `metadata` is whole.
from jobgauge.store.schema import (
    derived_tables,
    people_tables,
    run_tables,
    sample_tables,
    state_tables,
    total_tables,
)
from jobgauge.store.schema.base import metadata

__all__ = [
    "derived_tables",
    "metadata",
    "people_tables",
    "run_tables",
    "sample_tables",
    "state_tables",
    "total_tables",
]
