"""`jobgauge compact` and the server's housekeeping, measured by the files."""

import os
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from jobgauge.analysis.limits import Limits
from jobgauge.cli.main import app
from jobgauge.model.batch import Batch
from jobgauge.model.frames import Frame, Layout, SeriesKey
from jobgauge.model.retention import RetentionSettings
from jobgauge.server.background import housekeeping
from jobgauge.server.background.summarise import summarise_some
from jobgauge.server.site import Site
from jobgauge.store.errors import StoreError
from jobgauge.store.samples.partitions import prepare_past
from jobgauge.store.schema.sample_tables import chunks, frames
from tests.support.ageing import DAY
from tests.support.jobs import make_job
from tests.support.postgresql import shared_server
from tests.support.stores import count
from tests.support.waiting import wait_for

pytestmark = pytest.mark.both_databases

LAYOUT = Layout.of(SeriesKey("ipc", "hwthread", str(thread), job=100) for thread in range(500))
NODES = ("node1", "node2", "node3", "node4")
NOISE_BYTES = len(NODES) * 120 * 500 * 3  # that no compression can save


def add_noisy_hour(store, start):
    noise = np.random.default_rng(1)
    for node in NODES:
        rows = enumerate(noise.random((120, 500), np.float32))
        sent = tuple(Frame((start + 30 * tick) * 1000, LAYOUT.id, row.tobytes()) for tick, row in rows)
        assert store.add_samples([Batch(node, sent, None, (LAYOUT,))]) == [None]


def hour_days_ago(days):
    return (int(time.time()) // 3600 - 24 * days) * 3600


def disk_bytes(database):
    if not database.is_postgresql:
        return sum(file.stat().st_size for file in database.folder.iterdir())
    with database.read() as connection:
        path = connection.exec_driver_sql("SELECT pg_relation_filepath('runs')").scalar_one()
    with os.scandir(shared_server().folder / "data" / Path(path).parent) as files:
        # Temporary tables, whose names begin with t, come and go.
        return sum(file.stat().st_size for file in files if not file.name.startswith("t"))


@pytest.fixture
def compact(store, monkeypatch, capsys):
    def run(*options, fails=False, **retention):
        with monkeypatch.context() as patch:
            patch.setenv("JOBGAUGE_DATABASE", store.database.url)
            for name, days in retention.items():
                patch.setenv(f"JOBGAUGE_RETENTION_{name.upper()}", str(days))
            patch.setenv("JOBGAUGE_DATA", str(store.database.folder))
            status = app(["compact", *options], standalone_mode=False)
        assert bool(status) == fails
        return capsys.readouterr().out

    return run


def test_each_step_of_retention_shrinks_the_files(store, compact):
    start = hour_days_ago(10)
    prepare_past(store.database, chunks, [start * 1000], time.time())
    store.runs.record([make_job(start_time=start, nodes=len(NODES), node_names=NODES)])
    add_noisy_hour(store, start)
    summarise_some(store, Limits())
    store.runs.record(
        make_job(job_id=str(number), start_time=start - DAY, node_names=(), name=os.urandom(400).hex())
        for number in range(1000, 1100)
    )
    assert "Compacting hours of agents' samples: 4 of 4 done" in compact()
    for setting, least_bytes in {
        "samples_downsample_days": 0.8 * NOISE_BYTES,
        "series_downsample_days": 0.8 * NOISE_BYTES,
        "samples_delete_days": 0.08 * NOISE_BYTES,
        "jobs_delete_days": 100 * 3 * 400,
    }.items():
        before = disk_bytes(store.database)
        assert "Freed 0 B" not in compact(**{setting: 5})
        assert disk_bytes(store.database) < before - least_bytes, setting


def test_only_when_asked_is_the_hour_compacted_that_is_not_over(store, compact):
    store.add_samples(
        [Batch("node1", (Frame(int(time.time() - 1) * 1000, LAYOUT.id, bytes(2000)),), None, (LAYOUT,))]
    )
    compact()
    assert count(store, frames) == 1
    compact("--all")
    assert count(store, frames) == 0


def test_old_samples_go_even_if_compaction_fails_and_the_status_tells_of_it(store, compact, monkeypatch):
    def fail(*_):
        raise StoreError("the disk is full")

    add_noisy_hour(store, hour_days_ago(10))
    compact()
    monkeypatch.setattr(housekeeping, "compacting", fail)
    compact(fails=True, samples_delete_days=5)
    assert count(store, chunks) == 0


def test_the_server_compacts_and_deletes_by_itself_though_a_round_takes_several_turns(store, monkeypatch):
    def limit_in_turn(work, stop, deadline=None):
        is_first_turn = deadline is not None and not turns
        turns.extend([deadline] if deadline else [])
        return finish(work, stop, 0) if is_first_turn else finish(work, stop)

    finish, turns, stop = housekeeping._finish, [], threading.Event()
    for name, value in {
        "_FIRST_RETENTION_S": 0,
        "_COMPACTION_EVERY_S": 0.01,
        "_finish": limit_in_turn,
    }.items():
        monkeypatch.setattr(housekeeping, name, value)
    for days in (1, 100):
        frame = Frame(hour_days_ago(days) * 1000, LAYOUT.id, bytes(2000))
        store.add_samples([Batch("node1", (frame,), None, (LAYOUT,))])
    task = threading.Thread(
        target=housekeeping.keep_house, args=(Site(store, Limits()), stop, RetentionSettings())
    )
    task.start()
    try:
        wait_for("housekeeping", lambda: (count(store, frames), count(store, chunks)) == (0, 1))
    finally:
        stop.set()
        task.join()
    assert len(turns) == 2
