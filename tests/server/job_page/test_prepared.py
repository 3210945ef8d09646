"""A job with many samples: its page reads none, and a zoom only its own."""

import json
import re
import time

import pytest

from jobgauge.series.block import JobSeries
from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.server.runs import prepared
from jobgauge.store.derived import archive
from jobgauge.store.store import Store
from tests.support.every_metric import as_batches, make_every_metric
from tests.support.jobs import START, make_job
from tests.support.series import make_block

CHARTS = "/api/v1/runs/1/charts"


@pytest.fixture
def get(client, bearer):
    headers = bearer("admin")
    return lambda path, **query: client.get(path, params=query or None, headers=headers)


@pytest.fixture
def make_large(monkeypatch):
    return lambda: monkeypatch.setattr(prepared, "LARGE_VALUES", 1)


def send(site, series, job=100):
    assert not any(site.store.add_samples(list(as_batches(series, job))))


def sawtooth(site, job=100):
    """Each of its samples, two seconds apart, holds its own second. They outnumber a chart's points."""
    seconds = range(2, 3600, 2)
    blocks = [
        make_block(name, list(seconds), seconds=seconds) for name in ("cpu_busy", "mem_used", "mem_peak")
    ]
    send(site, JobSeries(tuple(blocks)), job)


def test_what_was_prepared_equals_what_the_samples_give(site, get, make_large, monkeypatch):
    send(site, make_every_metric(cores=6, samples=6))
    paths = (f"{CHARTS}?scope=all", f"{CHARTS}?scope=socket", CHARTS, "/api/v1/jobs/100")
    paths += ("/api/v1/runs/1/roofline", f"{CHARTS}?metric=mem_used")
    direct = [get(path).json() for path in paths]
    make_large()
    summarise_stale_runs(site)
    monkeypatch.delattr(Store, "series_of")
    assert [get(path).json() for path in paths] == direct
    assert [chart["metric"] for chart in direct[-1]["charts"]] == ["mem_used"]

    page = get("/jobs/100").text
    carried = json.loads(re.search(r'application/json">(.*?)</script>', page)[1])["charts"]
    assert sum(bool(chart["heatmap"]) for chart in carried) == 6
    later = next(chart["metric"] for chart in carried if chart.get("heatmapFollows"))
    assert len(get(CHARTS, metric=later).json()["charts"][0]["heatmap"]["levels"]) == 12
    assert "made in the background" not in page


@pytest.mark.parametrize("kind", ["small", "archived", "running"])
def test_a_zoom_gives_every_sample_of_its_span(site, get, make_large, kind):
    run = 3 if kind == "running" else 1
    site.store.runs.record([make_job(job_id="300", state="RUNNING")])
    sawtooth(site, 300 if kind == "running" else 100)
    if kind != "small":
        make_large()
        summarise_stale_runs(site)
    charts = f"/api/v1/runs/{run}/charts"
    whole = get(charts).json()["charts"][0]["times"]
    assert whole[1] - whole[0] > 2
    (chart,) = get(charts, metric="mem_used", start=START + 100, end=START + 120).json()["charts"]
    assert chart["times"] == [START + second for second in range(100, 121, 2)]
    assert [line["values"] for line in chart["lines"]] == [list(range(100, 121, 2))] * 2
    assert get(charts, metric="mem_used", start=START + 9000).json() == {"charts": []}


def test_a_zoom_into_an_archive_unpacks_only_its_metric(site, get, make_large, monkeypatch):
    sawtooth(site)
    make_large()
    summarise_stale_runs(site)
    unpacked, decode = [], archive.decode

    def decoding(*arguments):
        pieces = decode(*arguments)
        unpacked.extend(piece.label[0] for piece in pieces)
        return pieces

    monkeypatch.setattr(archive, "decode", decoding)
    assert get(CHARTS, metric="cpu_busy", start=START, end=START + 60).json()["charts"]
    assert unpacked == ["cpu_busy"]


def test_bad_zooms_are_refused(get):
    for query in ({"start": 5}, {"metric": "x", "start": 9, "end": 5}, {"metric": list("abcdefghijklm")}):
        assert get(CHARTS, **query).status_code == 400


def test_a_running_jobs_page_says_how_old_it_is_and_its_readers_keep_it_fresh(
    site, get, client, bearer, make_large, monkeypatch
):
    site.store.runs.record([make_job(job_id="300", state="RUNNING", command="run --key=swordfish")])
    sawtooth(site, 300)
    make_large()
    summarise_stale_runs(site)
    page = get("/jobs/300").text
    assert "made in the background" in page
    assert "swordfish" in page
    assert "swordfish" not in client.get("/jobs/300", headers=bearer("manager", "carol", ("physics",))).text
    assert summarise_stale_runs(site) == 0

    later = time.time() * 1.1
    monkeypatch.setattr(time, "time", lambda: later)
    get("/jobs/300")
    assert summarise_stale_runs(site) == 1


def test_a_large_job_that_came_with_its_summary_is_prepared_once_it_is_read(site, get, make_large):
    sawtooth(site)
    summarise_stale_runs(site)
    make_large()
    assert prepared.read_overview(site.store, 1) == (None, False)
    get("/jobs/100")
    summarise_stale_runs(site)
    assert prepared.read_overview(site.store, 1)[0].report.metrics["cpu_busy"].max == 3598
