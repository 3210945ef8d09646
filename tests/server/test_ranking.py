import time
from dataclasses import replace

import pytest

from jobgauge.analysis.limits import Limits
from jobgauge.analysis.waste.ranking import Ranker
from jobgauge.model.job import Recording
from jobgauge.model.job_query import JobQuery
from jobgauge.model.ranking_query import ranking_query
from jobgauge.series.block import JobSeries
from jobgauge.server.api import top as top_route
from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.server.dashboards.glancing import glance_at_running
from jobgauge.server.lists.rankings import rank_period
from jobgauge.store.access import Identity
from tests.support.every_metric import as_batches
from tests.support.job_mix import accounted_job, job_mix
from tests.support.jobs import GIB, START, make_job
from tests.support.series import make_block, make_series

CAROL = {"user": "carol", "account": "chemistry"}


@pytest.fixture
def top(client, bearer):
    def ask(*identity, status=200, **parameters):
        answer = client.get("/api/v1/top", params=parameters, headers=bearer(*identity or ["admin"]))
        assert answer.status_code == status, answer.text
        return answer.json()

    return ask


@pytest.fixture(params=["judged on the spot", "summarised"])
def record(request, site):
    """Beside the two unmeasured jobs of alice and bob."""

    def add(*jobs):
        site.store.runs.record(jobs)
        if request.param == "summarised":
            summarise_stale_runs(site)

    return add


def amount(given, wasted, unmeasured=0, unmeasured_jobs=0):
    return pytest.approx(locals(), abs=1e-3)


def rows(ranking, resource="cpu"):
    return {row["name"]: row[resource] for row in ranking["rows"]}


def test_waste_is_summed_and_ranked_and_what_is_unknown_is_not_zero(record, top):
    record(
        accounted_job(job_id="1", busy_cpus=2),
        accounted_job(job_id="2", busy_cpus=4, task_gib=8, **CAROL),
        accounted_job(job_id="3", busy_cpus=3, **CAROL),
        accounted_job(job_id="4", user="dave"),
        make_job(job_id="5", state="PENDING", start_time=None, elapsed_s=None, user="erin"),
    )
    ranking = top()
    assert list(rows(ranking).items()) == [
        ("carol", amount(16, 9)),
        ("alice", amount(16, 6, 8, 1)),
        ("bob", amount(8, None, 8, 1)),
        ("dave", amount(8, 0)),
    ]
    assert ranking["rows"][0]["memory"] == amount(64, 24)
    assert list(ranking["rows"][0]["findings"].items()) == [("idle-cpus", 2), ("memory-overrequest", 1)]
    assert (ranking["total"]["jobs"], ranking["total"]["cpu"]) == (6, amount(48, 15, 16, 2))
    assert rows(top(by="account"))["chemistry"] == amount(24, 9, 8, 1)
    worst = top(by="job", sort="memory", limit=1)
    assert (list(rows(worst)), worst["rows_left_out"], worst["total"]) == (["2"], 5, ranking["total"])


@pytest.mark.parametrize(
    ("since", "until", "expected"),
    [
        (900, 9000, [amount(6, 4.5)]),
        (-900, 900, [amount(2, 1.5)]),
        (900, 2700, [amount(4, 3)]),
        (3600, 9000, []),
    ],
)
def test_a_job_across_the_edge_of_the_period_counts_in_part(record, top, since, until, expected):
    record(accounted_job(job_id="1", busy_cpus=2, **CAROL))
    assert list(rows(top(user="carol", since=START + since, until=START + until)).values()) == expected


def test_a_brief_job_is_not_judged_and_a_command_is_not_counted_beside_its_job(record, site, top):
    site.store.add_recording(make_job(job_id="1", recording=Recording("a", "0", 60), **CAROL), JobSeries())
    record(accounted_job(job_id="1", busy_cpus=1, elapsed_s=90, **CAROL))
    assert rows(top(user="carol")) == {"carol": amount(0.2, None, 0.2, 1)}


def test_a_job_without_gpus_does_not_clear_one_whose_gpus_were_not_measured(record, top):
    record(accounted_job(job_id="1", gpus=2))
    assert rows(top(sort="gpu"), "gpu") == {"alice": amount(2, None, 2, 1), "bob": amount(0, 0)}


@pytest.mark.parametrize("now", [False, True])
def test_a_viewer_ranks_only_the_jobs_that_they_may_see(record, top, now):
    record(*(make_job(job_id=f"{n}", state="RUNNING", **facts) for n, facts in enumerate([{}, CAROL], 1)))
    own = top("user", "alice", by="account", now=now)
    assert (list(rows(own)), own["total"]["jobs"]) == (["physics"], 1 if now else 2)
    assert top("user", "alice", user="carol", by="job", now=now)["total"]["jobs"] == 0
    assert set(rows(top("manager", "frank", ("chemistry",), now=now))) == {"carol"} | (
        set() if now else {"bob"}
    )
    top("agent", status=403, now=now)


@pytest.mark.parametrize("by", ["user", "account", "partition", "job"])
@pytest.mark.parametrize(
    "jobs", [JobQuery(), JobQuery(since=START + 1000, until=START + 12_000), JobQuery(states=("COMPLETED",))]
)
def test_sql_ranks_as_a_ranking_of_saved_files_does(site, by, jobs):
    mix = [*job_mix(), accounted_job(job_id="11", busy_cpus=2, start_time=None, end_time=None, gpus=None)]
    site.store.runs.record(mix)
    summarise_stale_runs(site)
    query = ranking_query(jobs, by, "cpu", 4, now=False)
    ranker = Ranker(query, Limits(), 0)
    for job in filter(
        jobs.matches, [*mix, *(site.store.runs.get(Identity("admin"), run).job for run in (1, 2))]
    ):
        ranker.add_job(job, JobSeries())
    expected = ranker.ranking()
    assert expected.total.cpu.wasted > 0
    assert rank_period(site.store, Limits(), Identity("admin"), query) == expected


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"by": "facts"}, "cannot rank by"),
        ({"sort": "x"}, "cannot sort by"),
        ({"now": 1, "since": "1h"}, "takes no"),
    ],
)
def test_a_bad_parameter_is_named(top, parameters, cause):
    assert cause in top(status=400, **parameters)["detail"]


def test_too_much_work_is_refused(site, top, monkeypatch):
    monkeypatch.setattr(top_route, "MAX_RUNS_PER_ANSWER", 1)
    assert "still being analysed" in top(status=503)["detail"]


def test_too_many_running_jobs_are_ranked_by_their_glances(site, top, monkeypatch):
    run(site, "1", busy=2)
    from_samples = top(now=True)
    monkeypatch.setattr(top_route, "MAX_NODES_NOW", 0.5)
    assert top(now=True)["total"]["cpu"]["wasted"] is None
    list(glance_at_running(site.store, site.limits))
    monkeypatch.delattr(type(site.store), "latest_series")
    assert top(now=True) == from_samples
    assert from_samples["total"]["cpu"]["wasted"] == pytest.approx(6, abs=0.01)


def run(site, job_id, *, age_s=3600, began=None, facts=None, blocks=(), **agent):
    job = make_job(job_id=job_id, state="RUNNING", elapsed_s=age_s, **facts or {})
    series = make_series(job, **{"memory": 30 * GIB} | agent)
    shift_s = (began or int(time.time()) - age_s) - START
    moved = (replace(one, times_ms=one.times_ms + shift_s * 1000) for one in (*series.blocks, *blocks))
    site.store.runs.record([replace(job, start_time=START + shift_s, observed_at=job.observed_at + shift_s)])
    site.store.add_samples(list(as_batches(JobSeries(tuple(moved)), int(job_id))))


def test_now_follows_the_latest_samples_and_is_as_fair_as_the_findings(site, top):
    run(site, "1", busy=lambda seconds: 2 + 6 * (seconds < 3000), memory=8 * GIB)
    run(site, "2", busy=lambda seconds: 1 + 7 * (seconds > 3000), memory=lambda s: GIB * (1 + 29 * (s < 600)))
    run(site, "3", busy=4, facts={"threads_per_core": 2})
    run(site, "4", busy=0, began=int(time.time()) - 3800)
    run(site, "5", busy=0, age_s=200)
    ranking = top(by="job", now=True)
    unknown = amount(8, None, 8, 1)
    assert rows(ranking) == {
        "1": amount(8, 6),
        "2": amount(8, 0),
        "3": amount(8, 0),
        "4": unknown,
        "5": unknown,
    }
    memory = rows(ranking, "memory")
    assert (memory["1"], memory["2"]) == (amount(32, 24), amount(32, 0))


def test_now_counts_the_gpus_that_idle_but_not_the_cpus_that_feed_the_others(site, top):
    use = make_block("acc_utilization", {0: [0.9] * 119, 1: [0.9] * 90 + [0] * 29}, scope="accelerator")
    run(site, "1", busy=1, facts={"gpus": 2}, blocks=[use])
    (row,) = top(now=True)["rows"]
    assert (row["gpu"], row["cpu"], row["findings"]) == (amount(2, 1), amount(8, 0), {"idle-gpus": 1})


def test_now_counts_all_of_a_stalled_job_until_it_works_again(site, top):
    one_cpu = {"facts": {"cpus": 1}, "busy": lambda seconds: 1.0 * ((seconds < 1800) | (seconds > 3600))}
    began = int(time.time()) - 3900
    run(site, "1", **one_cpu)
    run(site, "2", began=began, **one_cpu)
    summarise_stale_runs(site)
    run(site, "2", began=began, age_s=3900, **one_cpu)
    stalled, resumed = top(by="job", now=True)["rows"]
    assert (stalled["name"], stalled["cpu"], stalled["findings"]) == ("1", amount(1, 1), {"stalled": 1})
    assert (resumed["cpu"], resumed["findings"]) == (amount(1, 0), {})
