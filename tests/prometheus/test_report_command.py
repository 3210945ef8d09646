"""`jobgauge report JOBID` with Prometheus and no server. Only Slurm's answer is put in."""

import json

import pytest

from jobgauge.cli.report import report
from jobgauge.cli.sources import prometheus_series, related
from jobgauge.slurm.asking import lookup
from tests.prometheus.history import NEIGHBOUR, SERIAL

pytestmark = pytest.mark.daemon


@pytest.fixture
def report_on(monkeypatch, capsys):
    monkeypatch.setattr(lookup, "look_up", lambda _, job_id: [{"1": SERIAL, "2": NEIGHBOUR}[job_id]])
    monkeypatch.setattr(related, "related_in_slurm", lambda *_: [])

    def run(url, *job_ids, **options):
        monkeypatch.setenv("JOBGAUGE_PROMETHEUS_URL", url)
        report(list(job_ids), **options)
        return capsys.readouterr()

    return run


def test_the_report_names_its_source(report_on, recorded_url):
    text, errors = report_on(recorded_url, "1")
    assert ("(prometheus)" in text, errors) == (True, "")


def test_the_page_has_charts(report_on, recorded_url, tmp_path):
    report_on(recorded_url, "1", html=tmp_path / "page.html")
    assert "Load of the node" in (tmp_path / "page.html").read_text()


def test_an_outage_costs_only_the_series_and_is_told_once(report_on, dead_url):
    text, errors = report_on(dead_url, "1", "2", as_json=True)
    assert (errors.count("\n"), "cannot reach Prometheus" in errors) == (1, True)
    assert "secret" not in text + errors
    assert [job["usage"]["time_efficiency"] for job in json.loads(text)["jobs"]] == [0.5, 0.5]
    assert all("cannot reach" in job["not_measured"]["cpu_busy"] for job in json.loads(text)["jobs"])


def test_runs_past_the_limit_are_reported_without_series(report_on, recorded_url, monkeypatch):
    monkeypatch.setattr(prometheus_series, "MOST_RUNS", 1)
    text, errors = report_on(recorded_url, "1", "2", as_json=True)
    assert [bool(job["metrics"]) for job in json.loads(text)["jobs"]] == [True, False]
    assert "only the first 1 of these 2 runs" in errors
