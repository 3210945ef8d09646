"""The server's task, with a real Prometheus."""

from contextlib import closing
from dataclasses import replace

import pytest

from jobgauge.analysis.limits import Limits
from jobgauge.analysis.report import analyse
from jobgauge.model.batch import Batch
from jobgauge.model.frames import Sample, SeriesKey
from jobgauge.prometheus.settings import PrometheusSettings
from jobgauge.prometheus.source import Source
from jobgauge.server.background.fetching import RETRY_AFTER_S, Fetcher
from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.server.site import Site
from jobgauge.store.access import Identity
from jobgauge.store.store import Store
from tests.prometheus.history import DAY, NEIGHBOUR, SERIAL
from tests.support.jobs import GIB, START

pytestmark = pytest.mark.daemon
END = SERIAL.end_time


class Harness:
    def __init__(self, store, url):
        self.site, self.source = Site(store, Limits()), None
        self.turn_to(url)
        self.fetcher = Fetcher(self.site, self, PrometheusSettings(url))

    def __getattr__(self, name):
        return getattr(self.source, name)

    def turn_to(self, url):
        if self.source:
            self.source.close()
        self.source = Source(PrometheusSettings(url))

    def fetch(self, now):
        while self.fetcher.fetch_some(now):
            pass
        summarise_stale_runs(self.site)

    def report(self, job):
        store = self.site.store
        (run,) = [
            one for one in store.runs.find(Identity("admin"), job.job_id) if one.job.job_id == job.job_id
        ]
        return analyse(run, store.series_of(run), Limits())


@pytest.fixture
def server(tmp_path, recorded_url):
    with closing(Store(tmp_path)) as store, closing(Harness(store, recorded_url)) as harness:
        yield harness


def running(job, seconds):
    facts = {"end_time": None, "exit_code": None, "elapsed_s": seconds, "observed_at": START + seconds}
    return replace(job, state="RUNNING", **facts)


def test_a_job_is_followed_to_its_end_and_then_keeps_its_series(server, dead_url):
    server.site.store.runs.record([running(SERIAL, 1200)])
    server.fetch(START + 1200)
    assert server.report(SERIAL).usage.cpu_seconds == 1157  # at the last scrape
    server.fetch(START + 1800)
    assert server.report(SERIAL).usage.cpu_seconds == 1757

    server.site.store.runs.record([SERIAL])
    server.fetch(END + 10)  # archives what there is, too early for the last scrape
    server.fetch(END + 60)
    server.turn_to(dead_url)
    server.fetch(END + DAY)
    report = server.report(SERIAL)
    assert (report.usage.cpu_seconds, report.usage.sources["cpu_seconds"]) == (3557, "prometheus")
    assert report.metrics["cpu_busy"].avg == pytest.approx(1)
    assert server.site.prometheus_health().problem == ""


def test_an_outage_is_told_and_heals(server, recorded_url, dead_url, caplog):
    server.site.store.runs.record([SERIAL, NEIGHBOUR])
    server.turn_to(dead_url)
    server.fetch(END + 60)
    for job in (SERIAL, NEIGHBOUR):
        assert "cannot reach Prometheus" in server.report(job).not_measured["cpu_busy"]
    server.fetch(END + 70)
    assert caplog.text.count("cannot reach Prometheus") == 1

    server.turn_to(recorded_url)
    server.fetch(END + 70 + RETRY_AFTER_S)
    for job, cpus in ((SERIAL, 1), (NEIGHBOUR, 8)):
        report = server.report(job)
        assert report.metrics["cpu_busy"].avg == pytest.approx(cpus)
        assert "Prometheus" not in str(report.not_measured) + str(report.partly_measured)


def test_a_running_job_keeps_its_series_through_an_outage(server, dead_url):
    server.site.store.runs.record([running(SERIAL, 1200)])
    server.fetch(START + 1200)
    server.turn_to(dead_url)
    server.fetch(START + 1800)
    assert server.report(SERIAL).usage.cpu_seconds == 1157
    assert "cannot reach" in server.site.prometheus_health().problem


def test_a_job_whose_queries_fail_holds_up_no_other(server, recorded_url, dead_url):
    server.site.store.runs.record([SERIAL, replace(NEIGHBOUR, end_time=END - 1)])
    server.turn_to(dead_url)
    server.fetch(END + 60)
    server.turn_to(recorded_url)
    server.fetch(END + 61)
    assert ["cpu_busy" in server.report(job).metrics for job in (SERIAL, NEIGHBOUR)] == [False, True]


@pytest.mark.parametrize(("days", "is_read"), [(14, True), (16, False)])
def test_history_is_read_as_far_back_as_the_setting_says(server, days, is_read):
    server.site.store.runs.record([SERIAL])
    server.fetch(END + days * DAY)
    assert ("cpu_busy" in server.report(SERIAL).metrics) == is_read


def test_what_the_agent_measured_counts_alone(server):
    server.site.store.runs.record([SERIAL])
    for at in range(30, 3601, 30):
        values = {SeriesKey("cpu_time", job=1): 2 * at, SeriesKey("cpu_busy", job=1): 2}
        layout, frame = Sample((START + at) * 1000, values).pack()
        server.site.store.add_samples([Batch("shared", (frame,), None, (layout,), None)])
    server.fetch(END + 60)
    report = server.report(SERIAL)
    assert (report.usage.cpu_seconds, report.metrics["cpu_busy"].avg) == (7200, 2)
    assert report.usage.memory_peak_bytes == GIB
    assert report.usage.sources == {"cpu_seconds": "agent", "memory_peak_bytes": "prometheus"}
