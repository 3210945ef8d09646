"""Deletes old jobs, old entries of the audit log, nodes that are long gone, and unused layouts."""

import logging
from collections.abc import Iterator

from sqlalchemy import delete, exists, select

from jobgauge.model.hours import DAY_S
from jobgauge.store.daily.changes import delete_runs
from jobgauge.store.database import Database
from jobgauge.store.engines.in_parts import in_parts
from jobgauge.store.errors import ShardError
from jobgauge.store.retention.job_series import Stage, age_series, ended_before, make_final
from jobgauge.store.samples.chunks import Source
from jobgauge.store.samples.collected_chunks import COLLECTORS
from jobgauge.store.samples.layouts import UNUSED_AFTER_S
from jobgauge.store.samples.partitions import by_shard
from jobgauge.store.samples.reading import AGENTS
from jobgauge.store.samples.rewriting import Progress
from jobgauge.store.schema.derived_tables import archived_blocks
from jobgauge.store.schema.people_tables import audit_log
from jobgauge.store.schema.run_tables import runs
from jobgauge.store.schema.sample_tables import (
    collected_nodes,
    frames,
    layouts,
    node_times,
    nodes,
    sample_gaps,
)
from jobgauge.store.shards.placement import reaching

log = logging.getLogger(__name__)

_RUNS_PER_COMMIT = 200
_ENTRIES_PER_COMMIT = 5000


def delete_jobs(database: Database, before: int) -> Iterator[Progress]:
    with database.read() as connection:
        # Not ORDER BY, for which SQLite would read every run.
        old = sorted(connection.scalars(select(runs.c.id).where(ended_before(before)))) if before else []
    done = 0
    for some in in_parts(old, _RUNS_PER_COMMIT):
        which = runs.c.id.in_(some) & ended_before(before)
        with database.read() as connection:
            has_series = exists().where(archived_blocks.c.run_id == runs.c.id)
            with_series = connection.scalars(select(runs.c.id).where(which, has_series)).all()
        for run_id in with_series:  # these may be far too large for one commit
            if make_final(database, run_id, None):
                age_series(database, run_id, Stage.DELETED)
        with database.write() as connection:
            delete_runs(connection, which)
        done += len(some)
        yield Progress("Deleting old jobs", done, len(old))


def delete_gaps(database: Database, before: int) -> None:
    """They explain the holes in jobs' series, and so stay as long as the jobs."""
    if before:
        with database.write() as connection:
            connection.execute(delete(sample_gaps).where(sample_gaps.c.until_ms < before * 1000))


def delete_audit_entries(database: Database, before: int) -> None:
    oldest = select(audit_log.c.id).where(audit_log.c.time < before).limit(_ENTRIES_PER_COMMIT)
    while before:
        with database.write() as connection:
            if not connection.execute(delete(audit_log).where(audit_log.c.id.in_(oldest))).rowcount:
                return


def delete_gone_nodes(database: Database, silent_since: int) -> None:
    """Once their samples are gone too."""
    silent = exists().where(
        node_times.c.node_id == nodes.c.id, node_times.c.last_sample_ms < silent_since * 1000
    )
    # A server forgets the id of a collector's node only when the day changes.
    for source, is_silent in ((AGENTS, silent), (COLLECTORS, collected_nodes.c.day < silent_since // DAY_S)):
        with database.read() as connection:
            candidates = connection.scalars(select(source.nodes.c.id).where(is_silent)).all()
        for group in by_shard(database, candidates):
            try:
                gone = [one for one in group if not _has_samples(database, source, one)]
            except ShardError as error:
                log.error("%s", error)
                continue
            for some in in_parts(gone):
                with database.write() as connection:
                    connection.execute(delete(source.nodes).where(source.nodes.c.id.in_(some), is_silent))


def delete_unused_layouts(database: Database, now: int) -> None:
    """None, unless every shard says which ones its frames name."""
    is_unused = layouts.c.used_at < now - UNUSED_AFTER_S
    with database.read() as connection:
        unused = set(connection.scalars(select(layouts.c.id).where(is_unused)))
        node_ids = connection.scalars(select(nodes.c.id)).all() if unused else []
    try:
        for some in in_parts(node_ids):
            with database.read() as connection, reaching(connection, some):
                named = select(frames.c.layout_id).where(frames.c.node_id.in_(some)).distinct()
                unused.difference_update(connection.scalars(named))
    except ShardError as error:
        log.error("%s", error)
        return
    for names in in_parts(sorted(unused)):
        with database.write() as connection:
            connection.execute(delete(layouts).where(layouts.c.id.in_(names), is_unused))


def _has_samples(database: Database, source: Source, node_id: int) -> bool:
    with database.read() as connection, reaching(connection, [node_id]):
        firsts = (
            select(one.c.time_ms).filter_by(node_id=node_id).limit(1)
            for one in (source.frames, source.chunks)
        )
        return any(connection.execute(query).first() for query in firsts)
