"""Compares a store with the ledger of what was sent to it."""

from collections import Counter, defaultdict

import numpy as np
from sqlalchemy import func, select

from jobgauge.series.codec import decode
from jobgauge.store.access import Identity
from jobgauge.store.derived.archive import read_archive
from jobgauge.store.samples.chunks import read_pieces
from jobgauge.store.samples.compaction import compact
from jobgauge.store.samples.sources import SOURCES
from jobgauge.store.schema.run_tables import runs
from jobgauge.store.schema.sample_tables import arrivals
from tests.faults.unruly_cluster import COLLECTOR_NODE, Key

_ALL_TIME_MS = (0, 2**43)


def stored_values(store):
    """What a reader gets, from raw frames and chunks together."""
    with store.database.read() as connection:
        return {
            key: value
            for source in SOURCES
            for names in [_node_names(connection, source)]
            for node_id, pieces in read_pieces(connection, source, list(names), _ALL_TIME_MS)
            for key, value in _values_in(names[node_id], pieces)
        }


def assert_nothing_lost(store, cluster):
    """What was sent and not acknowledged may be there or not."""
    stored = stored_values(store)
    lost = sorted(key for key, _ in cluster.acknowledged.items() - stored.items())
    assert not lost, f"{len(lost)} acknowledged samples are lost or changed, such as {lost[:3]}"
    strange = sorted(key for key, _ in stored.items() - cluster.measured.items())
    assert not strange, f"{len(strange)} samples were never sent, such as {strange[:3]}"


def assert_each_once(store, acknowledged):
    """A reader would hide a second copy, so this counts in the rows themselves."""
    compact(store.database, _ALL_TIME_MS[1])
    copies = Counter()
    with store.database.read() as connection:
        for source in SOURCES:
            assert connection.scalar(select(func.count()).select_from(source.frames)) == 0
            names = _node_names(connection, source)
            for row in connection.execute(select(source.chunks)):
                copies.update(_values_in(names[row.node_id], decode(row.data)))
    twice = sorted(key for (key, _), count in copies.items() if count > 1)
    assert not twice, f"{len(twice)} samples are stored twice, such as {twice[:3]}"
    assert copies.keys() == acknowledged.items()


def is_archiving_done(store):
    with store.database.read() as connection:
        waiting = select(runs.c.id).where(runs.c.stale > 0), select(arrivals.c.id)
        return not any(connection.execute(query.limit(1)).first() for query in waiting)


def assert_archives_whole(store, cluster):
    of_job = defaultdict(dict)
    for key, value in cluster.acknowledged.items():
        of_job[key.job][key] = value
    for job in cluster.reported:
        (run,) = store.runs.find(Identity("admin"), job.job_id)
        with store.database.read() as connection:
            blocks = read_archive(connection, run.run_id).at_any_scope("cpu_user")
        archived = {
            Key(block.key.node, "cpu_user", scope_id, job.raw_id, time_ms): value
            for block in blocks
            for scope_id, time_ms, value in _known_in(block)
        }
        assert archived == of_job[job.raw_id], f"the archive of job {job.job_id} differs"


def _node_names(connection, source):
    return dict(connection.execute(select(source.nodes.c.id, source.nodes.c.name)).all())


def _values_in(node, pieces):
    for piece in pieces:
        for scope_id, time_ms, value in _known_in(piece):
            scope_id, job = ("", 0) if node == COLLECTOR_NODE else (scope_id, piece.label[3])
            yield Key(node, piece.label[0], scope_id, job, time_ms), value


def _known_in(table):
    rows, columns = np.isfinite(table.values).nonzero()
    ids = [table.ids[row] for row in rows]
    return zip(ids, table.times_ms[columns].tolist(), table.values[rows, columns].tolist(), strict=True)
