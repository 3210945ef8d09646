"""Arrays and earlier runs, from the store."""

import pytest
from sqlalchemy import event, update

from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.server.runs import related
from jobgauge.store.schema.derived_tables import summaries
from tests.support.jobs import START
from tests.support.repeats import DAY, run_on_day, task, used, waiting


@pytest.fixture(params=["summarised", "not yet summarised"])
def record(request, site):
    def recorded(*jobs):
        site.store.runs.record(jobs)
        if request.param == "summarised":
            summarise_stale_runs(site)

    return recorded


@pytest.fixture
def get(client, bearer):
    return lambda path, *who, **rights: client.get(
        path, headers=bearer(*who or ("user", "alice"), **rights), follow_redirects=True
    )


def memory_line(answer):
    return answer["suggestion"]["sbatch"][0].removeprefix("#SBATCH ")


def test_an_arrays_id_gives_its_summary_beside_its_jobs(get, record):
    record(task(1), task(2, gib=8), task(3, state="FAILED", exit_code="2:0"))
    answer = get("/api/v1/jobs/7").json()
    (array,) = answer["arrays"]
    assert (len(answer["jobs"]), array["rerun"], memory_line(array)) == (3, "--array=3", "--mem=10G")


def test_one_task_is_fitted_to_its_siblings(get, record):
    record(task(1), task(2, gib=8))
    for name in ("7_1", "1001"):
        answer = get(f"/api/v1/jobs/{name}").json()
        assert (list(answer), memory_line(answer["jobs"][0])) == (["jobs"], "--mem=10G")
    page = get("/jobs/7_1").text
    assert ("#SBATCH --mem=10G" in page, '<a href="/arrays/7">' in page) == (True, True)


def test_an_arrays_page_shows_its_summary_as_text(get, record):
    name = {"name": "<b>sweep"}
    record(task(1, **name), task(2, gib=8, **name), task(3, state="FAILED", node="<i>n", **name))
    page = get("/jobs/7").text
    for shown in ("Array 7 (&lt;b&gt;sweep), 3 tasks", "#SBATCH --mem=10G", "--array=3", 'class="histogram"'):
        assert shown in page
    assert ("<b>sweep" in page, "<i>n" in page) == (False, False)
    assert "Array 7" not in get("/?q=7", "user", "bob").text


def test_an_arrays_page_follows_a_task_that_starts_before_its_summary_does(get, record, site):
    record(task(1), waiting("7_2"))
    site.store.runs.record([task(2, state="RUNNING")])
    assert "1 COMPLETED, 1 RUNNING" in get("/jobs/7").text


def test_earlier_runs_inform_a_suggestion(get, record):
    record(run_on_day(1, gib=8), run_on_day(2, gib=16, user="bob"), run_on_day(3), run_on_day(4, gib=16))
    (job,) = get("/api/v1/jobs/103").json()["jobs"]
    assert (memory_line(job), job["suggestion_basis"]["runs"]) == ("--mem=10G", 2)
    assert "Rests on 2 runs" in get("/jobs/103").text


def test_an_earlier_array_informs_the_next(get, record):
    record(task(1), task(2, gib=8), *(used(f"8_{index}", start_time=START + DAY) for index in (1, 2)))
    assert memory_line(get("/api/v1/jobs/8").json()["arrays"][0]) == "--mem=10G"
    assert "2 tasks of earlier arrays" in get("/jobs/8").text


def test_no_one_learns_of_a_run_that_they_may_not_see(get, record):
    record(run_on_day(1, gib=8, account="secret"), run_on_day(2))
    (job,) = get("/api/v1/jobs/102", "manager", "carol", accounts=("physics",)).json()["jobs"]
    assert (memory_line(job), job["suggestion_basis"]["runs"]) == ("--mem=2560M", 1)


def test_summarised_runs_are_not_analysed_again_unless_their_summary_is_unreadable(get, site, monkeypatch):
    site.store.runs.record([task(1), task(2, gib=8)])
    summarise_stale_runs(site)
    with monkeypatch.context() as patch:
        patch.delattr(related, "analyse")
        assert "--mem=10G" in get("/jobs/7").text
    with site.store.database.write() as connection:
        connection.execute(update(summaries).values(outcome="[1]"))
    assert "--mem=10G" in get("/jobs/7").text


def test_earlier_runs_are_found_by_an_index(get, site):
    site.store.runs.record([run_on_day(1), run_on_day(2)])
    asked = []
    with site.store.database.read() as connection:
        event.listen(connection.engine, "before_cursor_execute", lambda *call: asked.append(call[2:4]))
    get("/api/v1/jobs/102")
    ((statement, values),) = (pair for pair in asked if "runs.name = " in pair[0])
    with site.store.database.read() as connection:
        plan = connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", values).all()
    assert "USING INDEX ix_runs_user_name_submit_time" in plan[0][-1]
