import time

import pytest
from sqlalchemy import delete, func, select

from jobgauge.store.samples import partitions, time_partitions
from jobgauge.store.samples.bulk import insert_new
from jobgauge.store.schema.sample_tables import SAMPLE_TABLES, chunks, frames
from jobgauge.store.shards.catalogue import coordinator_of
from tests.support.sample_rows import DAY_MS, HOUR_MS, WRONG_CLOCKS_MS, all_rows, put_rows, rows_of, times_in
from tests.support.stores import BACKENDS, store_on

START_MS = (int(time.time() * 1000) // DAY_MS - 10) * DAY_MS
on_postgresql = pytest.mark.parametrize("database", BACKENDS[1:], indirect=True)


@pytest.fixture(params=BACKENDS)
def database(request, tmp_path):
    with store_on(request.param, tmp_path / "data") as store:
        yield store.database


def prepare(database, hours):
    partitions.prepare(database, START_MS / 1000 + hours * 3600)


def hours_of_partitions(database, table=frames):
    with coordinator_of(database) as server:
        return [(one.start_ms - START_MS) // HOUR_MS for one in time_partitions.partitions_of(server, table)]


def rows_outside_partitions(database):
    with coordinator_of(database) as server:
        return server.execute(f"SELECT FROM {time_partitions.default_of(frames)}").rowcount


def compact(database):
    with database.write_samples() as connection:
        connection.execute(delete(frames))


def disk_bytes(database):
    if database.is_postgresql:
        return database.size_bytes()
    partitions.release_space(database)  # out of the journal
    return database.path.stat().st_size


def test_each_row_is_stored_once_whatever_its_time(database):
    prepare(database, 0)
    times = sorted([*WRONG_CLOCKS_MS, START_MS, START_MS + HOUR_MS])
    for table in SAMPLE_TABLES:
        put_rows(database, table, [2], times[:3])
        with database.write_samples() as connection:
            insert_new(connection, table, rows_of(table, [2, 2**40, 2**40], times))
            insert_new(connection, table, rows_of(table, [2], times, size=99))
        assert all_rows(database, table) == rows_of(table, [2, 2**40], times)


def test_dropping_old_samples_frees_their_disk_and_keeps_the_rest(database):
    times = [START_MS + hour * HOUR_MS for hour in range(0, 72, 4)]
    partitions.prepare_past(database, chunks, times, time.time())
    put_rows(database, chunks, range(100), [*WRONG_CLOCKS_MS, *times], size=3000)
    before = disk_bytes(database)
    partitions.drop_before(database, chunks, START_MS + 2 * DAY_MS)
    assert all_rows(database, chunks) == rows_of(chunks, range(100), [*times[12:], WRONG_CLOCKS_MS[-1]], 3000)
    assert disk_bytes(database) < before - 12 * 100 * 3000


def test_the_room_of_a_day_that_was_thinned_out_is_given_back(database):
    partitions.prepare_past(database, chunks, [START_MS], time.time())
    put_rows(database, chunks, range(100), [START_MS], size=30_000)
    before = disk_bytes(database)
    with database.write_samples() as connection:
        connection.execute(delete(chunks))
        insert_new(connection, chunks, rows_of(chunks, range(100), [START_MS], size=3000))
    partitions.release_space(database)
    assert disk_bytes(database) < before - 100 * 25_000
    assert all_rows(database, chunks) == rows_of(chunks, range(100), [START_MS], size=3000)


@on_postgresql
def test_wrong_clocks_make_no_partitions_and_early_frames_move_into_theirs(database):
    times = sorted([*WRONG_CLOCKS_MS, START_MS + 2 * HOUR_MS])
    put_rows(database, frames, [1], times)
    prepare(database, 0)
    partitions.prepare_past(database, frames, WRONG_CLOCKS_MS, START_MS / 1000)
    assert hours_of_partitions(database) == [0, 1, 2, 3, 4, 5, 6]
    assert rows_outside_partitions(database) == len(WRONG_CLOCKS_MS)
    assert times_in(database, frames) == times


@on_postgresql
def test_frames_that_came_before_their_partition_stay_in_sight_of_a_reader(database):
    put_rows(database, frames, [1], [START_MS])
    with database.read() as reader:
        reader.execute(select(1))
        prepare(database, 0)
        assert list(reader.scalars(select(frames.c.time_ms).where(frames.c.time_ms == START_MS))) == [
            START_MS
        ]


@on_postgresql
def test_an_emptied_partition_goes_only_when_no_reader_can_miss_its_frames(database):
    prepare(database, 0)
    put_rows(database, frames, [1], [START_MS])
    with database.read() as reader:
        assert reader.scalar(select(func.count()).select_from(chunks)) == 0
        compact(database)
        prepare(database, 2)
        assert reader.scalar(select(func.count()).select_from(frames)) == 1
    prepare(database, 2)
    assert hours_of_partitions(database)[0] == 2
    put_rows(database, frames, [1], [START_MS + 1])
    assert times_in(database, frames) == [START_MS + 1]


@on_postgresql
def test_a_frame_that_arrives_just_before_the_drop_keeps_its_partition(database, monkeypatch):
    prepare(database, 0)
    take_lock = time_partitions._without_waiting

    def after_a_late_frame(*arguments):
        put_rows(database, frames, [1], [START_MS])
        take_lock(*arguments)

    monkeypatch.setattr(time_partitions, "_without_waiting", after_a_late_frame)
    with coordinator_of(database) as server:
        time_partitions.drop_emptied(server, frames, START_MS + HOUR_MS)
    assert times_in(database, frames) == [START_MS]


@on_postgresql
def test_upkeep_yields_to_an_open_transaction_and_catches_up_later(database):
    prepare(database, 0)
    with database.write_samples() as writer:
        insert_new(writer, frames, rows_of(frames, [1], [START_MS + HOUR_MS]))
        prepare(database, 2)
        partitions.drop_before(database, frames, START_MS + HOUR_MS)
        assert hours_of_partitions(database)[0] == 0
    prepare(database, 2)
    assert hours_of_partitions(database) == [1, 2, 3, 4, 5, 6, 7, 8]
    assert times_in(database, frames) == [START_MS + HOUR_MS]


@on_postgresql
def test_postgresql_does_not_try_to_compress_samples(database):
    prepare(database, 0)
    with database.write_samples() as connection:
        for table in SAMPLE_TABLES:
            rows = rows_of(table, [1], [0, START_MS])
            insert_new(connection, table, [row | {"data": bytes(20_000)} for row in rows])
            assert list(connection.scalars(select(func.pg_column_size(table.c.data)))) == [20_000] * 2
