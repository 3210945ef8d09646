import io

import numpy as np
import pytest

from jobgauge.series import as_npy
from jobgauge.server.api import series
from jobgauge.server.background.summarise import summarise_stale_runs
from tests.support.jobs import START, make_job
from tests.support.samples import make_batch

PATH = "/api/v1/runs/3/series.npy"


@pytest.fixture
def get(site, client, bearer):
    """Of a job whose second node missed a sample."""
    site.store.runs.record([make_job(job_id="300", nodes=2, node_names=("node1", "node2"))])
    site.store.add_samples(
        [
            make_batch([30, 60, 90], "node1", 300, cpu_busy=1.25, mem_used=7),
            make_batch([30, 90], "node2", 300, cpu_busy=3.5),
            make_batch([60], "node2", 200, cpu_busy=9),
        ]
    )
    return lambda query: client.get(f"{PATH}?{query}", headers=bearer("user", "alice"))


@pytest.mark.parametrize("is_archived", [False, True])
def test_numpy_loads_every_sample_of_the_job_with_nan_for_a_gap(site, get, is_archived):
    if is_archived:
        summarise_stale_runs(site)
    job = np.load(io.BytesIO(get("metric=cpu_busy").content))
    assert job["time_ms"].tolist() == [(START + second) * 1000 for second in (30, 60, 90)]
    assert (job["node"].tolist(), job["scope"].tolist()) == (["node1", "node2"], ["node", "node"])
    np.testing.assert_array_equal(job["values"], [[1.25, 1.25, 1.25], [3.5, np.nan, 3.5]])


def test_too_many_values_are_refused_until_the_time_is_narrowed(get, monkeypatch):
    monkeypatch.setattr(as_npy, "MAX_VALUES", 5)
    assert get("metric=cpu_busy").status_code == 400
    assert np.load(io.BytesIO(get(f"metric=cpu_busy&start={START + 60}").content))["values"].shape == (2, 2)


@pytest.mark.parametrize("is_archived", [False, True])
def test_a_huge_job_is_refused_by_its_first_node_before_the_others_are_read(
    site, get, monkeypatch, is_archived
):
    if is_archived:
        summarise_stale_runs(site)
    monkeypatch.setattr(series, "_RISKY_NODE_HOURS", 0)
    monkeypatch.setattr(as_npy, "MAX_VALUES", 6)
    assert get("metric=cpu_busy").status_code == 200
    monkeypatch.setattr(as_npy, "MAX_VALUES", 5)
    monkeypatch.delattr(series, "as_npy")
    assert get("metric=cpu_busy").status_code == 400


def test_the_file_is_never_gzipped_and_has_the_declared_length(site, get):
    site.store.add_samples([make_batch(range(120, 3600, 30), "node1", 300, cpu_busy=1)])
    answer = get("metric=cpu_busy")
    assert "gzip" in answer.request.headers["Accept-Encoding"]
    assert answer.num_bytes_downloaded == len(answer.content) == int(answer.headers["Content-Length"]) > 1000


def test_a_request_that_names_no_samples_is_refused(get):
    statuses = {"metric=ipc": 404, "": 400, "metric=cpu_busy&start=9&end=8": 400}
    assert {query: get(query).status_code for query in statuses} == statuses
