"""`jobgauge user forget`."""

import threading
import time
from dataclasses import replace

import pytest
from sqlalchemy import delete, insert, select

from jobgauge.analysis.limits import Limits
from jobgauge.cli.common import parallel
from jobgauge.model.retention import RetentionSettings
from jobgauge.model.run import Run
from jobgauge.series.codec import sizes_of
from jobgauge.server.background.housekeeping import keep_house
from jobgauge.server.site import Site
from jobgauge.store.jobs.reported_runs import NoChangeError, start_run
from jobgauge.store.jobs.runs import insert_run
from jobgauge.store.retention.node_samples import age_samples
from jobgauge.store.samples.compaction import compact
from jobgauge.store.samples.layouts import read_layouts
from jobgauge.store.samples.reading import read_series
from jobgauge.store.schema.sample_tables import chunks, layouts
from tests.support.archives import CLUSTER, START, healthy_job, write_archive
from tests.support.full_store import (
    BEGIN,
    JOBS,
    LEAVES,
    METRIC,
    NAME,
    PROGRAM,
    SCRIPT,
    STAYS,
    change,
    on,
    rows_in,
    shared_batch,
)
from tests.support.jobs import make_job
from tests.support.series import make_series

pytestmark = pytest.mark.sqlite_only

FORGET = ("user", "forget", LEAVES, "--yes")
TEXTS = (LEAVES, NAME, SCRIPT, PROGRAM, METRIC)


def samples_of(store, job, cluster="testbed"):
    with store.database.read() as connection:
        blocks = read_series(connection, cluster, ["node1"], (0, 2**50), job).blocks
    return {one.key.metric: (one.ids, one.times_ms.tolist(), one.values.tolist()) for one in blocks}


def names_in_layouts(store):
    with store.database.read() as connection:
        found = read_layouts(connection, connection.scalars(select(layouts.c.id)).all())
    return {name for layout in found.values() for key in layout.keys for name in key}


def jobs_in_chunks(store):
    with store.database.read() as connection:
        of_node1 = connection.scalars(select(chunks.c.data).filter_by(node_id=1))
        return {label[3] for data in of_node1 for label, _ in sizes_of(data)}


def one_round_of_housekeeping(store):
    stop = threading.Event()
    stop.wait = lambda _: stop.set()
    keep_house(Site(store, Limits()), stop, RetentionSettings())


@on("sqlite", "shards")
def test_all_of_one_user_goes_and_all_of_the_other_stays(jobgauge, kind, full, original_rows):
    with full.open() as store:
        others, of_node = samples_of(store, 100), samples_of(store, None)
        assert (METRIC in samples_of(store, 200), of_node["cpu_user"][0]) == (True, ("0", "1"))
        assert {PROGRAM, METRIC} <= names_in_layouts(store)
        assert jobgauge(full, *FORGET).status == 0
        assert samples_of(store, 200).keys() <= {"cpu_load"}
        assert (samples_of(store, 100), samples_of(store, None)) == (others, of_node)
        assert jobs_in_chunks(store) == {0, 100}
        assert {PROGRAM, METRIC, "python"} & names_in_layouts(store) == {"python"}
    after = rows_in(*full)
    assert [text for text in TEXTS if text in repr(after)] == []
    for table in ("runs", "users", "credentials", "notices", "opt_outs", "audit_log", "daily_hours"):
        of_other = [[row for row in rows[table] if STAYS in repr(row)] for rows in (original_rows, after)]
        assert of_other[0] == of_other[1] != []
    assert [len(after[table]) for table in ("shares", "run_notes", "archived_blocks")] == [1, 1, 1]
    checked = jobgauge(full, "check")
    assert (checked.status, f"Checked {sum(map(len, after.values())):,} rows" in checked.output) == (0, True)
    assert ("Not checked: the pages and indexes of shard 3" in checked.output) == (kind == "shards")


def test_the_files_hold_none_of_it_once_the_server_has_stopped(jobgauge, full, original_rows):
    def in_files():
        held = b"".join(path.read_bytes() for path in full.folder.iterdir())
        return [text for text in (*map(str.encode, TEXTS[:3]), *compressed) if text in held]

    compressed = [row[-1][:40] for table in ("chunks", "layouts") for row in original_rows[table]]
    assert len(in_files()) == 3 + len(compressed)
    with full.open():
        assert "stop the server and repeat this" in jobgauge(full, *FORGET).output
    assert "The file was written anew" in jobgauge(full, *FORGET).output
    assert in_files() == []
    with full.open() as store, store.database.read() as connection:
        assert connection.exec_driver_sql("PRAGMA auto_vacuum").scalar()  # so it can still shrink


def test_nothing_goes_unasked(jobgauge, full, original_rows):
    assert jobgauge(full, *FORGET[:3]) == (2, "nothing was removed: add --yes")
    assert "holds nothing about" in jobgauge(full, "user", "forget", LEAVES[:4], "--yes").output
    assert rows_in(*full) == original_rows


@on("sqlite", "postgresql")
def test_old_jobs_and_late_samples_do_not_come_back(jobgauge, full):
    with full.open() as store:
        assert store.add_samples([shared_batch([1])]) == [None]  # now it trusts that this layout exists
        jobgauge(full, *FORGET)
        assert store.runs.record([JOBS[1]]) == set()
        assert store.add_samples([shared_batch([3, 6003]), shared_batch([5], program="unseen")]) == [None] * 2
        one_round_of_housekeeping(store)
        assert 200 not in jobs_in_chunks(store)
        assert samples_of(store, 200).keys() <= {"cpu_load"}
        assert {"unseen", PROGRAM, METRIC}.isdisjoint(names_in_layouts(store))
        assert {1, 3, 5, 6003} <= set(samples_of(store, 100)["mem_used"][2][0])
        assert store.runs.record([make_job(job_id="300", user=LEAVES, start_time=int(time.time()) + 99)])


def test_no_import_and_no_adapter_brings_old_jobs_or_private_tags_back(jobgauge, full, tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 1)  # this process must not fork
    tags = [{"type": "by", "name": f"tagged-{scope}", "scope": scope} for scope in (STAYS, LEAVES)]
    jobs = [healthy_job(1, points=3, user=LEAVES), healthy_job(2, points=3, tags=tags)]
    write_archive(tmp_path / "archive", jobs)
    rest = f"""'{CLUSTER}', {START}, 60, 'completed', '[{{"hostname": "n001"}}]'"""
    change(
        tmp_path / "job.db",
        "CREATE TABLE job (id, job_id, hpc_user, cluster, start_time, duration, job_state, resources)",
        f"INSERT INTO job VALUES (3, 3, '{LEAVES}', {rest}), (4, 4, '{STAYS}', {rest})",
        "CREATE TABLE tag (id, tag_type, tag_name, tag_scope)",
        f"INSERT INTO tag VALUES (5, 'by', 'indexed-{STAYS}', '{STAYS}'), (6, 'by', 'other', '{LEAVES}')",
        "CREATE TABLE jobtag (job_id, tag_id)",
        "INSERT INTO jobtag VALUES (4, 5), (4, 6)",
    )
    jobgauge(full, *FORGET)
    ran = jobgauge(full, "import", tmp_path / "archive", tmp_path / "job.db")
    assert "Left out 1 job of users whose data was removed" in ran.output
    with full.open() as store:
        assert store.add_recording(JOBS[1], make_series(JOBS[1])) is None
        with store.database.write() as connection, pytest.raises(NoChangeError, match="was removed"):
            start_run(connection, JOBS[1], BEGIN)
    held = repr(rows_in(*full))
    assert (LEAVES in held, f"tagged-{STAYS}" in held, f"indexed-{STAYS}" in held) == (False, True, True)


def test_downsampled_samples_lose_it_too(jobgauge, full):
    with full.open() as store:
        compact(store.database, (BEGIN + 7200) * 1000)
        with store.database.write() as connection:
            connection.exec_driver_sql("UPDATE runs SET stale = 0")
            connection.exec_driver_sql("DELETE FROM arrivals")
        list(age_samples(store.database, BEGIN + 7200, 0))
        of_node = samples_of(store, None)
        assert (200 in jobs_in_chunks(store), "mem_used" in samples_of(store, 200)) == (True, False)
        jobgauge(full, *FORGET)
        assert (200 in jobs_in_chunks(store), samples_of(store, None)) == (False, of_node)


def test_a_job_with_the_same_id_on_another_cluster_keeps_its_samples(jobgauge, full):
    with full.open() as store:
        store.runs.record([replace(JOBS[1], cluster="other", user=STAYS)])
        store.add_samples([shared_batch([0, 30], cluster="other")])
        before = samples_of(store, 200, "other")
        jobgauge(full, *FORGET)
        assert METRIC in before
        assert samples_of(store, 200, "other") == before
        assert METRIC not in samples_of(store, 200)


def test_samples_that_another_user_s_run_claims_stay(jobgauge, full):
    with full.open() as store:
        with store.database.write() as connection:
            insert_run(connection, Run.first_seen(replace(JOBS[0], user=LEAVES)))
        before = samples_of(store, 100)
        jobgauge(full, *FORGET)
        assert samples_of(store, 100) == before


def test_samples_that_cannot_be_removed_yet_stay_due(jobgauge, full):
    with full.open() as store:
        with store.database.write() as connection:
            sound = connection.execute(delete(layouts).returning(layouts)).mappings().all()
        assert jobgauge(full, *FORGET).output.startswith("the jobs are removed, but some of their samples")
        with store.database.write() as connection:
            connection.execute(insert(layouts), sound)
        assert METRIC in samples_of(store, 200)
        assert jobgauge(full, *FORGET).status == 0
        assert METRIC not in samples_of(store, 200)
