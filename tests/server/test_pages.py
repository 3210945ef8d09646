import re

import pytest

from jobgauge.model.catalogue import CATALOGUE
from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.server.example import load_examples
from jobgauge.server.pages.job_list import PAGE_SIZE
from tests.support.jobs import START, make_job


@pytest.fixture
def get(client, bearer):
    admin = bearer("admin")
    return lambda path: client.get(path, headers=admin, follow_redirects=True)


def listed_ids(page):
    return re.findall(r'href="/jobs/([^?]+)\?run', page.text)


def test_the_api_gives_one_entry_per_run_and_narrows_by_cluster(get, site):
    site.store.runs.record([make_job(cluster="other")])
    assert [job["cluster"] for job in get("/api/v1/jobs/100").json()["jobs"]] == ["testbed", "other"]
    assert [job["cluster"] for job in get("/api/v1/jobs/100?cluster=other").json()["jobs"]] == ["other"]


def test_the_api_lists_the_catalogue(get):
    assert [metric["name"] for metric in get("/api/v1/metrics").json()["metrics"]] == list(CATALOGUE)


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/api/v1/jobs/999", 404, "no job 999"),
        ("/api/v1/jobs/solve", 400, "not a job id"),
        (f"/api/v1/runs/{2**70}/charts", 400, "run_id"),
        ("/jobs/999", 404, "no job 999"),
        ("/jobs/solve", 404, "no job solve"),
        ("/?offset=-1", 400, "ffset"),
        ("/nodes/node9", 404, "has sent no sample"),
    ],
)
def test_a_wrong_request_is_answered_with_its_cause(get, path, status, cause):
    answer = get(path)
    assert (answer.status_code, cause in answer.text) == (status, True)


def test_users_text_stays_text_on_every_page(get, site):
    hostile = '"><script>alert(1)</script>\x1b[31m'
    fields = ("name", "user", "account", "cluster", "partition", "work_dir", "command", "reason")
    site.store.runs.record(
        [make_job(job_id="300", state="PENDING", start_time=None, **dict.fromkeys(fields, hostile))]
    )
    summarise_stale_runs(site)
    for path in (
        "/",
        "/jobs/300",
        '/?q="><script>alert(1)</script>',
        '/login?next=/"><script>alert(1)</script>',
    ):
        page = get(path)
        assert "&lt;script&gt;alert(1)" in page.text
        assert "<script>alert" not in page.text
        assert "\x1b" not in page.text
        assert "default-src 'none'; script-src 'self';" in page.headers["content-security-policy"]


def test_the_list_comes_in_pages_that_miss_no_job(get, site):
    site.store.runs.record(make_job(job_id=str(1000 + n), start_time=START + 1 + n) for n in range(PAGE_SIZE))
    first, second = get("/"), get(f"/?offset={PAGE_SIZE}")
    assert (len(listed_ids(first)), listed_ids(second)) == (PAGE_SIZE, ["200", "100"])
    assert ("Older jobs" in first.text, "Older jobs" in second.text) == (True, False)


def test_an_arrays_id_leads_to_its_tasks(get, site):
    site.store.runs.record([make_job(job_id="7_1", raw_id=8), make_job(job_id="7_2", raw_id=7)])
    assert get("/jobs/7").url.path == "/arrays/7"


def test_a_requeued_job_shows_its_latest_run_and_links_to_the_other(get, site):
    site.store.runs.record([make_job(state="RUNNING", start_time=START + 9000)])
    page = get("/jobs/100").text
    assert ("Running, 1 h so far" in page, 'href="/jobs/100?run=1"' in page) == (True, True)


def test_only_a_job_that_can_change_is_refreshed(get, site):
    site.store.runs.record([make_job(job_id="1", start_time=10**9), make_job(job_id="2", state="RUNNING")])
    assert [re.search(r'data-refresh="(\d+)"', get(f"/jobs/{n}").text).group(1) for n in (1, 2)] == ["0", "2"]


def test_examples_are_labelled_never_merge_with_real_jobs_and_leave_no_trace(get, site):
    examples = load_examples()
    site.store.set_examples(examples)
    summarise_stale_runs(site)
    for path in ("/", "/jobs/1", "/usage", "/users/alice", "/cluster"):
        assert "<strong>Example.</strong>" in get(path).text, path
    (report,) = get("/api/v1/jobs/1").json()["jobs"]
    assert (len(report["findings"]), report["usage"]["sources"]["memory_peak_bytes"]) == (3, "agent")
    site.store.runs.record([examples[0][0].job])
    site.store.set_examples([])
    assert sorted(listed_ids(get("/"))) == ["1", "100", "200"]
    assert "Example." not in get("/").text + get("/cluster").text
