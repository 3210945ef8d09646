"""What comes round again and again must not read the whole history. SQLite counts the steps that it takes."""

import random
import threading
import time
from collections import Counter
from contextlib import contextmanager

import pytest
from sqlalchemy import event

from jobgauge.analysis.limits import Limits
from jobgauge.model.job_query import JobQuery
from jobgauge.model.ranking_query import ranking_query
from jobgauge.model.retention import RetentionSettings
from jobgauge.notify.notifier import Notifier
from jobgauge.notify.settings import NotifySettings
from jobgauge.notify.setup import channels_of
from jobgauge.server.administration.health import health_of
from jobgauge.server.background.housekeeping import ageing
from jobgauge.server.background.summarise import summarise_some
from jobgauge.server.background.tasks import heavy_tasks
from jobgauge.server.lists.job_rows import find_listing
from jobgauge.server.lists.rankings import rank_period
from jobgauge.server.notifying import context_of
from jobgauge.server.site import Site
from jobgauge.settings import Settings
from jobgauge.store.access import Identity
from jobgauge.store.daily.counting import count_due_days
from jobgauge.store.daily.summing import sum_due_spans
from jobgauge.store.derived.fetched import runs_due
from jobgauge.store.queries import job_order
from tests.support.centre import DAY, HABITS, USERS, job_of_habit
from tests.support.mailbox import running_mailbox

pytestmark = pytest.mark.sqlite_only
ADMIN, NOW = Identity("admin"), int(time.time())
LONG_AGO = (NOW // DAY - 100) * DAY
MORE = 200


class AfterOneTurn(threading.Event):
    def wait(self, timeout=None):
        if timeout:
            self.set()
        return self.is_set()


def add_jobs(store, numbers, start, **facts):
    rng = random.Random(1)
    store.runs.record(
        job_of_habit(rng, str(n), USERS[0], HABITS[2], start + n, 600, **facts) for n in numbers
    )
    while summarise_some(store, Limits()):
        pass
    list(count_due_days(store.database))
    list(sum_due_spans(store.database))


@contextmanager
def counting_steps(database):
    """By statement."""
    steps, engine = Counter(), database._backend.engine

    def count_from_here(connection, cursor, statement, *_):
        cursor.connection.set_progress_handler(lambda: steps.update([statement]), 1)

    event.listen(engine, "before_cursor_execute", count_from_here)
    yield steps
    event.remove(engine, "before_cursor_execute", count_from_here)
    engine.dispose()


def steps_of_a_day(site, number):
    store, limits = site.store, site.limits
    with counting_steps(store.database) as steps:
        add_jobs(store, [number], NOW - 2 * DAY)
        for task in heavy_tasks(Settings()).values():
            task(site, AfterOneTurn())
        list(ageing(store, limits, RetentionSettings(jobs_delete_days=365), NOW))
        assert not Notifier(context_of(site), channels_of(site.notify)).run_round(digests_now=True).problems
        with store.database.read() as connection:
            assert runs_due(connection, "", range(NOW - 3 * DAY, NOW), NOW, (), 10)
        assert store.runs.active_jobs()
        assert health_of(site).store.runs_to_analyse == 0
        assert find_listing(store, limits, ADMIN, JobQuery(), 2).rows()
        assert rank_period(store, limits, ADMIN, ranking_query(JobQuery(), "user", "cpu", 5, False)).rows
    return steps


def test_background_work_lists_and_rankings_take_no_step_for_each_old_job(store, monkeypatch):
    monkeypatch.setattr(job_order, "FEW", 2)
    add_jobs(store, range(10, 20), LONG_AGO)
    add_jobs(store, [1], NOW - 700, state="RUNNING")
    with running_mailbox() as mailbox:
        site = Site(store, Settings(), notify=NotifySettings(**mailbox.settings))
        steps_of_a_day(site, 2)
        before = steps_of_a_day(site, 3)
        add_jobs(store, range(20, 20 + MORE), LONG_AGO)
        after = steps_of_a_day(site, 4)
    # Passing over a row takes at least two steps.
    scans = [statement for statement, more in (after - before).items() if more >= 2 * MORE]
    assert not scans, "\n\n".join(scans)
