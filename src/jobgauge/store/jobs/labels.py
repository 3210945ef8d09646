"""A run's tags and metadata, and the id that it had in ClusterCockpit's database."""

from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import Connection, delete, insert, select, tuple_

from jobgauge.store.daily.changes import note_runs
from jobgauge.store.engines.dialects import upsert
from jobgauge.store.schema.run_tables import foreign_ids, foreign_tags, run_metadata, run_tags, runs

Tag = tuple[str, str, str]  # type, name and scope

# Added to the id of a run that no job.db named, so that an old link never leads to another job.
OWN_IDS_FROM = 1_000_000_000
_TAG = tuple_(run_tags.c.type, run_tags.c.name, run_tags.c.scope)
_RUNS_PER_QUERY = 2000


def add_tags(connection: Connection, run_id: int, tags: Iterable[Tag]) -> None:
    if wanted := set(map(tuple, tags)):
        new = wanted - set(read_tags(connection, [run_id]).get(run_id, ()))
        if rows := [{"run_id": run_id, "type": a, "name": b, "scope": c} for a, b, c in new]:
            connection.execute(upsert(connection, run_tags).on_conflict_do_nothing(), rows)
        if any(kind == "app" for kind, _, _ in new):
            note_runs(connection, runs.c.id == run_id)


def remove_tags(connection: Connection, run_id: int | None, tags: Collection[Tag]) -> set[Tag]:
    """From one run, or from all. Gives the tags that were there."""
    which = _TAG.in_(tags), *([] if run_id is None else [run_tags.c.run_id == run_id])
    note_runs(connection, runs.c.id.in_(select(run_tags.c.run_id).where(*which, run_tags.c.type == "app")))
    query = delete(run_tags).where(*which)
    removed = connection.execute(query.returning(run_tags.c.type, run_tags.c.name, run_tags.c.scope))
    return {(row.type, row.name, row.scope) for row in removed}


def read_tags(connection: Connection, run_ids: Collection[int]) -> dict[int, list[Tag]]:
    found: dict[int, list[Tag]] = {}
    for some in _batches(run_ids):
        query = select(run_tags).where(run_tags.c.run_id.in_(some)).order_by(*run_tags.c)
        for run_id, kind, name, scope in connection.execute(query):
            found.setdefault(run_id, []).append((kind, name, scope))
    return found


def put_metadata(connection: Connection, run_id: int, values: Mapping[str, str]) -> None:
    """Keys that `values` lacks stay."""
    if values:
        known = (run_metadata.c.run_id == run_id) & run_metadata.c.key.in_(values)
        connection.execute(delete(run_metadata).where(known))
        rows = [{"run_id": run_id, "key": key, "value": value} for key, value in values.items()]
        connection.execute(upsert(connection, run_metadata).on_conflict_do_nothing(), rows)


def read_metadata(connection: Connection, run_ids: Collection[int]) -> dict[int, dict[str, str]]:
    found: dict[int, dict[str, str]] = {}
    for some in _batches(run_ids):
        for run_id, key, value in connection.execute(
            select(run_metadata).where(run_metadata.c.run_id.in_(some))
        ):
            found.setdefault(run_id, {})[key] = value
    return found


def put_foreign_id(connection: Connection, run_id: int, foreign_id: int) -> None:
    connection.execute(delete(foreign_ids).where(foreign_ids.c.id == foreign_id))
    connection.execute(insert(foreign_ids).values(id=foreign_id, run_id=run_id))


def put_foreign_tags(connection: Connection, tags: Mapping[int, Tag]) -> None:
    for some in _batches(tags):
        connection.execute(delete(foreign_tags).where(foreign_tags.c.id.in_(some)))
        rows = [dict(zip(foreign_tags.c.keys(), (number, *tags[number]), strict=True)) for number in some]
        connection.execute(insert(foreign_tags), rows)


def public_ids(connection: Connection, run_ids: Collection[int]) -> dict[int, int]:
    """The `id` by which ClusterCockpit's routes know each run."""
    found = {run_id: OWN_IDS_FROM + run_id for run_id in run_ids}
    for some in _batches(run_ids):
        query = select(foreign_ids).where(foreign_ids.c.run_id.in_(some)).order_by(foreign_ids.c.id)
        found.update({row.run_id: row.id for row in connection.execute(query)})
    return found


def run_id_of(connection: Connection, public_id: int) -> int | None:
    if public_id > OWN_IDS_FROM:
        return public_id - OWN_IDS_FROM
    run_id: int | None = connection.scalar(select(foreign_ids.c.run_id).where(foreign_ids.c.id == public_id))
    return run_id


def _batches(run_ids: Collection[int]) -> list[list[int]]:
    ids = list(run_ids)
    return [ids[start : start + _RUNS_PER_QUERY] for start in range(0, len(ids), _RUNS_PER_QUERY)]
