"""The audit finds each kind of harm, or the other tests here would prove nothing."""

from types import SimpleNamespace

import pytest
from sqlalchemy import delete, insert, select

from benchmarks.load.schedule import CLUSTER, Booking, node_name
from jobgauge.analysis.limits import Limits
from jobgauge.model.batch import Batch
from jobgauge.model.frames import Sample, SeriesKey
from jobgauge.server.background.summarise import summarise_some
from jobgauge.store.schema.derived_tables import archived_blocks
from jobgauge.store.schema.sample_tables import chunks, frames
from tests.faults import audit
from tests.faults.installation import Installation
from tests.faults.unruly_cluster import values_in

START = 1_700_000_000


@pytest.fixture
def store(tmp_path):
    with Installation(tmp_path).opened() as store:
        yield store


@pytest.fixture
def cluster(store):
    job, sent = Booking(START, START + 90, range(1), range(1), 7).as_job(START + 90), {}
    for second in (30, 60, 90):
        sample = Sample(1000 * (START + second), {SeriesKey("cpu_user", "hwthread", "0", job=7): second})
        layout, frame = sample.pack()
        store.add_samples([Batch(node_name(0), (frame,), CLUSTER, (layout,))])
        sent |= values_in(node_name(0), sample)
    store.runs.record([job])
    summarise_some(store, Limits())
    return SimpleNamespace(measured=dict(sent), acknowledged=sent, reported=[job])


def change(store, statement):
    with store.database.write() as connection:
        connection.execute(statement)


def test_a_lost_frame(store, cluster):
    audit.assert_nothing_lost(store, cluster)
    change(store, delete(frames).where(frames.c.time_ms == 1000 * (START + 60)))

    with pytest.raises(AssertionError, match="1 acknowledged samples are lost"):
        audit.assert_nothing_lost(store, cluster)


def test_a_sample_that_nobody_sent(store, cluster):
    del cluster.measured[cluster.acknowledged.popitem()[0]]

    with pytest.raises(AssertionError, match="1 samples were never sent"):
        audit.assert_nothing_lost(store, cluster)


def test_a_second_copy(store, cluster):
    audit.assert_each_once(store, cluster.acknowledged)
    again = select(chunks.c.node_id, chunks.c.time_ms + 1, chunks.c.part, chunks.c.data)
    change(store, insert(chunks).from_select(["node_id", "time_ms", "part", "data"], again))

    with pytest.raises(AssertionError, match="3 samples are stored twice"):
        audit.assert_each_once(store, cluster.acknowledged)


def test_a_lost_archive(store, cluster):
    audit.assert_archives_whole(store, cluster)
    change(store, delete(archived_blocks))

    with pytest.raises(AssertionError, match="archive of job 7 differs"):
        audit.assert_archives_whole(store, cluster)
