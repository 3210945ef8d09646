"""`make bench` still runs, on tiny loads. No time is judged here."""

import shutil
import subprocess

import numpy as np
import pytest

from benchmarks.load.cluster import Cluster, ticks_of_past_hours
from benchmarks.load.processes import cpu_s
from benchmarks.peer.native import Exported
from benchmarks.peer.queries import QUERIES, values_in_order
from benchmarks.targets import live, loading, storing, table
from benchmarks.targets.checksums import checksums, sent_by
from benchmarks.targets.rows import Bench, Row

needs_peer = pytest.mark.skipif(not shutil.which("victoria-metrics"), reason="victoria-metrics is absent")


@needs_peer
@pytest.mark.daemon
@pytest.mark.sqlite_only
def test_both_sides_store_every_sample(monkeypatch, capsys):
    monkeypatch.setattr(storing, "_TICKS", 4)
    monkeypatch.setattr(storing, "_TRIAL_TICKS", 2)
    status = table.main(["frames", "--scale", "0.01"])
    printed = capsys.readouterr()
    assert status == 0, printed.err
    verdicts = [line.split("|")[-2].strip() for line in printed.out.splitlines() if line.startswith("| ")]
    assert len(verdicts) == 3
    assert set(verdicts[1:]) <= {"met", "missed"}
    assert "proves no target" in printed.out


@needs_peer
@pytest.mark.daemon
@pytest.mark.sqlite_only
def test_each_of_the_peers_queries_gives_the_values_that_were_sent(tmp_path):
    cluster = loading.one_job(1, 20)
    ((node, _, _, values),) = (one for one in sent_by(cluster) if one[1] == loading.METRIC)
    sent = {(node, str(thread)): row for thread, row in enumerate(values)}
    assert loading.load_from_peer(tmp_path, cluster, sent).keys() == QUERIES.keys()


def test_even_the_least_work_costs_cpu_time():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        costs = []
        for _ in range(3):
            costs.append(cpu_s(process.pid))
            for _ in range(10):
                process.stdin.write(b"x")
                process.stdout.read(1)
    assert costs[0] < costs[1] < costs[2]
    with pytest.raises(ProcessLookupError):
        cpu_s(process.pid)


def test_the_peers_blocks_may_interleave():
    blocks = [Exported(b"", np.array(times), np.array(times, float)) for times in ([2, 4], [1, 3, 5])]
    assert values_in_order(blocks).tolist() == [1, 2, 3, 4, 5]


@pytest.mark.sqlite_only
def test_a_live_cluster_has_every_request_taken_while_pages_are_opened(tmp_path):
    seen, _ = live.run_cluster(Bench(tmp_path), nodes=3, ticks=2, is_worst_moment=True, speed=60)
    assert len(seen.delays_s) == 6
    assert seen.pages
    assert not seen.waiting_pages
    assert seen.peak_bytes > 50e6


def test_a_measure_that_fails_loses_no_other(monkeypatch, capsys):
    slow = Row("Speed", "2 s", "1 s", is_met=False)
    monkeypatch.setattr(table, "MEASURES", {"broken": lambda _: 1 / 0, "speed": lambda _: [slow]})
    assert table.main([]) == 1
    broken, speed = (line.replace(" ", "") for line in capsys.readouterr().out.splitlines()[2:4])
    assert (broken, speed) == ("|broken|notmeasured||FAILED|", "|Speed|2s|1s|missed|")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda times, values: (times[1:], values[:, 1:]),
        lambda times, values: (times[::-1], values),
        lambda times, values: (times, values * 1.000001),
    ],
    ids=["lost", "at other times", "rounded"],
)
def test_the_checksums_notice_what_differs_from_what_was_sent(spoil):
    sent = [one for one in sent_by(Cluster(1, ticks_of_past_hours(4))) if one[1] == "flops_any"]
    assert checksums(reversed(sent)) == checksums(sent)
    assert checksums((node, metric, *spoil(*arrays)) for node, metric, *arrays in sent) != checksums(sent)
