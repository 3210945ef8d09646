import pytest

from jobgauge.analysis.job_row import row_of_job
from jobgauge.analysis.limits import Limits
from jobgauge.model.job_query import JobQuery
from jobgauge.model.job_row import COLUMNS
from jobgauge.series.block import JobSeries
from jobgauge.server.background import summarise
from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.server.lists import job_lists
from jobgauge.server.site import Site
from jobgauge.store.samples.arrivals import drain_arrivals
from jobgauge.store.samples.reading import read_series
from tests.support.job_mix import accounted_job, job_mix
from tests.support.jobs import START, make_job
from tests.support.jobs_listed import listed_ids, stored_row
from tests.support.samples import make_batch
from tests.support.stores import store_on


@pytest.fixture
def site(backend, tmp_path):
    """Every second run has a summary."""
    with store_on(backend, tmp_path) as store:
        site = Site(store, Limits())
        store.runs.record(job_mix()[1::2])
        summarise_stale_runs(site)
        store.runs.record(job_mix()[::2])
        yield site


@pytest.fixture
def get(client, bearer):
    admin = bearer("admin")
    return lambda query="", headers=admin: client.get(f"/api/v1/jobs?{query}", headers=headers)


def ids(answer):
    return [job["job_id"] for job in answer.json()["jobs"]]


@pytest.mark.parametrize(
    ("text", "query", "expected"),
    [
        ("", JobQuery(), ["10", "3_9", "3_10", "6", "2", "1", "6", "5"]),
        ("user=bob,carol", JobQuery(users=("bob", "carol")), ["2"]),
        ("account=Chemistry", JobQuery(accounts=("chemistry",)), ["2"]),
        ("partition=gpu", JobQuery(partitions=("gpu",)), ["2", "5"]),
        ("partition=%25", JobQuery(partitions=("%",)), []),
        ("state=f&state=pd", JobQuery(states=("FAILED", "PENDING")), ["3_9", "5"]),
        ("cluster=other", JobQuery(cluster="other"), ["10"]),
        ("job_id=3", JobQuery(job_ids=("3",)), ["3_9", "3_10"]),
        ("job_id=4,6", JobQuery(job_ids=("4", "6")), ["3_9", "6", "6"]),
        ("job_id=3_10", JobQuery(job_ids=("3_10",)), ["3_10"]),
        (f"since={START + 13_601}", JobQuery(since=START + 13_601), ["10", "6", "5"]),
        (f"since={START + 13_600}", JobQuery(since=START + 13_600), ["10", "3_9", "3_10", "6", "5"]),
        (f"until={START - 61}", JobQuery(until=START - 61), ["6", "5"]),
    ],
)
def test_sql_and_python_filter_alike(get, text, query, expected):
    assert ids(get(text)) == expected
    rows = (row_of_job(job, JobSeries(), None) for job in job_mix() if query.matches(job))
    assert [row.job_id for row in query.ordered(rows)] == expected


@pytest.mark.parametrize("sign", ["", "-"])
def test_sql_and_python_sort_alike_by_every_column_and_across_pages(get, site, sign):
    rows = [row_of_job(job, JobSeries(), None) for job in job_mix()]
    for _ in ("with some summaries", "with all"):
        for column in COLUMNS:
            expected = JobQuery(sort=column, descending=bool(sign)).ordered(rows)
            pages = [get(f"sort={sign}{column}&limit=3&offset={offset}") for offset in (0, 3, 6)]
            assert [job_id for page in pages for job_id in ids(page)] == [row.job_id for row in expected], (
                column
            )
            assert [page.json()["next_offset"] for page in pages] == [3, 6, None]
        summarise_stale_runs(site)


def test_unknowns_come_last_in_both_directions(get):
    assert ids(get("sort=cpu")) == ["1", "10", "3_10", "3_9", "2", "6", "6", "5"]
    assert ids(get("sort=-cpu")) == ["2", "3_9", "3_10", "10", "1", "6", "6", "5"]
    assert ids(get("sort=job")) == ["1", "2", "3_9", "3_10", "5", "6", "6", "10"]


def test_a_row_says_what_the_report_says_with_or_without_a_summary(get, client, bearer, site):
    before = get().json()["jobs"]
    summarise_stale_runs(site)
    assert get().json()["jobs"] == before
    for row in before:
        reports = client.get(f"/api/v1/jobs/{row['job_id']}", headers=bearer("admin")).json()["jobs"]
        (report,) = (report for report in reports if report["run_id"] == row["run_id"])
        findings = [{"id": found["id"], "severity": found["severity"]} for found in report["findings"]]
        assert row.pop("findings") == sorted(findings, key=lambda found: found["id"])
        assert row["usage"].pop("gpu_is_upper_bound") is False
        assert row.pop("usage").items() <= report["usage"].items()
        assert row.items() <= report.items()


def test_late_samples_count_before_the_summary_is_made_again(get, site):
    site.store.runs.record([make_job()])
    summarise_stale_runs(site)
    site.store.add_samples([make_batch([3600], cpu_time=14_400)])
    drain_arrivals(site.store.database)
    assert get("job_id=100").json()["jobs"][0]["usage"]["cpu_efficiency"] == 0.5


def test_each_viewer_gets_only_what_the_policy_allows(get, client, bearer):
    bob, manager = bearer("user", "bob"), bearer("manager", "alice", ("chemistry",))
    for query in ("", "sort=cpu", "job_id=1,2", "user=alice,bob"):
        assert ids(get(query, bob)) == ["2"]
    assert ("2" in ids(get("", manager)), "2" in ids(get("mine=true", manager))) == (True, False)
    assert len(ids(get("mine=true"))) == 8
    assert (get("", {}).status_code, get("", bearer("agent")).status_code) == (401, 403)


@pytest.mark.parametrize("query", ["limit=10001", "limit=0", "offset=-1", "state=x", "since=x", "sort=facts"])
def test_bad_parameters(get, query):
    answer = get(query)
    assert (answer.status_code, list(answer.json())) == (400, ["detail"])


def test_sorting_too_many_unanalysed_runs_by_usage_is_refused(get, site, monkeypatch):
    monkeypatch.setattr(job_lists, "MAX_RUNS_PER_ANSWER", 3)
    assert (get("sort=cpu").status_code, get("sort=name").status_code) == (503, 200)
    summarise_stale_runs(site)
    assert get("sort=cpu").status_code == 200


def test_the_page_shows_a_new_runs_usage_and_the_range_of_its_memory(client, bearer, site):
    site.store.runs.record([accounted_job(job_id="77", busy_cpus=2, tasks=4, task_gib=4)])
    page = client.get("/jobs?q=77", headers=bearer("admin")).text
    assert ("25 %" in page, "12 to 50 %" in page) == (True, True)


def test_imported_runs_share_a_commit_and_need_no_samples(site, monkeypatch):
    site.store.add_samples([make_batch([10])])
    site.store.runs.record(make_job(job_id=str(1000 + n), start_time=START + 99) for n in range(300))
    drain_arrivals(site.store.database)
    writes, looked_up = [], []
    write = site.store.database.write
    monkeypatch.setattr(site.store.database, "write", lambda: writes.append(1) or write())
    monkeypatch.setattr(
        "jobgauge.store.store.read_series",
        lambda *asked, **only: looked_up.append(asked[-1]) or read_series(*asked, **only),
    )
    assert [summarise_stale_runs(site), summarise_stale_runs(site)] == [304, 0]
    assert (len(writes), looked_up) == (1, [1])  # only job 1 began before the node's last sample


@pytest.mark.parametrize("failing", ["analysis", "saving"])
def test_one_bad_run_does_not_hold_up_its_batch(site, monkeypatch, failing):
    make_summary = summarise.summary_of

    def spoilt(job, *others):
        summary = make_summary(job, *others)
        if job.job_id == "1":
            if failing == "analysis":
                raise ZeroDivisionError
            summary.row.usage.memory_peak_bytes = 2**70
        return summary

    monkeypatch.setattr(summarise, "summary_of", spoilt)
    assert [summarise_stale_runs(site), summarise_stale_runs(site)] == [4, 0]
    assert [one for one in listed_ids(site.store) if stored_row(site.store, one)[1].verdict is None] == ["1"]
