"""The tags that name a run's applications, and the scripts that they are read from."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, select

from jobgauge.model.submission import SCRIPT_KEY
from jobgauge.store.engines.dialects import first_characters
from jobgauge.store.jobs.labels import add_tags, remove_tags
from jobgauge.store.schema.derived_tables import summaries
from jobgauge.store.schema.run_tables import run_metadata

APP_TYPE = "app"


def read_scripts(connection: Connection, run_ids: Collection[int], longest: int) -> dict[int, str]:
    query = select(run_metadata.c.run_id, first_characters(run_metadata.c.value, longest)).where(
        run_metadata.c.key == SCRIPT_KEY, run_metadata.c.run_id.in_(run_ids)
    )
    return {row.run_id: row[1] for row in connection.execute(query)}


def put_application_tags(connection: Connection, found: Mapping[int, Collection[str]]) -> None:
    """Only what differs from each run's last summary, so that what people added or removed stays so."""
    query = select(summaries.c.run_id, summaries.c.applications).where(summaries.c.run_id.in_(found))
    earlier = {run_id: set((names or "").split()) for run_id, names in connection.execute(query)}
    for run_id, names in found.items():
        before = earlier.get(run_id, set())
        add_tags(connection, run_id, [(APP_TYPE, name, "global") for name in set(names) - before])
        if gone := before.difference(names):
            remove_tags(connection, run_id, [(APP_TYPE, name, "global") for name in gone])
