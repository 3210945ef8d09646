"""Notes of which samples have arrived, so that late ones complete their job's archive and findings.

Ingest leaves the table of runs alone: it would wait for its lock, and pay for a query with each batch.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import msgspec
from sqlalchemy import Connection, delete, insert, select, update

from jobgauge.store.database import Database
from jobgauge.store.engines.in_parts import in_parts
from jobgauge.store.jobs.forgotten_jobs import forgotten_among, mark_as_due
from jobgauge.store.jobs.run_rows import job_of
from jobgauge.store.schema.run_tables import runs
from jobgauge.store.schema.sample_tables import arrivals

NodeSpan = tuple[int, int, Sequence[str]]  # a first and a last millisecond, and the names of nodes

_NOTES_PER_ROUND = 500
_ALIKE_MS = 600_000
_ADD = insert(arrivals)


class Note(msgspec.Struct, omit_defaults=True):
    jobs: Mapping[int, int] = {}  # by raw id, the earliest millisecond
    spans: Sequence[NodeSpan] = ()  # of samples that name no job


def note_arrivals(
    connection: Connection, jobs: Mapping[int, int] | None = None, spans: Sequence[NodeSpan] = ()
) -> None:
    """Call it for duplicates too: their first commit may have ended before its note, or before its fsync."""
    connection.execute(_ADD, {"data": msgspec.msgpack.encode(Note(jobs or {}, spans))})


def drain_arrivals(database: Database) -> None:
    """Makes the ended runs stale that the notes concern. One that still runs will be when it ends."""
    while True:
        with database.read() as connection:
            rows = connection.execute(select(arrivals).order_by("id").limit(_NOTES_PER_ROUND)).all()
            notes = [decode_note(row.data) for row in rows]
            earliest = _earliest_by_job(notes)
            late = {*_runs_of_jobs(connection, earliest), *_runs_on_nodes(connection, notes)}
            forgotten = set(forgotten_among(connection, earliest))
        if rows:
            with database.write() as connection:
                for run_ids in in_parts(late):
                    connection.execute(
                        update(runs).where(runs.c.id.in_(run_ids)).values(stale=runs.c.stale + 1)
                    )
                mark_as_due(connection, forgotten)
                connection.execute(delete(arrivals).where(arrivals.c.id.in_([row.id for row in rows])))
        if len(rows) < _NOTES_PER_ROUND:
            return


def decode_note(data: bytes) -> Note:
    return msgspec.msgpack.decode(data, type=Note)


def _earliest_by_job(notes: list[Note]) -> dict[int, int]:
    earliest: dict[int, int] = {}
    for note in notes:
        for job, time_ms in note.jobs.items():
            earliest[job] = min(time_ms, earliest.get(job, time_ms))
    return earliest


def _runs_of_jobs(connection: Connection, earliest: dict[int, int]) -> Iterator[int]:
    # Whether a run is active is asked here, since SQLite might choose that column's index.
    query = select(runs.c.id, runs.c.raw_id, runs.c.is_active, runs.c.end_time)
    for some in in_parts(earliest):
        for run_id, job, is_active, end in connection.execute(query.where(runs.c.raw_id.in_(some))):
            if not is_active and (end is None or end >= earliest[job] // 1000 - 1):
                yield run_id


def _runs_on_nodes(connection: Connection, notes: list[Note]) -> Iterator[int]:
    # Nodes whose times differ are looked up apart, or one wrong clock would make every run since then stale.
    alike: dict[tuple[int, int], list[NodeSpan]] = defaultdict(list)
    for note in notes:
        for span in note.spans:
            alike[span[0] // _ALIKE_MS, span[1] // _ALIKE_MS].append(span)
    for spans in alike.values():
        first, last = min(span[0] for span in spans) // 1000, max(span[1] for span in spans) // 1000
        names = {name.partition(".")[0] for span in spans for name in span[2]}
        query = select(runs.c.id, runs.c.facts).where(runs.c.end_time >= first, runs.c.start_time <= last)
        for run_id, facts in connection.execute(query):
            if any(name.partition(".")[0] in names for name in job_of(facts).node_names):
                yield run_id
