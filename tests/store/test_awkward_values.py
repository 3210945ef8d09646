"""Values that SQLite takes as they come, and PostgreSQL would refuse or order otherwise."""

import random

import pytest
from sqlalchemy import func, select

from jobgauge.analysis.limits import Limits
from jobgauge.model.job_query import JobQuery
from jobgauge.server.background.summarise import summarise_some
from jobgauge.server.lists.job_rows import find_listing
from jobgauge.store.access import Caller, Identity
from jobgauge.store.daily.counting import count_due_days
from jobgauge.store.daily.summing import sum_due_spans
from jobgauge.store.jobs import labels
from jobgauge.store.jobs.marks import marks_after
from jobgauge.store.queries.cockpit_search import Search, find_started
from jobgauge.store.schema.derived_tables import summaries
from jobgauge.store.schema.run_tables import runs
from tests.support.jobs import make_job

pytestmark = pytest.mark.both_databases
ADMIN = Identity("admin")


def listed(store, viewer=ADMIN, **wanted):
    return find_listing(store, Limits(), viewer, JobQuery(**wanted), 100).rows()


def noise(seed, length=3000):
    """Of three bytes a character, which no compression shortens."""
    return "".join(map(chr, random.Random(seed).choices(range(0x4E00, 0x9FFF), k=length)))


def test_long_names_are_stored_whole_and_find_only_their_own_jobs(store):
    texts = {name: noise(name) for name in ("cluster", "user", "account", "partition", "name")}
    jobs = [make_job(job_id=n, **texts | {"user": texts["user"] + n}, node_names=(noise(0),)) for n in "12"]
    run_id = min(store.runs.record(jobs))
    with store.database.write() as connection:
        for _ in range(2):
            labels.add_tags(connection, run_id, [(noise(1), noise(2), noise(3))])
            labels.put_metadata(connection, run_id, {noise(4): noise(5)})
    summarise_some(store, Limits())
    assert store.count_stale_runs() == 0
    assert all((list(count_due_days(store.database)), list(sum_due_spans(store.database))))
    (row,) = listed(store, Identity("user", jobs[1].user), accounts=(texts["account"],), nodes=(noise(0),))
    assert (row.job_id, row.user, row.name) == ("2", jobs[1].user, texts["name"])


def test_a_nul_hides_no_fact_and_matches_no_other_name(store):
    job = make_job(name="a\0b \\u0000\t\\N", user="alice\0", exit_code="1:0")
    (run_id,) = store.runs.record([job])
    with store.database.write() as connection:
        labels.put_metadata(connection, run_id, {"script": "x\0y\ud800"})
        assert labels.read_metadata(connection, [run_id]) == {run_id: {"script": "x\ufffdy\ufffd"}}
        found = find_started(
            connection, Caller.with_token(ADMIN), Search(containing={"name": "\0B"}, node="node1")
        )
    assert found == {run_id: job}
    assert [row.name for row in listed(store, sort="exit_code", search="b \\u0000\t\\n")] == [job.name]
    assert listed(store, Identity("user", "alice")) == []


def test_text_sorts_by_its_bytes_with_the_unknown_last_and_only_searches_ignore_case(store):
    names = ["B", "_a", "a b", "ab", "Ärger", "ärger", None]
    store.runs.record(make_job(job_id=str(n), name=name) for n, name in enumerate(names, 1))
    assert [row.name for row in listed(store, sort="name")] == names
    assert [row.name for row in listed(store, sort="name", descending=True)] == [*names[-2::-1], None]
    assert [row.name for row in listed(store, search="ÄRG")] == ["Ärger"]
    for name in ("seen a", "SEEN b"):
        store.write_mark(name, 1)
    with store.database.read() as connection:
        assert marks_after(connection, "seen ") == {"a": 1}


def test_numbers_have_64_bits_sums_are_plain_and_nan_is_unknown(store):
    job = make_job(start_time=2**33, time_limit_s=2**32, cpus=2**31, memory_bytes=2**60)
    store.runs.record([job, make_job(job_id="2")])
    summarise_some(store, Limits())
    assert [row.job_id for row in listed(store, sort="time_limit_s", descending=True)] == ["100", "2"]
    with store.database.write() as connection:
        total = connection.scalar(select(func.sum(summaries.c.memory_bytes)))
        assert (type(total), total) == (int, 2**60 + 32 * 2**30)
        assert connection.execute(select(runs.c.id).offset(2**40)).all() == []
        connection.execute(summaries.update().values(cpu_seconds=float("nan")))
        assert connection.scalar(select(func.count(summaries.c.cpu_seconds))) == 0
