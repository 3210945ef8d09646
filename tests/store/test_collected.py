"""Collectors' ticks, raw and compacted."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from sqlalchemy import delete, func, select

from jobgauge.analysis.limits import Limits
from jobgauge.clustercockpit.line_protocol import LineReader
from jobgauge.series.collected import SentSeries, Tick
from jobgauge.series.collected_pieces import decimals_in, pieces_from_ticks
from jobgauge.series.pieces import Piece
from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.server.site import Site
from jobgauge.store.samples import collected_frames, collected_nodes
from jobgauge.store.samples.collected import read_sent
from jobgauge.store.samples.collected_series import includes, packed, unpacked
from jobgauge.store.samples.compaction import compact
from jobgauge.store.schema import metadata
from jobgauge.store.store import Store
from tests.support.collector import line, parts
from tests.support.jobs import make_job
from tests.support.shards import shared_shards

HOUR = int(time.time()) // 3600 * 3600 - 5 * 3600
ALWAYS = (0, 2**50)
on_both = pytest.mark.both_databases


def write(store, *texts):
    reader = LineReader({})
    return store.collected.add([reader.read(text.encode(), "", {}).nodes for text in texts])


def stored(store, hosts=("n001", "n002"), span_ms=ALWAYS):
    with store.database.read() as connection:
        return {
            (node.node, name, sent.series[row].type_id, sent.times_ms[column] // 1000): sent.values[
                row, column
            ]
            for node in read_sent(connection, None, hosts, span_ms)
            for name, sent in node.by_name.items()
            for row, column in np.argwhere(np.isfinite(sent.values))
        }


def total(store, table, figure=lambda _: func.count()):
    with store.database.read() as connection:
        return connection.scalar(select(figure(metadata.tables[table])).select_from(metadata.tables[table]))


@pytest.fixture
def other_server(store):
    with closing(Store(store.database.folder, store.database.url)) as other:
        yield other


@on_both
def test_the_last_value_stands_however_bodies_and_compactions_are_mixed(store, other_server):
    dice, expected = random.Random(1), {}
    for _ in range(12):
        bodies = []
        for _ in range(3):
            name, host = dice.choice(["ipc", "own"]), dice.choice(["n001", "n002"])
            at = HOUR + 3600 + 60 * dice.randrange(-2, 1)
            values = {part: dice.randrange(400) / 4 for part in dice.sample(range(5), dice.randrange(1, 6))}
            bodies += [parts(name, "hwthread", values, at=at, host=host)] * dice.randrange(1, 3)
            expected |= {(host, name, str(part), at): value for part, value in values.items()}
        write(dice.choice([store, other_server]), *bodies)
        assert stored(store) == expected
        if dice.random() < 0.6:
            compact(store.database, (HOUR + 7200) * 1000)
            assert (total(store, "collected_frames"), stored(store)) == (0, expected)
    at = HOUR + 3540
    assert stored(store, span_ms=(at * 1000, at * 1000)) == {k: v for k, v in expected.items() if k[3] == at}


@on_both
def test_the_later_value_stands_though_its_servers_clock_is_behind(store, other_server, monkeypatch):
    write(store, line("own", 1, HOUR))
    monkeypatch.setattr(collected_frames.time, "time_ns", lambda: HOUR * 10**9)
    write(other_server, line("own", 2, HOUR))
    assert stored(store) == {("n001", "own", "", HOUR): 2}


@on_both
def test_servers_that_write_at_once_agree_on_ids_and_share_the_limit(store, other_server, monkeypatch):
    monkeypatch.setattr(collected_nodes, "MAX_SERIES_PER_NODE", 8)

    def send(server, hosts):
        bodies = ("".join(line(f"{hosts[0]}{n}", n, HOUR, host) for host in hosts) for n in range(6))
        return sum(write(server, body)[0].samples for body in bodies)

    with ThreadPoolExecutor() as threads:
        counts = list(threads.map(send, [store, other_server], [("n001", "n002"), ("n002", "n001")]))
    found = stored(store)
    assert sum(counts) == len(found) == 2 * 8
    assert all(value == int(name[-1]) for (_, name, _, _), value in found.items())


@on_both
def test_a_series_may_have_the_longest_names(store):
    dice = random.Random(1)
    name, *texts = ("".join(chr(dice.randrange(0x4E00, 0x9000)) for _ in range(255)) for _ in range(5))
    write(
        store, line(name, 1, HOUR, **dict(zip(("type", "type_id", "stype", "stype_id"), texts, strict=True)))
    )
    assert stored(store) == {("n001", name, texts[1], HOUR): 1}


@on_both
def test_late_samples_make_only_the_ended_jobs_of_their_nodes_stale(store):
    for number, host in enumerate(("n001", "n002")):
        times = {"submit_time": HOUR, "start_time": HOUR, "end_time": HOUR + 600}
        store.runs.record([make_job(job_id=str(number), raw_id=number, node_names=(host,), **times)])
    summarise_stale_runs(Site(store, Limits()))
    write(store, line("own", 1, HOUR + 60), line("own", 1, HOUR + 7200, "n002"))
    assert [stale.job.node_names for stale in store.stale_runs(9)] == [("n001",)]


def test_a_node_that_retention_has_deleted_comes_back(store):
    write(store, line("own", 1, HOUR))
    with store.database.write() as connection:
        connection.execute(delete(metadata.tables["collected_nodes"]))
    write(store, line("own", 2, HOUR, "n002"), line("own", 3, HOUR + 60))
    assert stored(store) == {("n002", "own", "", HOUR): 2, ("n001", "own", "", HOUR + 60): 3}


@pytest.mark.daemon
def test_a_shard_that_is_down_fails_only_the_bodies_of_its_nodes(tmp_path):
    shards, hosts = shared_shards(), [f"n{number}" for number in range(12)]
    bodies = [line("own", 1, HOUR, host) for host in hosts]
    with closing(Store(tmp_path, shards.new_database())) as store:
        with shards.down(2):
            written = write(store, *bodies)
        kept = {host for host, one in zip(hosts, written, strict=True) if not one.failure}
        assert 0 < len(kept) == sum(one.samples for one in written) < len(hosts)
        assert {key[0] for key in stored(store, hosts)} == kept
        write(store, *bodies)
        compact(store.database, (HOUR + 3600) * 1000)
        assert (total(store, "collected_frames"), len(stored(store, hosts))) == (0, len(hosts))


def test_an_hour_takes_little_more_than_its_noise_however_it_was_cut(store):
    dice, bodies = random.Random(1), []
    for at in range(HOUR, HOUR + 3600, 60):
        noisy = [dice.randrange(9000, 9064) / 100 for _ in range(100)]  # 6 bits each
        lines = dice.sample(parts("cpu_user", "hwthread", noisy, at=at).splitlines(keepends=True), 100)
        bodies += ["".join(lines[:40]), "".join(lines[40:])]
    write(store, *bodies)
    compact(store.database, (HOUR + 3600) * 1000)
    size = total(store, "collected_chunks", lambda table: func.sum(func.length(table.c.data)))
    assert 6 < size * 8 / 6000 < 7.5


@pytest.mark.parametrize(
    ("values", "decimals"),
    [([12.5, 0.25, np.nan], 2), ([1.5e8, 2e9], -7), ([0] * 500 + [0.003, 0], 3), ([1 / 3, 2000 / 7], 0)],
)
def test_the_decimals_of_a_site_are_found(values, decimals):
    assert decimals_in(Piece((), (1,), np.arange(len(values)), np.array([values], np.float32))) == decimals


def test_series_that_come_and_go_take_memory_by_their_values():
    ids = np.arange(1000)
    ticks = [Tick(at, ids[at : at + 1], np.float32([at])) for at in range(1000)]
    pieces = pieces_from_ticks(ticks, ids, dict.fromkeys(range(1000), SentSeries("own")))
    assert sum(np.nansum(piece.values) for piece in pieces) == sum(range(1000))
    assert sum(piece.values.size for piece in pieces) < 100_000


def test_ids_as_runs():
    dice = random.Random(1)
    assert packed(np.array([3, 4, 5, 9])) == np.array([3, 5, 9, 9], "<u4").tobytes()
    for _ in range(200):
        whole, part = (np.array(sorted(dice.sample(range(1, 12), dice.randrange(1, n)))) for n in (12, 4))
        assert unpacked(packed(whole)).tolist() == whole.tolist()
        assert includes(packed(whole), packed(part)) == (set(part) <= set(whole))
