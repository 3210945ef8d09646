"""Which run is summarised when and where, and that none holds up the others."""

import threading
import time
from contextlib import closing
from dataclasses import replace

import pytest
from sqlalchemy import select, update

from jobgauge.analysis import report
from jobgauge.server.background import share, summarise, summariser
from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.server.runs import prepared
from jobgauge.store import store
from jobgauge.store.access import Identity
from jobgauge.store.database import StoreError
from jobgauge.store.derived import archive
from jobgauge.store.schema import derived_tables, run_tables
from jobgauge.store.store import Store
from tests.analysis.builders import on_nodes
from tests.support.every_metric import as_batches, make_every_metric
from tests.support.jobs import START, make_job
from tests.support.samples import make_batch
from tests.support.waiting import wait_for

ADMIN = Identity("admin")
WIDE = make_job(job_id="300", **on_nodes(4, 4, 4), gpus=6, whole_nodes=True)


@pytest.fixture
def keeper(site):
    with closing(summariser.Summariser(site.store, site.limits, threading.Event())) as opened:
        yield opened


@pytest.fixture
def wide(site):
    """The run of job 300, which has samples on three nodes."""
    site.store.runs.record([WIDE])
    series = make_every_metric(WIDE.node_names, cores=2, samples=8)
    assert not any(site.store.add_samples(list(as_batches(series, 300))))
    return site.store.runs.find(ADMIN, "300")[0]


def rows(site, table):
    with site.store.database.read() as connection:
        return sorted(map(tuple, connection.execute(select(table))), key=repr)


def summarised(site):
    return {row[0] for row in rows(site, derived_tables.summaries)}


def values_of(series):
    return {block.key: block.values.tobytes() for block in series.blocks}


def test_ended_runs_go_first_and_then_the_one_that_is_latest_for_its_age(site):
    ages = {"1": 86400, "2": 600, "3": 7200}
    site.store.runs.record([make_job(job_id=n, state="RUNNING", elapsed_s=age) for n, age in ages.items()])
    with site.store.database.write() as connection:
        connection.execute(update(run_tables.runs).values(refresh_after=int(time.time()) - 100))
    assert [run.job.job_id for run in site.store.stale_runs(9)] == ["200", "100", "2", "3", "1"]


def test_running_jobs_wait_once_they_have_had_their_share_and_ended_ones_do_not(site, keeper, monkeypatch):
    clock = iter([0, 100])
    monkeypatch.setattr(share.time, "thread_time", lambda: next(clock))
    keeper.take_turn()
    running = site.store.runs.record([make_job(job_id="1", state="RUNNING")])
    ended = site.store.runs.record([make_job(job_id="2")])
    keeper.take_turn()
    assert summarised(site) & (running | ended) == ended


def test_a_share_rests_for_what_its_work_exceeds(monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(share.time, "monotonic", lambda: now[0])
    quarter, worked_s = share.Share(0.25), 0
    while now[0] < 5000:
        now[0] += quarter.rest_s + 2
        quarter.charge(2)
        worked_s += 2
    assert worked_s / 4000 == pytest.approx(0.25, abs=0.003)


def test_one_analysis_serves_the_summary_and_the_page(site, wide, monkeypatch):
    summarise_stale_runs(site)
    plain = rows(site, derived_tables.summaries), rows(site, derived_tables.summary_metrics)
    site.store.use_rules("others")
    measured, measure = [], report.measure
    monkeypatch.setattr(report, "measure", lambda job, series: measured.append(job) or measure(job, series))
    monkeypatch.setattr(prepared, "LARGE_VALUES", 1)
    summarise_stale_runs(site)
    assert prepared.read_overview(site.store, wide.run_id)[0]
    assert [job.job_id for job in measured].count("300") == 1
    assert (rows(site, derived_tables.summaries), rows(site, derived_tables.summary_metrics)) == plain


def test_a_bulky_archive_is_written_node_by_node_and_is_never_read_in_part(site, wide, monkeypatch):
    span = START * 1000, (START + 3600) * 1000
    whole, zoomed = site.store.series_of(wide), site.store.part_of_series(wide, ["mem_used"], span)
    seen, pack = [], archive.packed

    def reading_between(series):
        assert values_of(site.store.series_of(wide)) == values_of(whole)
        assert values_of(site.store.part_of_series(wide, ["mem_used"], span)) == values_of(zoomed)
        seen.append({row[1] for row in rows(site, derived_tables.archived_blocks)})
        return pack(series)

    monkeypatch.setattr(archive, "WEIGHT_PER_COMMIT", 1)
    monkeypatch.setattr(archive, "packed", reading_between)
    summarise_stale_runs(site)
    assert list(map(len, seen)) == [0, 1, 2]
    assert (site.store.count_stale_runs(), values_of(site.store.series_of(wide))) == (0, values_of(whole))


def test_a_run_whose_samples_are_away_waits_alone(site, monkeypatch):
    site.store.add_samples([make_batch([10]), make_batch([10], job=200)])
    read = Store.joined_series

    def failing(store, run_id, job):
        if job.job_id == "200":
            raise StoreError("its shard is down")
        return read(store, run_id, job)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "joined_series", failing)
        assert [summarise_stale_runs(site), summarise_stale_runs(site), summarised(site)] == [2, 0, {1}]
    later = time.time() + 31
    monkeypatch.setattr(time, "time", lambda: later)
    assert [summarise_stale_runs(site), summarised(site)] == [1, {1, 2}]
    assert rows(site, derived_tables.summary_attempts) == []


def test_a_run_that_kills_the_worker_moves_to_a_process_whose_death_costs_only_that_run(
    site, wide, keeper, monkeypatch, caplog
):
    def dying(*_):
        raise SystemExit

    monkeypatch.setattr(summarise, "_RISKY_NODE_HOURS", 5)
    with monkeypatch.context() as patch:
        patch.setattr(Store, "joined_series", dying)
        for _ in range(2):
            with pytest.raises(SystemExit):
                keeper.take_turn()
    keeper.take_turn()
    assert summarised(site) == {1, 2}
    keeper._apart._current[1]._process.kill()
    wait_for("its end", lambda: keeper.take_turn() and "job 300: its process was killed" in caplog.text)
    assert (summarised(site), site.store.stale_runs(9)) == ({1, 2}, [])


@pytest.mark.daemon
def test_a_huge_run_comes_out_the_same_from_its_own_process(site, wide, keeper, monkeypatch):
    def outcome():
        tables = derived_tables.summaries, derived_tables.summary_metrics, derived_tables.archived_topologies
        return [rows(site, table) for table in tables], values_of(site.store.series_of(wide))

    summarise_stale_runs(site)
    expected = outcome()
    with site.store.database.write() as connection:  # one node comes from the archive, and two from frames
        for table in (derived_tables.archived_blocks, derived_tables.archived_topologies):
            connection.execute(table.delete().where(table.c.node != "node1"))
        connection.execute(
            derived_tables.summaries.update().filter_by(run_id=wide.run_id).values(rules="others")
        )
    site.store.use_rules(site.limits.fingerprint)
    monkeypatch.setattr(summariser, "HUGE_NODE_HOURS", 5)
    monkeypatch.delattr(Store, "joined_series")
    wait_for("it", lambda: keeper.take_turn() and not prepared.read_overview(site.store, wide.run_id)[1])
    assert outcome() == expected


@pytest.mark.parametrize(
    "path", ["/jobs", "/api/v1/jobs?sort=cpu_efficiency", "/api/v1/top?since=2001-01-01", "/jobs/300"]
)
def test_no_request_reads_a_large_run_whose_summary_is_due(site, wide, client, bearer, monkeypatch, path):
    monkeypatch.setattr(prepared, "LARGE_NODE_HOURS", 5)
    summarise_stale_runs(site)
    with site.store.database.write() as connection:
        connection.execute(update(run_tables.runs).values(stale=1))
        connection.execute(derived_tables.summaries.delete())
    read, joined = [], store._joined
    monkeypatch.setattr(store, "_joined", lambda *given: read.append(given[1]) or joined(*given))
    assert (client.get(path, headers=bearer("admin")).status_code, wide.run_id in read) == (200, False)


def test_the_page_of_a_large_job_reads_no_samples_while_it_waits(site, wide, client, bearer, monkeypatch):
    site.store.runs.record([replace(WIDE, job_id="301", raw_id=301, start_time=START + 9999, end_time=None)])
    monkeypatch.setattr(prepared, "LARGE_NODE_HOURS", 5)
    monkeypatch.setattr(Store, "series_of", lambda _, run: {"301": archive.JobSeries()}[run.job.job_id])
    headers = bearer("admin")
    waiting, unsampled = (client.get(f"/jobs/{job_id}", headers=headers) for job_id in (300, 301))
    assert (waiting.headers["Refresh"], "on their" in waiting.text) == ("5", True)
    summarise_stale_runs(site)
    for page in (unsampled, client.get("/jobs/300", headers=headers)):
        assert (page.status_code, "Refresh" in page.headers) == (200, False)
