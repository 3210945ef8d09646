"""Runs and their snapshots."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, insert, or_, select, update

from jobgauge.model.job import Job, base_id, is_job_id
from jobgauge.model.run import Run, match_run
from jobgauge.store.access import Identity, visible_to
from jobgauge.store.database import Database
from jobgauge.store.engines.dialects import cache_pages, insert_many
from jobgauge.store.jobs.forgotten import Forgotten
from jobgauge.store.jobs.run_rows import Row, facts_of, job_of, row_of
from jobgauge.store.schema.run_tables import runs, snapshots

_ROWS_PER_QUERY = 2000
_IMPORT_CACHE_KIB = 24_000  # in the usual 2 MB, the indexes' pages are written several times in one commit
_CANDIDATES = select(runs.c.id, runs.c.facts).where(
    or_(
        runs.c.raw_id == bindparam("raw"),
        runs.c.job_id == bindparam("typed"),
        runs.c.job_id == bindparam("raw_text"),
    ),
    ~runs.c.is_example,
)
_NEIGHBOURS = select(runs.c.id, runs.c.job_id, runs.c.raw_id, runs.c.facts).where(
    or_(
        runs.c.raw_id.in_(bindparam("raw", expanding=True)),
        runs.c.job_id.in_(bindparam("typed", expanding=True)),
    ),
    ~runs.c.is_example,
)
_NEW = {"is_example": False, "stale": 1, "refresh_after": 0}


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, observations: Iterable[Job]) -> set[int]:
        """Merges each into its run, all or none, and returns the ids of those runs."""
        rows = list(map(row_of, observations))
        with self._database.write() as connection:
            return _record_unforgotten(connection, rows)

    def record_imported(self, rows: Sequence[Row]) -> set[int]:
        """The same, in more memory than a server's connections should keep."""
        with self._database.write() as connection:
            cache_pages(connection, _IMPORT_CACHE_KIB)
            return _record_unforgotten(connection, rows)

    def find(
        self, viewer: Identity, job_id: str, cluster: str | None = None, limit: int | None = None
    ) -> list[Run]:
        """Every run that answers to the id, oldest first."""
        conditions = [answers_to(job_id), *([runs.c.cluster == cluster] if cluster else [])]
        return self._select(viewer, *conditions, limit=limit)

    def get(self, viewer: Identity, run_id: int) -> Run | None:
        return next(iter(self._select(viewer, runs.c.id == run_id)), None)

    def active_jobs(self) -> list[Job]:
        with self._database.read() as connection:
            return list(map(job_of, connection.scalars(select(runs.c.facts).where(runs.c.is_active))))

    def _select(
        self, viewer: Identity, *conditions: ColumnElement[bool], limit: int | None = None
    ) -> list[Run]:
        query = select(runs.c.id, runs.c.facts).where(visible_to(viewer), *conditions)
        query = query.order_by(runs.c.submit_time, runs.c.id)
        with self._database.read() as connection:
            jobs = {run_id: job_of(facts) for run_id, facts in connection.execute(query.limit(limit))}
            found = _with_snapshots(connection, jobs)
        return [run if viewer.sees_script_of(run.job.user) else _without_command(run) for run in found]


def _without_command(run: Run) -> Run:
    """Slurm gives the command with its arguments, which are part of the submit line."""
    job, *seen = (replace(one, command=None) for one in (run.job, *run.snapshots))
    return Run(job, tuple(seen), run.run_id)


def answers_to(job_id: str) -> ColumnElement[bool]:
    """`Job.answers_to`, in SQL."""
    number = base_id(job_id)
    return (
        or_(runs.c.base_id == number, runs.c.raw_id == number)
        if job_id.isdecimal()
        else runs.c.job_id == job_id
    )


def load_run(connection: Connection, run_id: int, job: Job) -> Run:
    query = select(snapshots.c.facts).where(snapshots.c.run_id == run_id).order_by(snapshots.c.position)
    return Run(job, tuple(map(job_of, connection.scalars(query))) or (job,), run_id)


def _with_snapshots(connection: Connection, jobs: dict[int, Job]) -> list[Run]:
    """`load_run` for many, such as the tasks of an array."""
    seen: dict[int, list[Job]] = {run_id: [] for run_id in jobs}
    run_ids = list(jobs)
    query = select(snapshots.c.run_id, snapshots.c.facts).order_by(snapshots.c.run_id, snapshots.c.position)
    for start in range(0, len(run_ids), _ROWS_PER_QUERY):
        some = snapshots.c.run_id.in_(run_ids[start : start + _ROWS_PER_QUERY])
        for run_id, facts in connection.execute(query.where(some)):
            seen[run_id].append(job_of(facts))
    return [Run(job, tuple(seen[run_id]) or (job,), run_id) for run_id, job in jobs.items()]


def insert_run(connection: Connection, run: Run, is_example: bool = False) -> int:
    values = {**row_of(run.job), **_NEW, "is_example": is_example}
    run_id: int = connection.execute(insert(runs).returning(runs.c.id), values).scalar_one()
    _insert_snapshots(connection, run_id, run)
    return run_id


def _record_unforgotten(connection: Connection, rows: Sequence[Row]) -> set[int]:
    forgotten = Forgotten(connection)
    rows = [row for row in rows if not forgotten.has_user(row["user"], row["submit_time"])]
    run_ids: set[int] = set()
    for start in range(0, len(rows), _ROWS_PER_QUERY):
        run_ids |= _record_rows(connection, rows[start : start + _ROWS_PER_QUERY])
    return run_ids


def _record_rows(connection: Connection, rows: Sequence[Row]) -> set[int]:
    """Most rows of an import are the first of their job, or already stored. Only the rest need merging."""
    names = {name for row in rows for name in _names(row["job_id"], row["raw_id"])}
    numbers = [int(name) for name in names if name.isdecimal()]
    neighbours = connection.execute(_NEIGHBOURS, {"raw": numbers, "typed": list(names)}).all()
    taken = {name for known in neighbours for name in _names(known.job_id, known.raw_id)}
    stored = {known.facts: known.id for known in neighbours}
    new, to_merge, run_ids = [], [], set()
    for row in rows:
        own = _names(row["job_id"], row["raw_id"])
        if row["facts"] in stored:
            run_ids.add(stored[row["facts"]])
        elif taken.isdisjoint(own) or not is_job_id(row["job_id"]):
            new.append(row | _NEW)
        else:
            to_merge.append(row)
        taken.update(own)
    if new:
        last_id = connection.scalar(select(func.max(runs.c.id))) or 0
        insert_many(connection, runs, list({row["facts"]: row for row in new}.values()))
        run_ids.update(connection.scalars(select(runs.c.id).where(runs.c.id > last_id)))
    return run_ids | {record_run(connection, job_of(row["facts"])) for row in to_merge}


def _names(job_id: str, raw_id: int | None) -> tuple[str, ...]:
    return (job_id,) if raw_id is None else (job_id, str(raw_id))


def matching_run(connection: Connection, job: Job) -> tuple[int, Job] | None:
    raw = job.raw_id if job.raw_id is not None else int(job.job_id) if job.job_id.isdecimal() else None
    rows = connection.execute(_CANDIDATES, {"raw": raw, "typed": job.job_id, "raw_text": str(raw)}).all()
    known = [job_of(row.facts) for row in rows]
    found = match_run(known, job)
    return None if found is None else (rows[found].id, known[found])


def record_run(connection: Connection, job: Job) -> int:
    if (found := matching_run(connection, job)) is None:
        return insert_run(connection, Run.first_seen(job))
    run_id, known = found
    before = load_run(connection, run_id, known)
    after = before.with_observation(job)
    is_same = replace(after.job, observed_at=before.job.observed_at) == before.job
    if is_same and after.snapshots == before.snapshots:
        return run_id
    has_moved_on = (after.job.state, after.job.reason) != (before.job.state, before.job.reason)
    connection.execute(
        update(runs).where(runs.c.id == run_id).values(stale=runs.c.stale + 1),
        {**row_of(after.job), **({"refresh_after": 0} if has_moved_on else {})},
    )
    if _stored_snapshots(after) != _stored_snapshots(before):
        connection.execute(delete(snapshots).where(snapshots.c.run_id == run_id))
        _insert_snapshots(connection, run_id, after)
    return run_id


def _stored_snapshots(run: Run) -> tuple[Job, ...]:
    """A job that was seen once is its own snapshot."""
    return () if run.snapshots == (run.job,) else run.snapshots


def _insert_snapshots(connection: Connection, run_id: int, run: Run) -> None:
    rows = [
        {"run_id": run_id, "position": place, "facts": facts_of(job)}
        for place, job in enumerate(_stored_snapshots(run))
    ]
    if rows:
        connection.execute(insert(snapshots), rows)
