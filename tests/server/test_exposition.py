"""`GET /metrics`."""

from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from jobgauge.model.job import Step
from jobgauge.server.administration import exposition
from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.store.shared_state import Poll, PrometheusHealth, write_poll, write_prometheus_health
from tests.support.jobs import GIB, START, make_job


@pytest.fixture
def scrape(site, client, bearer):
    batch = Step("batch", state="RUNNING", tasks=1, cpu_seconds=7200, measured_at=START + 3600)
    site.store.runs.record(
        [
            make_job(job_id="1", state="RUNNING", steps=(batch,), partition="main"),
            make_job(job_id="2", state="RUNNING", user="bob", account="chemistry", cpus=16),
            make_job(job_id="3", state="PENDING", start_time=None, elapsed_s=0),
        ]
    )
    summarise_stale_runs(site)

    def samples(*identity, **named):
        text = client.get("/metrics", headers=bearer(*identity, **named)).text
        return {family.name: family.samples for family in text_string_to_metric_families(text)}

    return samples


def by_job(samples):
    return {sample.labels["job_id"]: sample.value for sample in samples}


def test_running_jobs_have_series_and_what_is_unknown_has_none(scrape):
    found = scrape("support")
    assert by_job(found["jobgauge_job_memory_bytes"]) == {"1": 32 * GIB, "2": 32 * GIB}
    assert by_job(found["jobgauge_job_cpu_efficiency_ratio"]) == {"1": 0.25}
    assert found["jobgauge_job_gpu_efficiency_ratio"] == []
    labels = {"cluster": "testbed", "job_id": "1", "user": "alice", "account": "physics", "partition": "main"}
    assert found["jobgauge_job_cpu_seconds"][0][1:3] == (labels, 7200)


def test_others_see_only_their_own_jobs_and_no_health(scrape):
    for found in (scrape("user", "bob"), scrape("manager", "carol", ("chemistry",))):
        assert by_job(found["jobgauge_job_cpus"]) == {"2": 16}
        assert found["jobgauge_running_jobs"][0].value == 1
        assert [name for name in found if "job" not in name.removeprefix("jobgauge")] == []


def test_a_scraper_without_the_right_token_is_refused_and_not_sent_to_sign_in(client, bearer):
    tries = [{}, {"Authorization": "Bearer wrong"}, bearer("agent"), bearer("scheduler")]
    assert [client.get("/metrics", headers=headers).status_code for headers in tries] == [401, 401, 403, 403]


def test_past_the_limit_the_largest_jobs_stay_and_the_rest_is_counted(scrape, monkeypatch):
    monkeypatch.setattr(exposition, "MAX_JOBS", 1)
    found = scrape("admin")
    assert (by_job(found["jobgauge_job_cpus"]), found["jobgauge_jobs_left_out"][0].value) == ({"2": 16}, 1)


def test_health_shows_what_fails(scrape, site):
    with site.store.database.write() as connection:
        write_poll(connection, "testbed", Poll(1, ("sacct timed out",)))
        write_prometheus_health(connection, PrometheusHealth("cannot reach Prometheus", 0))
    site.store.runs.record([make_job(job_id="4")])
    found = scrape("support")
    names = ("slurm_problems", "prometheus_up", "runs_to_analyse")
    assert [found[f"jobgauge_{name}"][0].value for name in names] == [1, 0, 1]
    manual = (Path(__file__).parents[2] / "docs/prometheus.md").read_text()
    assert [name for name in found if name.startswith("jobgauge") and f"`{name}" not in manual] == []
