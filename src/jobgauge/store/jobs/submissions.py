"""Scripts and submit lines, which are kept in their runs' metadata."""

from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, select, update

from jobgauge.model.run import Run
from jobgauge.model.submission import SCRIPT_KEY, SUBMIT_LINE_KEY, Submission, SubmittedText
from jobgauge.store.access import Identity
from jobgauge.store.jobs.labels import put_metadata, read_metadata
from jobgauge.store.schema.run_tables import run_metadata, runs


def put_submitted(connection: Connection, cluster: str, texts: Iterable[SubmittedText]) -> None:
    for one in texts:
        key = SCRIPT_KEY if one.is_script else SUBMIT_LINE_KEY
        stored = select(run_metadata.c.value).filter_by(run_id=runs.c.id, key=key).scalar_subquery()
        for raw_id, submit_time in one.runs:
            same = select(runs.c.id).filter_by(raw_id=raw_id, submit_time=submit_time, cluster=cluster)
            for run_id in connection.scalars(same.where(stored.is_distinct_from(one.text))).all():
                amend_metadata(connection, run_id, {key: one.text})


def amend_metadata(connection: Connection, run_id: int, values: Mapping[str, str]) -> None:
    """A run that gains a script or a submit line is summarised again: they tell its application."""
    put_metadata(connection, run_id, values)
    if not values.keys().isdisjoint((SCRIPT_KEY, SUBMIT_LINE_KEY)):
        connection.execute(update(runs).filter_by(id=run_id).values(stale=runs.c.stale + 1))


def read_submission(connection: Connection, viewer: Identity, run: Run) -> Submission | None:
    """None for a viewer who may not see it."""
    if not viewer.sees_script_of(run.job.user):
        return None
    metadata = read_metadata(connection, [run.run_id or 0]).get(run.run_id or 0, {})
    return Submission(metadata.get(SCRIPT_KEY), metadata.get(SUBMIT_LINE_KEY))
