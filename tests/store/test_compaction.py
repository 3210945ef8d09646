"""Agents' frames on their way into chunks."""

import itertools
import random
import time
from collections import deque

import numpy as np
import pytest
from sqlalchemy import delete, event, func, select, update

from benchmarks.load.cluster import Cluster, joined
from jobgauge.model.batch import Batch
from jobgauge.model.frames import Sample, SeriesKey
from jobgauge.series.codec import DamagedError, sizes_of
from jobgauge.store.samples import compaction, rewriting
from jobgauge.store.samples.chunks import read_pieces
from jobgauge.store.samples.compaction import compact, compacting
from jobgauge.store.samples.partitions import release_space
from jobgauge.store.samples.reading import AGENTS
from jobgauge.store.schema.sample_tables import chunks, frames, layouts, nodes
from tests.support.jobs import START
from tests.support.samples import make_batch

pytestmark = pytest.mark.both_databases

ALWAYS_MS = (0, 2**60)
LATER_MS = (START + 86_400) * 1000


def sent_in(batches):
    """The bits of each known value, by node, series and time."""
    found = {}
    for batch in batches:
        keys = {layout.id: layout.keys for layout in batch.layouts}
        for time_ms, layout_id, data in batch.frames:
            for key, value in zip(keys[layout_id], np.frombuffer(data, "<f4"), strict=True):
                if np.isfinite(value):
                    found[batch.node, key, time_ms] = value.tobytes()
    return found


def kept_in(store):
    with store.database.read() as connection:
        names = dict(connection.execute(select(nodes.c.id, nodes.c.name)).all())
        return {
            (names[node_id], SeriesKey(metric, scope, name, device, job or None), time_ms): value.tobytes()
            for node_id, pieces in read_pieces(connection, AGENTS, list(names), ALWAYS_MS)
            for (metric, scope, device, job, _), ids, times, values in pieces
            for name, row in zip(ids, values, strict=True)
            for time_ms, value in zip(times.tolist(), row, strict=True)
            if np.isfinite(value)
        }


def raw_frames(store):
    with store.database.read() as connection:
        return connection.scalar(select(func.count()).select_from(frames))


def values_in_chunks(store):
    with store.database.read() as connection:
        return sum(size for data in connection.scalars(select(chunks.c.data)) for _, size in sizes_of(data))


def noisy_batch(second, node="node1"):
    """Its jobs change every ten minutes. Some values are unknown, and some have all the digits of a float."""
    chance, job = random.Random(second), 100 + second // 600
    values = {SeriesKey("cpu_used", "hwthread", str(n), job=job): chance.randrange(101) / 100 for n in (0, 1)}
    values[SeriesKey("app.loss", job=job)] = chance.choice([chance.gauss(0, 1e9), -0.0, float("nan")])
    values[SeriesKey("mem_used")] = chance.randrange(1 << 40)
    layout, frame = Sample((START + second) * 1000, values).pack()
    return Batch(node, (frame,), None, (layout,))


@pytest.mark.sqlite_only
def test_a_shared_nodes_hours_come_back_bit_for_bit(store):
    cluster = Cluster(5, range(START - 900, START + 900, 30))
    batch = joined(list(cluster.batches(4)))
    assert len(batch.layouts) > 2
    store.add_samples([batch])
    assert compact(store.database, LATER_MS) == 2
    with store.database.write() as connection:
        connection.execute(delete(layouts))
    assert (raw_frames(store), kept_in(store)) == (0, sent_in([batch]))


@pytest.mark.sqlite_only
def test_a_sample_takes_under_one_and_a_half_bytes_of_the_file(store):
    release_space(store.database)
    empty, cluster = store.database.path.stat().st_size, Cluster(10, range(START, START + 3600, 30))
    store.add_samples([joined(list(cluster.batches(node))) for node in cluster.nodes])
    compact(store.database, LATER_MS)
    release_space(store.database)
    assert values_in_chunks(store) > 1_000_000
    assert store.database.path.stat().st_size - empty < 1.5 * values_in_chunks(store)


def test_frames_that_come_late_twice_and_in_any_order_are_stored_once(store):
    chance, batches = random.Random(8), [noisy_batch(second) for second in range(0, 7500, 100)]
    arrivals = chance.sample(batches * 2, 2 * len(batches))
    for start in range(0, len(arrivals), 25):
        store.add_samples(arrivals[start : start + 25])
        assert kept_in(store) == sent_in(arrivals[: start + 25])
        compact(store.database, (START + chance.randrange(9000)) * 1000)
        assert kept_in(store) == sent_in(arrivals[: start + 25])
    compact(store.database, LATER_MS)
    assert kept_in(store) == sent_in(batches)
    assert values_in_chunks(store) == sum(len(batch.layouts[0].keys) for batch in batches)


@pytest.mark.sqlite_only
def test_a_compacted_value_stands_against_another_for_its_time(store):
    store.add_samples([first := make_batch([30], mem_used=1)])
    for _ in range(2):
        compact(store.database, LATER_MS)
        store.add_samples([make_batch([30], mem_used=2)])
        assert kept_in(store) == sent_in([first])


def test_recent_frames_stay_raw_and_those_of_a_clock_far_ahead_do_not(store):
    now = int(time.time())
    store.add_samples([batch := make_batch([at - START for at in (now - 100, now, now + 10**8)])])
    assert compact(store.database, (now - 50) * 1000) == 2
    assert (raw_frames(store), kept_in(store)) == (1, sent_in([batch]))


def test_nothing_is_lost_at_whichever_step_it_dies(store):
    class Death(BaseException):
        pass

    def step(*_):
        if next(steps_left) == 0:
            raise Death

    batches = [noisy_batch(second) for second in (0, 3600, 30, 3630)]
    store.add_samples(batches[:2])
    compact(store.database, LATER_MS)
    store.add_samples(batches[1:])
    with store.database.read() as connection:
        engine = connection.engine
    for fatal in itertools.count():
        steps_left = itertools.count(fatal, -1)
        for name in ("before_cursor_execute", "commit"):
            event.listen(engine, name, step)
        try:
            compact(store.database, LATER_MS)
            break
        except Death:
            pass
        finally:
            for name in ("before_cursor_execute", "commit"):
                event.remove(engine, name, step)
        assert kept_in(store) == sent_in(batches)
    assert fatal > 10
    assert (raw_frames(store), kept_in(store)) == (0, sent_in(batches))


@pytest.mark.parametrize("has_rival", [False, True], ids=["a late frame", "another compaction"])
def test_what_changes_between_reading_and_committing_is_not_lost(store, monkeypatch, has_rival):
    first, late = [noisy_batch(0), noisy_batch(60)], [noisy_batch(20), noisy_batch(40)]
    commit = rewriting._commit

    def commit_after_a_change(*arguments):
        monkeypatch.setattr(rewriting, "_commit", commit)
        if has_rival:  # it leaves as many frames as were read
            compact(store.database, LATER_MS)
        store.add_samples(late)
        commit(*arguments)

    monkeypatch.setattr(rewriting, "_commit", commit_after_a_change)
    store.add_samples(first)
    assert compact(store.database, LATER_MS) == 1
    assert (raw_frames(store), kept_in(store)) == (0, sent_in(first + late))


def test_an_hour_that_is_too_large_for_one_chunk_gets_several(store, monkeypatch):
    for name, limit in {"_MOST_RAW_BYTES": 100, "_FULL_CHUNK_VALUES": 400}.items():
        monkeypatch.setattr(compaction, name, limit)
    batches = [noisy_batch(second) for second in range(300)]
    batches += [make_batch(range(1, 300), job=7)]  # so that a page of rows ends within a time
    store.add_samples(batches)
    assert compact(store.database, LATER_MS) == 1
    with store.database.read() as connection:
        assert len(set(connection.scalars(select(chunks.c.time_ms)))) > 2
    assert (raw_frames(store), kept_in(store)) == (0, sent_in(batches))


@pytest.mark.parametrize("table", [chunks, frames], ids=lambda table: table.name)
def test_damage_is_named_and_holds_up_no_other_node(store, caplog, table):
    store.add_samples([make_batch([30], node) for node in ("bad", "good")])
    compact(store.database, LATER_MS)
    store.add_samples([make_batch([60], node) for node in ("bad", "good")])
    with store.database.write() as connection:
        node_id = connection.scalar(select(nodes.c.id).filter_by(name="bad"))
        connection.execute(update(table).filter_by(node_id=node_id).values(data=b"\1 other bytes"))
    (agents,) = deque((step for step in compacting(store.database, LATER_MS) if step.total), 1)
    assert (agents.done, agents.total, raw_frames(store)) == (1, 2, 1)
    assert "2024-03-09 16:00 UTC stays as it is: cannot read the samples of node bad" in caplog.text
    with pytest.raises(DamagedError, match=r"samples of node bad: .* damaged.*jobgauge check"):
        kept_in(store)


@pytest.mark.sqlite_only
def test_frames_whose_layout_is_missing_stay(store):
    store.add_samples([make_batch([30])])
    with store.database.write() as connection:
        connection.execute(delete(layouts))
    assert (compact(store.database, LATER_MS), raw_frames(store)) == (0, 1)
