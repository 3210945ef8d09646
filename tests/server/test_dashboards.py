"""What the dashboards show of a few jobs whose figures are plain, and how their totals follow changes."""

import threading
import time
from dataclasses import replace

import pytest

from jobgauge.analysis.limits import Limits
from jobgauge.cli.common import parallel
from jobgauge.cli.main import main
from jobgauge.model.hours import DAY_S, date_of, parts_of
from jobgauge.model.run import Run
from jobgauge.notify.settings import NotifySettings
from jobgauge.series.block import JobSeries
from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.server.background.turns import keep_running
from jobgauge.server.dashboards.counting import keep_daily_totals
from jobgauge.server.dashboards.glancing import glance_at_running
from jobgauge.store.daily import changes
from jobgauge.store.daily.counting import count_due_days
from jobgauge.store.jobs import labels
from jobgauge.store.people.notices import put_notice
from jobgauge.store.queries.cockpit_search import delete_ended_before, delete_run
from tests.server.test_ranking import run
from tests.support import archives
from tests.support.every_metric import as_batches
from tests.support.job_mix import accounted_job
from tests.support.jobs import GIB, START, make_job
from tests.support.repeats import used
from tests.support.series import make_series
from tests.support.waiting import wait_for

# The two jobs of `site`, which nothing measured, ran on 9 March 2024 from 16:00 to 17:00.
MIDNIGHT = START + 8 * 3600
THEN = {"until": "2024-03-10", "days": 2}
CAROL = {"user": "carol", "account": "chemistry"}


@pytest.fixture
def settle(site):
    def do(*jobs):
        run_ids = site.store.runs.record(jobs)
        summarise_stale_runs(site)
        list(count_due_days(site.store.database))
        return sorted(run_ids)

    return do


@pytest.fixture
def ask(client, bearer):
    def get(path, *identity, status=200, **parameters):
        answer = client.get(path, params=parameters, headers=bearer(*identity or ["support"]))
        assert answer.status_code == status, answer.text
        return answer.json() if path.startswith("/api") else answer.text

    return get


@pytest.fixture
def cpu_hours(ask):
    """Given and wasted, by name."""

    def get(by="user", *identity, **parameters):
        rows = ask("/api/v1/usage", *identity, by=by, **THEN | parameters)["rows"]
        return {row["name"]: (row["cpu"]["given"], row["cpu"]["wasted"]) for row in rows}

    return get


def hours(given, used, wasted, spare=0, use_unknown=0, unmeasured=0):
    return pytest.approx(locals(), abs=0.01)


def test_hours_are_split_at_midnight_and_their_job_counts_once(settle, ask):
    settle(accounted_job(job_id="1", busy_cpus=2, start_time=MIDNIGHT - 3600, elapsed_s=4 * 3600, **CAROL))
    found = ask("/api/v1/users/carol", **THEN)
    steps = {step["date"]: step["cpu"] for step in found["trend"]["steps"]}
    assert steps == {"2024-03-09": hours(8, 2, 6), "2024-03-10": hours(24, 6, 18)}
    assert (found["trend"]["jobs"], found["findings"]) == (1, {"idle-cpus": 1})
    second_day = ask("/api/v1/users/carol", until="2024-03-10", days=1)
    assert (second_day["trend"]["jobs"], second_day["costliest"][0]["wasted_cpu_hours"]) == (1, 18)


def test_a_year_is_shown_in_weeks_that_end_on_its_last_day(settle, ask):
    settle()
    steps = ask("/api/v1/users/bob", until="2024-03-15", days=365)["trend"]["steps"]
    assert [step["days"] for step in steps] == [1] + [7] * 52
    assert (steps[-1]["date"], steps[-1]["cpu"]["given"]) == ("2024-03-09", 8)


def test_unmeasured_hours_are_neither_used_nor_wasted(settle, ask):
    settle(accounted_job(job_id="1", busy_cpus=6, **CAROL))
    found = ask("/api/v1/accounts/chemistry", **THEN)
    assert {row["name"]: row["cpu"] for row in found["breakdown"]["rows"]} == {
        "bob": hours(8, None, None, None, use_unknown=8, unmeasured=8),
        "carol": hours(8, 6, 0, spare=2),
    }
    assert found["trend"]["total"]["cpu"] == hours(16, 6, 0, 2, 8, 8)
    assert '75 % <span class="name small">used, where measured' in ask("/accounts/chemistry", **THEN)
    assert "waste unknown, 8 not measured" in ask("/users/bob", **THEN)


def test_an_unknown_allocation_is_not_zero(settle, ask):
    settle(make_job(job_id="1", memory_bytes=None, **CAROL))
    total = ask("/api/v1/users/carol", **THEN)["trend"]["total"]
    assert (total["memory"], total["gpu"]) == (hours(None, None, None, None), hours(0, 0, 0))
    for path in ("/usage", "/users/carol", "/accounts/chemistry", "/cluster"):
        assert "GiB-hours" in ask(path, by="user", sort="memory", **THEN)


def test_totals_count_an_imported_archive(site, settle, ask, tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 1)  # this process has threads, so it must not fork
    archives.write_archive(tmp_path / "archive", [archives.healthy_job()])
    assert main(["import", str(tmp_path / "archive"), "--data", str(tmp_path)]) == 0
    settle()
    days = {"until": date_of(archives.START // DAY_S + 1), "cluster": archives.CLUSTER}
    given = ask("/api/v1/cluster", **days)["trend"]["total"]["cpu"]["given"]
    assert given == ask("/api/v1/top", cluster=archives.CLUSTER)["total"]["cpu"]["given"] > 0


def test_hours_that_a_finding_counts_are_not_also_used():
    assert parts_of(10, efficiency=1.0, wasted=4)[:4] == (10, 6, 4, 0)  # a GPU that spins
    assert parts_of(10, efficiency=None, wasted=4)[:4] == (10, 0, 4, 6)  # known only by an upper bound


def test_totals_follow_late_samples(site, settle, cpu_hours):
    settle()
    assert cpu_hours()["alice"] == (8, None)
    site.store.add_samples(list(as_batches(make_series(make_job(), busy=2))))
    settle()
    assert cpu_hours()["alice"] == (8, pytest.approx(6, abs=0.1))


def test_totals_follow_changed_thresholds(site, settle, cpu_hours):
    settle(accounted_job(job_id="1", busy_cpus=4, **CAROL))
    assert cpu_hours()["carol"] == (8, 4)
    site.limits = Limits(cpu_threshold=0.4)
    site.store.use_rules(site.limits.fingerprint)
    settle()
    assert cpu_hours()["carol"] == (8, 0)


def test_a_run_whose_facts_change_leaves_its_old_day_and_account(settle, cpu_hours):
    job = make_job(job_id="1", state="RUNNING", start_time=MIDNIGHT - 3600, elapsed_s=9000, **CAROL)
    settle(job)
    assert cpu_hours("account", days=1) == {"chemistry": (12, None)}
    ended = {"state": "COMPLETED", "end_time": MIDNIGHT, "elapsed_s": 3600, "observed_at": MIDNIGHT + 9000}
    settle(replace(job, account="biology", **ended))
    assert cpu_hours("account", days=1) == {}
    assert cpu_hours("account")["biology"] == (8, None)


@pytest.mark.parametrize("way", ["one", "by age", "example"])
def test_totals_follow_deletions(site, settle, cpu_hours, way):
    job = accounted_job(job_id="1", start_time=START - 5000, **CAROL)
    if way == "example":
        site.store.set_examples([(Run.first_seen(job), JobSeries())])
    run_ids = settle(*[job] * (way != "example"))
    assert "carol" in cpu_hours()
    site.store.set_examples([])
    with site.store.database.write() as connection:
        if way == "one":
            delete_run(connection, *run_ids)
        if way == "by age":
            delete_ended_before(connection, START, "none", 10)
    settle()
    assert set(cpu_hours()) == set(cpu_hours(until="2024-09-01", days=366)) == {"alice", "bob"}


def test_totals_follow_the_tags_of_applications(site, settle, cpu_hours):
    settle()
    with site.store.database.write() as connection:
        labels.add_tags(connection, 1, [("app", "vasp", "global"), ("app", "private", "alice")])
    settle()
    assert cpu_hours("app") == {"vasp": (8, None), None: (8, None)}
    with site.store.database.write() as connection:
        labels.remove_tags(connection, None, [("app", "vasp", "global")])
    settle()
    assert cpu_hours("app") == {None: (16, None)}


def test_a_change_while_a_day_is_counted_keeps_it_due(site, settle):
    summarise_stale_runs(site)
    day, database = START // DAY_S, site.store.database
    with database.write() as connection:
        seen = changes.changes_of(connection, day)
        delete_run(connection, 1)
        assert changes.mark_as_counted(connection, day, seen)
        assert changes.due_days(connection) == [day]
    settle()
    with database.write() as connection:
        assert not changes.mark_as_counted(connection, day, seen)


def test_the_background_task_counts_an_import_and_the_page_says_so_until_then(site, ask):
    def trend():
        return ask("/api/v1/users/bob", **THEN)["trend"]

    assert "still being analysed" in ask("/users/bob", **THEN)
    summarise_stale_runs(site)
    assert (trend()["jobs"], trend()["is_catching_up"]) == (0, True)
    stop = threading.Event()
    thread = keep_running(keep_daily_totals, site, stop)
    try:
        wait_for("the totals", lambda: trend()["jobs"])
    finally:
        stop.set()
        thread.join()
    assert not trend()["is_catching_up"]


def test_each_role_counts_only_the_jobs_that_it_may_see(settle, ask, cpu_hours):
    settle(accounted_job(job_id="1", busy_cpus=2, user="bob"))
    alice, manager = ("user", "alice"), ("manager", "frank", ("chemistry",))
    assert cpu_hours("user", *alice) == {"alice": (8, None)}
    assert cpu_hours("user", *manager) == {"bob": (8, None)}
    assert cpu_hours("user")["bob"] == (16, 6)
    for path, viewer in (("accounts/physics", alice), ("users/bob", manager)):
        found = ask(f"/api/v1/{path}", *viewer, **THEN)
        assert (found["is_partial"], found["trend"]["jobs"]) == (True, 1)
        assert (found["findings"], found["costliest"]) == ({}, [])
    hidden, absent = (ask(f"/api/v1/users/{name}", *alice, status=404)["detail"] for name in ("bob", "zed"))
    assert hidden == absent.replace("zed", "bob")
    ask("/api/v1/usage", *manager, by="partition", status=400)


def test_an_empty_period_leads_to_the_last_job_that_the_viewer_may_see(settle, ask):
    settle(make_job(job_id="1", start_time=START + 9 * DAY_S, **CAROL))
    assert 'href="?until=2024-03-09"' in ask("/usage", "user", "alice")
    assert 'href="?until=2024-03-18"' in ask("/cluster")
    assert "counts here soon after it starts" in ask("/users/newcomer", "user", "newcomer")


def test_the_jobs_worth_an_email_rank_by_cost_with_an_array_as_one(site, settle, ask):
    now = int(time.time())
    recent = {"start_time": now - 7200}
    site.notify = NotifySettings(addresses={"carol": "carol@example.org"})
    run_ids = settle(
        *(used(f"7_{n}", raw_id=70 + n, busy=2 - n / 10, gib=30, **recent, **CAROL) for n in range(3)),
        used("8", busy=1, gib=30, name="serial", **recent),
        used("9", gib=1, memory_bytes=1025 * GIB, name="greedy", **recent),
        used("10", gib=30, name="healthy", **recent),
        used("11", busy=0.1, name="two days ago", start_time=now - 2 * DAY_S),
        make_job(job_id="12", cpus=1000, name="unmeasured", **recent),
    )
    with site.store.database.write() as connection:
        sent = {"kind": "report", "user": "carol", "state": "sent", "time": now, "refusals": 0}
        put_notice(connection, "mail", "one", [(run_ids[2], "report")], **sent)
    greedy, array, serial = ask("/api/v1/cluster")["follow_ups"]
    assert (greedy["job_id"], serial["job_id"], serial["findings"][0]) == ("9", "8", "serial-code")
    assert (array["job_id"], array["jobs"], array["wasted_cpu_hours"]) == ("7_2", 3, pytest.approx(18.3))
    assert (array["mailed_at"], serial["mailed_at"], serial["address"]) == (now, None, None)
    assert 'href="mailto:carol@example.org?subject=Your%20job%207_2' in ask("/cluster")


def test_now_takes_the_latest_samples_as_top_does_and_else_the_average(site, settle, ask):
    run(site, "1", busy=lambda seconds: 2 + 6 * (seconds < 3000))
    run(site, "2", busy=4, age_s=200)
    settle(make_job(job_id="3", state="RUNNING", start_time=int(time.time()) - 3600))
    list(glance_at_running(site.store, site.limits))
    now, ranked = ask("/api/v1/cluster")["now"], ask("/api/v1/top", now=True)["total"]["cpu"]
    assert (now["jobs"], now["sampled_jobs"]) == (3, 1)
    assert now["cpu"] == hours(24, used=2 + 4, wasted=6, spare=4, use_unknown=8, unmeasured=16)
    assert (ranked["given"], ranked["wasted"], ranked["unmeasured"]) == pytest.approx((24, 6, 16), abs=0.01)


def test_queues_count_known_waits_and_a_pending_job_in_each_of_its_partitions(settle, ask):
    waiting = {"state": "PENDING", "start_time": None, "elapsed_s": None}
    settle(
        *(make_job(job_id=str(s), partition="gpu", submit_time=START - s) for s in (1, 61, 3600, 5 * DAY_S)),
        make_job(job_id="2", partition="gpu", submit_time=START),
        make_job(job_id="3", partition="gpu", submit_time=None),
        make_job(job_id="4", partition="gpu,main", submit_time=int(time.time()) - 500, **waiting),
    )
    found = ask("/api/v1/cluster", **THEN)
    gpu, main, _ = found["queues"]
    assert (gpu["waits"]["jobs"], gpu["pending"]) == ([2, 1, 1, 0, 0, 0, 0, 1], 1)
    assert (main["pending"], main["longest_pending_s"]) == (1, pytest.approx(530, abs=30))
    assert found["histograms"]["wait"]["jobs"] == [4, 1, 1, 0, 0, 0, 0, 1]
    assert found["histograms"]["cpus"]["jobs"] == [0, 0, 8, 0, 0, 0, 0, 0]
    assert sum(found["histograms"]["cpu_efficiency"]["jobs"]) == 0
    assert 'up to 10 min</td><td class="amount">over 3 d' in ask("/cluster", **THEN)


def test_names_stay_text_and_lead_to_their_pages(settle, ask):
    name = '<b>a/b?c="d"'
    settle(accounted_job(job_id="1", busy_cpus=1, user=name, account=name, partition=name, name=name))
    link = "/accounts/%3Cb%3Ea/b%3Fc%3D%22d%22"
    assert f'href="{link}?' in ask("/usage", **THEN)
    assert all("<b>a" not in ask(path, **THEN) for path in ("/usage", "/cluster", link))


@pytest.mark.parametrize("bad", [{"days": 0}, {"days": 367}, {"until": "0001-01-01"}, {"sort": "name"}])
def test_bad_parameters_are_refused(client, bearer, bad):
    for path in ("/cluster", "/api/v1/usage"):
        assert client.get(path, params=bad, headers=bearer("admin")).status_code in (400, 422)
