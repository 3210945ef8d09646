"""The dashboards' daily totals against `top`, which sums the runs themselves."""

import time
from datetime import timedelta

import pytest
from fastapi.testclient import TestClient

from jobgauge.analysis.limits import FINDING_IDS, Limits
from jobgauge.analysis.verdict import fault_in_words
from jobgauge.model.hours import DAY_S, date_of
from jobgauge.model.waste import RESOURCES, WASTED
from jobgauge.server.app import create_app
from jobgauge.server.site import Site
from jobgauge.store.access import Identity
from tests.support.centre import fill_centre
from tests.support.stores import store_on

pytestmark = pytest.mark.both_databases

TODAY = int(time.time()) // DAY_S
VIEWERS = {
    "support": Identity("support"),
    "manager": Identity("manager", "user04", ("physics",)),
    "user": Identity("user", "user01"),
}
PERIODS = [(1, 0), (3, 1), (17, 2), (200, 0)]  # days, and how many days ago they ended


@pytest.fixture(scope="module")
def ask(backend, tmp_path_factory):
    with store_on(backend, tmp_path_factory.mktemp("centre")) as store:
        fill_centre(store, jobs=500, days=20, with_series=False)
        tokens = {role: store.credentials.create_token(viewer) for role, viewer in VIEWERS.items()}
        with TestClient(create_app(Site(store, Limits()))) as client:

            def get(path, role, **parameters):
                headers = {"Authorization": f"Bearer {tokens[role]}"}
                answer = client.get(f"/api/v1/{path}", params=parameters, headers=headers)
                return answer.raise_for_status().json()

            yield get


def spellings(days, ago):
    """The same days for a dashboard and for `top`."""
    end = (TODAY - ago + 1) * DAY_S
    return {"days": days, "until": date_of(TODAY - ago)}, {"since": end - days * DAY_S, "until": end}


def figures(row):
    return [row[resource][name] for resource in RESOURCES for name in ("given", "wasted", "unmeasured")]


@pytest.mark.parametrize("period", PERIODS)
@pytest.mark.parametrize(
    ("role", "by"),
    [("support", "user"), ("support", "partition"), ("manager", "account"), ("user", "user")],
)
def test_rows_agree(ask, role, by, period):
    ours, theirs = spellings(*period)
    rows = {row["name"]: row for row in ask("usage", role, by=by, **ours)["rows"]}
    ranked = {row["name"]: row for row in ask("top", role, by=by, **theirs)["rows"]}
    assert rows.keys() == ranked.keys() != set()
    for name, row in rows.items():
        assert [row["jobs"], *figures(row)] == pytest.approx(
            [ranked[name]["jobs"], *figures(ranked[name])], abs=0.01
        )


@pytest.mark.parametrize("period", PERIODS)
@pytest.mark.parametrize(
    ("account", "resource"), [("physics", "cpu"), ("vision", "gpu"), ("chemistry", "memory")]
)
def test_an_accounts_total_findings_and_costliest_jobs_agree(ask, account, resource, period):
    ours, theirs = spellings(*period)
    found = ask(f"accounts/{account}", "support", sort=resource, **ours)
    ranking = ask("top", "support", by="job", account=account, sort=resource, limit=10, **theirs)
    assert figures(found["trend"]["total"]) == pytest.approx(figures(ranking["total"]), abs=0.01)
    assert list(found["findings"].items()) == list(ranking["total"]["findings"].items())
    costliest = {row["name"]: row[resource]["wasted"] for row in ranking["rows"] if row[resource]["wasted"]}
    assert {job["job_id"]: job[WASTED[resource]] for job in found["costliest"]} == pytest.approx(
        costliest, abs=0.01
    )


def test_the_clusters_total_and_findings_agree(ask):
    ours, theirs = spellings(3, 1)
    found, total = ask("cluster", "support", **ours), ask("top", "support", **theirs)["total"]
    assert figures(found["trend"]["total"]) == pytest.approx(figures(total), abs=0.01)
    assert (found["trend"]["jobs"], found["findings"]) == (total["jobs"], total["findings"])
    assert sum(found["histograms"]["elapsed"]["jobs"]) == total["jobs"]
    for breakdown in found["waste"][:3]:
        ranked = ask("top", "support", by=breakdown["by"], limit=2, **theirs)["rows"]
        for row, expected in zip(breakdown["rows"][:2], ranked, strict=True):
            assert (row["name"], row["jobs"]) == (expected["name"], expected["jobs"])
            assert figures(row) == pytest.approx(figures(expected), abs=0.01)
    assert found["trend"]["since"] == str(date_of(TODAY) - timedelta(days=3))


def test_pages_of_the_index_follow_each_other(ask):
    whole, part = (ask("usage", "support", by="user", **paging) for paging in ({}, {"offset": 5, "limit": 4}))
    assert (part["rows"], part["count"]) == (whole["rows"][5:9], 12)


def test_every_finding_has_words():
    assert [name for name in FINDING_IDS if "the finding" in fault_in_words(name)] == []
