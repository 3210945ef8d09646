"""The filters, sorts and downloads of the list of jobs, and the page of one's own."""

import csv
import html
import re
import time

import pytest
from fastapi.testclient import TestClient

from jobgauge.analysis.applications.rules import Application
from jobgauge.analysis.limits import Limits
from jobgauge.model.batch import Batch
from jobgauge.model.catalogue import BUSY_PROGRAM
from jobgauge.model.frames import Sample, SeriesKey
from jobgauge.model.job_query import JobQuery
from jobgauge.model.job_refinements import LABEL_SORTS
from jobgauge.model.job_row import COLUMNS
from jobgauge.model.submission import SCRIPT_KEY
from jobgauge.render.pages.list_view import sparkline_path
from jobgauge.server.api import job_list
from jobgauge.server.app import create_app
from jobgauge.server.background.summarise import summarise_some
from jobgauge.server.site import Site
from jobgauge.store.access import Identity
from jobgauge.store.jobs.labels import add_tags, put_metadata, read_tags
from jobgauge.store.queries import job_order
from tests.support.job_mix import accounted_job, job_mix
from tests.support.jobs import GIB, START, make_job
from tests.support.samples import make_batch
from tests.support.stores import store_on

pytestmark = pytest.mark.both_databases

ALICE, BOB, ADMIN = Identity("user", "alice"), Identity("user", "bob"), Identity("admin")
FORMULA = '=HYPERLINK("x")'


@pytest.fixture(scope="module")
def filled(backend, tmp_path_factory):
    """Job 100 has samples, and job 2 a script."""
    with store_on(backend, tmp_path_factory.mktemp("data")) as store:
        store.runs.record(job_mix())
        store.runs.record([make_job(name=FORMULA, node_names=("node1", "node7"))])
        store.add_samples([make_batch(range(30, 3600, 30), cpu_busy=2, mem_used=8 * GIB)])
        run_ids = {job_id: store.runs.find(ADMIN, job_id)[0].run_id for job_id in ("1", "2")}
        with store.database.write() as connection:
            put_metadata(connection, run_ids["2"], {SCRIPT_KEY: "srun vasp_std"})
            add_tags(connection, run_ids["1"], [("paper", "nature", "alice"), ("case", "suspect", "admin")])
            add_tags(connection, run_ids["2"], [("group", "nature", "global")])
        summarise_some(store, Limits())
        yield store


@pytest.fixture(scope="module")
def get(filled):
    with TestClient(create_app(Site(filled, Limits()))) as client:
        tokens = {viewer: filled.credentials.create_token(viewer) for viewer in (ALICE, BOB, ADMIN)}
        yield lambda path, viewer=ADMIN: client.get(
            path, headers={"Authorization": f"Bearer {tokens[viewer]}"}
        )


def found(get, query, viewer=ADMIN):
    return " ".join(job["job_id"] for job in get(f"/api/v1/jobs?{query}", viewer).json()["jobs"])


def on_page(page):
    return " ".join(re.findall(r'href="/jobs/([^?]+)\?run', page.text))


@pytest.mark.parametrize("few", [1, 1000], ids=["along an index", "by candidates"])
def test_each_filter(get, monkeypatch, few):
    monkeypatch.setattr(job_order, "FEW", few)
    expected = {
        "q=IDL": "1",
        "q=bob": "2",
        "q=3": "3_9 3_10",
        "q=_": "",
        "finding=serial-code,idle-cpus&user=alice&cluster=testbed": "100 1",
        "app=VASP": "2",
        "tag=group:nature": "2",
        "tag=vasp": "2",
        "node=node7": "100",
        "where=cpu<20%25": "1",
        "where=cpu>=0.75&where=state=FAILED": "3_9",
        "where=elapsed<5m": "6",
        "where=exit_code=1:0": "3_9",
        f"where=start_time>{START + 10_000}": "10",
        "where=mem_used.max>=8G": "100",
        "where=mem_used.min>8GiB": "",
        "where=cpu_busy.avg=2": "100",
    }
    assert {query: found(get, query) for query in expected} == expected


def test_following_an_index_gives_the_order_that_sorting_all_does(filled, monkeypatch):
    monkeypatch.setattr(job_order, "FEW", 1)
    with filled.database.read() as connection:
        for sort in (*COLUMNS, *LABEL_SORTS, "mem_used.max", "wasted_cpu_hours"):
            for descending in (False, True):
                query = JobQuery(sort=sort, descending=descending)
                whole, *parts = (job_order.ordered_ids(connection, ALICE, query, n, ()) for n in (None, 2, 7))
                assert (len(whole), parts) == (8, [whole[:2], whole[:7]]), query


def test_sorts_beyond_the_columns_put_the_unknown_last(get):
    firsts = [
        found(get, f"sort={sort}&limit=1")
        for sort in ("app", "-app", "tag", "mem_used.avg", "-wasted_cpu_hours")
    ]
    assert firsts == ["2", "2", "2", "100", "1"]


def test_a_tag_that_one_may_not_read_neither_shows_nor_filters(get):
    assert [found(get, "tag=nature", viewer) for viewer in (ALICE, ADMIN)] == ["1", "2"]
    assert [found(get, "tag=suspect", viewer) for viewer in (ALICE, ADMIN)] == ["", "1"]
    for path in ("/jobs", "/api/v1/jobs.csv", "/api/v1/jobs.json", "/api/v1/jobs?details=true"):
        assert ["suspect" in get(path, viewer).text for viewer in (ALICE, ADMIN)] == [False, True]


def test_details_hold_the_course_of_use_and_the_figures_that_were_named(get):
    (job,) = get("/api/v1/jobs?q=100&details=true&sort=mem_used.max").json()["jobs"]
    assert job["details"]["figures"] == {"mem_used.max": 8 * GIB}
    assert {name: set(line) for name, line in job["details"]["sparklines"].items()} == {
        "cpu": {0.25},
        "memory": {0.25},
    }


def test_a_sparkline_breaks_at_a_gap():
    assert sparkline_path([0, 2, None, 0.5]) == "M1.0 19.0h0L27.0 1.0M79.0 10.0h0"


def test_downloads_follow_the_filters_and_the_policy_and_keep_formulas_as_text(get):
    rows = list(csv.DictReader(get("/api/v1/jobs.csv?sort=-mem_used.max&state=cd", ALICE).text.splitlines()))
    assert [row["job_id"] for row in rows] == ["100", "10", "3_10", "1"]
    assert (rows[0]["name"], float(rows[0]["mem_used.max"]), rows[1]["mem_used.max"]) == (
        f"'{FORMULA}",
        8 * GIB,
        "",
    )
    assert [job["job_id"] for job in get("/api/v1/jobs.json", BOB).json()["jobs"]] == ["2"]
    assert get("/api/v1/jobs.json?user=alice", BOB).json() == {"jobs": []}


def test_a_download_comes_whole_in_batches_or_is_refused(get, monkeypatch):
    monkeypatch.setattr("jobgauge.server.lists.job_rows.RUNS_AT_ONCE", 2)
    assert " ".join(job["job_id"] for job in get("/api/v1/jobs.json").json()["jobs"]) == found(get, "")
    monkeypatch.setattr(job_list, "MAX_DOWNLOAD", 8)
    assert [get("/api/v1/jobs.csv", viewer).status_code for viewer in (ALICE, ADMIN)] == [200, 400]


@pytest.mark.parametrize(
    "query",
    ["where=cpu", "where=cpu<1e999", "where=cpu<2h", "where=facts=1", "where=name>a", "finding=x", "q=a%00b"],
)
def test_a_wrong_filter_is_explained_above_the_form(get, query):
    answer, page = get(f"/api/v1/jobs?{query}"), get(f"/jobs?{query}")
    assert (answer.status_code, page.status_code, "Filter and sort" in page.text) == (400, 400, True)
    assert answer.json()["detail"] in html.unescape(page.text)


def test_what_the_form_sends_becomes_an_address_that_headings_and_downloads_keep(get):
    page = get("/jobs?q=&user=alice&tag=&sort=cpu&order=descending&column=cpus&is=>%3D&value=+8")
    assert page.url.query.decode() == "user=alice&sort=-cpu&where=cpus%3E%3D8"
    assert on_page(page) == "3_9 3_10 10 1 100 6 6 5"
    links = set(map(html.unescape, re.findall(r'href="([^"]+)"', page.text)))
    assert {
        "?user=alice&where=cpus%3E%3D8&sort=cpu_efficiency",
        f"/api/v1/jobs.csv?{page.url.query.decode()}",
    } <= links


def test_the_first_page_is_the_list_for_a_viewer_without_a_name_and_for_an_old_search(get):
    assert (get("/").url.path, get("/", ALICE).url.path, on_page(get("/?q=idle", ALICE))) == (
        "/jobs",
        "/",
        "1",
    )
    assert get("/api/v1/my-jobs").status_code == 404


def test_my_jobs_puts_a_running_job_with_a_finding_first_and_tells_the_savings(site, client, bearer):
    now = int(time.time())
    own = {"user": "carol", "busy_cpus": 2}
    site.store.runs.record(
        [
            accounted_job(job_id="1", cpus=16, start_time=now - 20_000, **own),
            accounted_job(job_id="2", cpus=8, start_time=now - 10_000, **own),
            accounted_job(job_id="3", name="b", state="FAILED", start_time=now - 9000, **own),
            make_job(job_id="4", user="carol", state="RUNNING", start_time=now - 3700),
            make_job(job_id="5", user="carol", state="RUNNING", start_time=now - 3600),
            make_job(job_id="6", user="carol", state="PENDING", start_time=None, reason="Priority"),
        ]
    )
    seconds = range(now - START - 3690, now - START - 100, 30)
    site.store.add_samples(
        [make_batch([at], job=4, cpu_busy=1, cpu_time=at - seconds[0] + 10) for at in seconds]
    )
    summarise_some(site.store, site.limits)
    carol = bearer("manager", "carol", ("physics",))
    mine, page = client.get("/api/v1/my-jobs", headers=carol).json(), client.get("/", headers=carol)
    assert mine["verdict"] == {
        "level": "warning",
        "text": "1 of your 2 running jobs needs a look. 1 job is waiting.",
    }
    assert (mine["recent"]["count"], mine["recent"]["failed"], mine["saved"]["cpu_hours"]) == (3, 1, 8)
    assert on_page(page) == "4 5 6 3 2 1 2 1"
    assert "jobs with a higher priority are ahead of it" in page.text


def test_running_jobs_that_nothing_measures_are_not_called_healthy(get):
    assert get("/api/v1/my-jobs", ALICE).json()["verdict"] == {
        "level": "unknown",
        "text": "The use of your running job has not been measured so far. 1 job is waiting.",
    }


def test_a_busy_process_tags_its_job_and_new_rules_take_back_only_their_own_tags(site):
    layout, frame = Sample(
        (START + 30) * 1000, {SeriesKey(BUSY_PROGRAM, "node", "gmx_mpi", job=100): 1}
    ).pack()
    site.store.add_samples([Batch("node1", (frame,), None, (layout,))])
    with site.store.database.write() as connection:
        add_tags(connection, 1, [("app", "vasp", "global")])
    names = []
    for limits in (Limits(), Limits(applications={"gromacs": Application(), "md": Application(("gmx*",))})):
        site.store.use_rules(limits.fingerprint)
        summarise_some(site.store, limits)
        with site.store.database.read() as connection:
            names.append([name for _, name, _ in read_tags(connection, [1])[1]])
    assert names == [["gromacs", "vasp"], ["md", "vasp"]]
    assert site.store.series_of(site.store.runs.get(ADMIN, 1)).metrics == []
