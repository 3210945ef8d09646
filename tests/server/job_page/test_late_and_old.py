"""What people see of a job whose samples come late, grow old or are damaged."""

import pytest
from sqlalchemy import update

from jobgauge.model.batch import SAMPLES_PATH, encode_batch
from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.store.access import Identity
from jobgauge.store.schema.derived_tables import archived_blocks
from jobgauge.store.schema.sample_tables import chunks
from tests.support.ageing import job_batch, keep_house_after
from tests.support.jobs import GIB, START
from tests.support.jobs_listed import stored_row

pytestmark = pytest.mark.both_databases

ADMIN = Identity("admin")
EARLY, LATE = range(30, 1800, 30), range(1500, 3601, 30)


@pytest.fixture
def send(client, bearer):
    def post(seconds):
        body = encode_batch(job_batch(seconds))
        assert client.post(SAMPLES_PATH, content=body, headers=bearer("agent")).status_code == 204

    return post


@pytest.fixture
def get(client, bearer):
    admin = bearer("admin")
    return lambda path: client.get(path, headers=admin)


def report_in(answer):
    (report,) = answer.json()["jobs"]
    return report


@pytest.mark.parametrize("days", [None, 15, 91], ids=["raw", "thinned", "deleted"])
def test_late_samples_complete_the_series_and_the_findings_of_an_archived_job(site, send, get, days):
    def findings():
        listed = {finding.id for finding in stored_row(site.store, "100")[0].findings}
        assert listed == {finding["id"] for finding in report_in(get("/api/v1/jobs/100"))["findings"]}
        return listed

    def keep_house():
        if days:
            keep_house_after(days, site.store)

    send(EARLY)
    summarise_stale_runs(site)
    before = findings()
    keep_house()
    send(LATE)
    keep_house()  # which must spare what the archive lacks
    assert summarise_stale_runs(site) == 1
    keep_house_after(91, site.store)
    assert (before, findings()) == (set(), {"idle-cpus"})
    (run,) = site.store.runs.find(ADMIN, "100")
    (memory,) = site.store.series_of(run).of("mem_used")
    assert (memory.times_ms // 1000 - START).tolist() == list(range(30, 3601, 30))
    assert memory.values.max() == 31 * GIB


def test_an_old_job_keeps_its_report_and_its_page(site, send, get):
    send([*EARLY, *LATE])
    summarise_stale_runs(site)
    whole = report_in(get("/api/v1/jobs/100"))
    for days in (31, 101):
        keep_house_after(days, site.store, series_downsample_days=30, series_delete_days=100)
        assert report_in(get("/api/v1/jobs/100")) == whole
        by_node = report_in(get("/api/v1/jobs/100?scope=node"))
        assert (by_node["usage"], by_node["findings"]) == (whole["usage"], whole["findings"])
        assert whole["verdict"]["text"] in get("/jobs/100").text


@pytest.mark.parametrize(
    ("table", "what"), [(archived_blocks, "the series of run 1"), (chunks, "the samples of node node1")]
)
@pytest.mark.sqlite_only
def test_damage_is_named_and_spares_the_list(site, send, get, table, what):
    send(EARLY)
    keep_house_after(1, site.store)
    if table is archived_blocks:
        summarise_stale_runs(site)
    with site.store.database.write() as connection:
        connection.execute(update(table).values(data=b"\1 other bytes"))
    answer = get("/api/v1/jobs/100")
    assert answer.status_code == 500
    assert answer.json()["detail"].startswith(f"cannot read {what}: the stored bytes are damaged")
    assert len(get("/api/v1/jobs").json()["jobs"]) == 2
