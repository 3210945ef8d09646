"""A server in this process with all that two users can have, and every route's address in it."""

import re
import time
from contextlib import closing, contextmanager
from urllib.parse import quote

from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient
from sqlalchemy import insert
from starlette.routing import Mount

from jobgauge.analysis.limits import Limits
from jobgauge.series.block import JobSeries
from jobgauge.server.app import create_app
from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.server.site import Site
from jobgauge.store.daily.counting import count_due_days
from jobgauge.store.jobs import labels
from jobgauge.store.people.credentials import digest_of
from jobgauge.store.people.shares import add_share
from jobgauge.store.people.users import User
from jobgauge.store.schema.people_tables import notices
from jobgauge.store.store import Store
from tests.server.route_rules import CALLERS, PLACES, Rule
from tests.support.every_metric import as_batches
from tests.support.jobs import make_job
from tests.support.series import make_series
from tests.support.stores import saved_state

# Texts that only bob's jobs hold.
NAME, SCRIPT, SUBMIT_LINE = "distil", "hunter2", "swordfish"


def routes_of(app):
    """Each as "METHOD /path", whether included, mounted or bare."""
    for context in iter_route_contexts(app.routes):
        if isinstance(context.route, Mount):
            yield f"GET {context.path}/{{path}}"
        else:
            yield from (f"{method} {context.path}" for method in sorted(context.methods or {"ANY"}))


class TwoUsers:
    def __init__(self, site, client, root):
        self.site, self.store, self.client, self.root = site, site.store, client, root
        self.start = int(time.time()) // 30 * 30 - 3600
        self.tokens = {
            name: who and self.store.credentials.create_token(who) for name, who in CALLERS.items()
        }
        self.places = dict(PLACES)
        self._state = saved_state(self.store.database)

    def add(self, script=None, tags=(), blocks=(), **facts):
        """A job of the last hour, of which agents sent samples."""
        job = make_job(**{"start_time": self.start, "elapsed_s": 1200, "partition": "batch", **facts})
        (run_id,) = self.store.runs.record([job])
        series = JobSeries((*make_series(job).blocks, *blocks))
        for owner in (job.raw_id, None):
            assert not any(self.store.add_samples(list(as_batches(series, owner))))
        with self.store.database.write() as connection:
            labels.put_metadata(connection, run_id, {"jobScript": script} if script else {})
            labels.add_tags(connection, run_id, tags)
        return run_id

    def fill(self):
        bobs = {"user": "bob", "account": "chemistry", "name": NAME, "command": f"run.sh {SUBMIT_LINE}"}
        self.add()
        self.add(job_id="200", script=f"export KEY={SCRIPT}", tags=[("step", NAME, "global")], **bobs)
        for index in (0, 1):
            self.add(job_id=f"210_{index}", raw_id=211 + index, **bobs)
        self.add(job_id="220", state="RUNNING", **bobs)
        self.store.runs.record([make_job(job_id="230", state="PENDING", start_time=None, **bobs)])
        notice = {"channel": "mail", "name": "", "kind": "digest", "user": "bob", "state": "sent"}
        with self.store.database.write() as connection:
            link = digest_of("of-a-mail")
            connection.execute(insert(notices).values(time=0, refusals=0, link_digest=link, **notice))
            _, self.places["secret"] = add_share(connection, PLACES["run_id"], "bob", 3600)
        self.store.users.set(User("bob"))
        self.settle()

    def settle(self):
        """Does the background tasks' work."""
        summarise_stale_runs(self.site)
        list(count_due_days(self.store.database))

    def address(self, route, rule):
        places = self.places | rule.places
        path = re.sub(r"{(\w+)[^}]*}", lambda it: quote(str(places[it[1]]), safe=""), route.split()[1])
        return self.root + path + (f"?{rule.query}" if rule.query else "")

    def ask(self, caller, route, rule=Rule(frozenset())):  # noqa: B008 - frozen
        return self.send(caller, route.split()[0], self.address(route, rule), data=rule.form, json=rule.json)

    def send(self, caller, method, address, headers=(), **options):
        self.client.cookies.clear()
        token = self.tokens[caller]
        headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **dict(headers)}
        return self.client.request(method, address, headers=headers, **options)

    @contextmanager
    def undoing(self):
        """Gives a function that tells whether the database has changed, and undoes the changes at the end."""
        version = self._state.version()
        try:
            yield lambda: self._state.version() != version
        finally:
            if self._state.version() != version:
                self._state.restore()

    def save(self):
        """Sets the state to which `undoing` returns."""
        self._state.save()

    def close(self):
        self._state.close()


@contextmanager
def two_users(folder, root=""):
    with closing(Store(folder)) as store:
        site = Site(store, Limits(), path_prefix=root)
        with (
            TestClient(create_app(site), follow_redirects=False) as client,
            closing(TwoUsers(site, client, root)) as server,
        ):
            server.fill()
            server.save()
            yield server
