"""Rankings from the stored sums of days, against those that judge every job."""

import random
import time
from dataclasses import replace

import msgspec
import pytest
from sqlalchemy import select, update

from jobgauge.analysis.limits import Limits
from jobgauge.analysis.waste.ranking import Ranker
from jobgauge.model.job_query import JobQuery
from jobgauge.model.ranking_query import ranking_query
from jobgauge.series.block import JobSeries
from jobgauge.server.background.summarise import summarise_some
from jobgauge.server.lists.rankings import rank_period
from jobgauge.store.access import Identity
from jobgauge.store.daily import summing
from jobgauge.store.daily.changes import delete_runs
from jobgauge.store.daily.spans import summed_spans
from jobgauge.store.queries import job_order
from jobgauge.store.schema.derived_tables import summaries
from jobgauge.store.schema.run_tables import runs
from tests.support.centre import DAY, HABITS, USERS, job_of_habit
from tests.support.stores import store_on

pytestmark = pytest.mark.both_databases
ADMIN = Identity("admin")
NOW = int(time.time())
MIDNIGHT = NOW // DAY * DAY
PERIODS = [
    (None, None),
    (NOW - 7 * DAY, None),
    (MIDNIGHT - 30 * DAY, MIDNIGHT - 9 * DAY),
    (MIDNIGHT - 33 * DAY + 500, MIDNIGHT - 4 * DAY - 500),
    (None, MIDNIGHT - 20 * DAY + 7),
]


def made_up_jobs(count):
    """Over 40 days. Some last for days, and some end at midnight or last no time."""
    rng = random.Random(3)
    for number in range(count):
        end = rng.choice([NOW - rng.randrange(40 * DAY)] * 5 + [MIDNIGHT - rng.randrange(40) * DAY])
        seconds = rng.choice([0, 900, 9000, 9000, 2 * DAY, 9 * DAY])
        job = job_of_habit(
            rng, str(number + 1), rng.choice(USERS[:5]), rng.choice(HABITS), end - seconds, seconds or 1
        )
        yield job if seconds else replace(job, end_time=job.start_time, elapsed_s=0, jobstats=None)


def fill(store, jobs):
    store.runs.record(jobs)
    while summarise_some(store, Limits()):
        pass
    list(summing.sum_due_spans(store.database))


def flat(ranking):
    """Its names and counts, and apart from them its hours, whose last digit depends on the order of a sum."""
    hours = []
    rows = msgspec.to_builtins([*ranking.rows, ranking.total])
    for amount in (row[resource] for row in rows for resource in ("cpu", "gpu", "memory")):
        hours += map(amount.pop, ("given", "wasted", "unmeasured"))
    return rows, ranking.rows_left_out, hours


def check(store, jobs, wanted, by="user", viewer=ADMIN):
    query = ranking_query(wanted, by, "cpu", 5, now=False)
    ranker = Ranker(query, Limits(), 0)
    for job in filter(wanted.matches, jobs):
        ranker.add_job(job, JobSeries())
    *expected, hours = flat(ranker.ranking())
    assert expected[0][-1]["jobs"]
    assert flat(rank_period(store, Limits(), viewer, query)) == (*expected, pytest.approx(hours, abs=2e-4))


@pytest.fixture(autouse=True)
def _as_with_many_runs(monkeypatch):
    monkeypatch.setattr(job_order, "FEW", 1)


@pytest.fixture(scope="module")
def summed(backend, tmp_path_factory):
    jobs = list(made_up_jobs(150))
    with store_on(backend, tmp_path_factory.mktemp("data")) as store:
        fill(store, jobs)
        yield store, jobs


@pytest.mark.parametrize(("since", "until"), PERIODS)
def test_the_sums_rank_any_period_as_the_jobs_themselves_do(summed, since, until):
    period = JobQuery(since=since, until=until)
    for by in ("user", "partition", "job"):
        check(*summed, period, by)
    check(*summed, replace(period, users=USERS[:3], partitions=("main", "gpu"), cluster="demo"), "account")


def test_a_viewer_gets_only_the_sums_of_their_own_jobs(summed):
    store, jobs = summed
    own = [job for job in jobs if job.user == "user02" or job.account == "physics"]
    check(store, own, JobQuery(since=NOW - 30 * DAY), viewer=Identity("manager", "user02", ("physics",)))


def test_past_days_are_read_from_their_sums_and_nothing_is_summed_twice(store):
    jobs = list(made_up_jobs(30))
    fill(store, jobs)
    assert list(summing.sum_due_spans(store.database)) == []
    with store.database.write() as connection:
        assert {span.days for span in summed_spans(connection)} >= {1, 4, 16}
        connection.execute(update(summaries).where(summaries.c.ran_until < MIDNIGHT).values(cpu_hours=1e9))
    check(store, jobs, JobQuery())


def test_a_changed_new_or_deleted_run_counts_at_once(store):
    *jobs, late = made_up_jobs(30)
    fill(store, jobs)
    jobs[0] = replace(jobs[0], account="law", observed_at=jobs[0].observed_at + 1)
    jobs.append(late)
    store.runs.record([jobs[0], late])
    check(store, jobs, JobQuery(), "account")
    summarise_some(store, Limits())
    check(store, jobs, JobQuery(), "account")
    list(summing.sum_due_spans(store.database))
    with store.database.write() as connection:
        delete_runs(connection, runs.c.job_id == jobs.pop(1).job_id)
    check(store, jobs, JobQuery(), "account")


def test_sums_are_not_stored_if_a_run_changes_while_they_are_made(store, monkeypatch):
    jobs = [
        job_of_habit(random.Random(1), name, USERS[0], HABITS[2], MIDNIGHT - 2 * DAY, 9000) for name in "12"
    ]
    of_day = summing._of_day

    def overtaken(connection, day):
        found = of_day(connection, day)
        with store.database.write() as other:
            delete_runs(other, runs.c.job_id == "2")
        return found

    monkeypatch.setattr(summing, "_of_day", overtaken)
    fill(store, jobs)
    with store.database.read() as connection:
        assert connection.scalars(select(runs.c.job_id)).all() == ["1"]
    check(store, jobs[:1], JobQuery())
