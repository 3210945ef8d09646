"""A server in this process that takes a ClusterCockpit site's JWTs."""

import json
from contextlib import contextmanager

from fastapi.testclient import TestClient
from sqlalchemy import delete

from jobgauge.analysis.limits import Limits
from jobgauge.server.app import create_app
from jobgauge.server.site import Site
from jobgauge.store.access import Identity
from jobgauge.store.samples.frames import FrameWriter
from jobgauge.store.schema import metadata
from jobgauge.store.schema.people_tables import credentials
from jobgauge.store.schema.run_tables import runs
from jobgauge.store.schema.sample_tables import collected_series
from tests.support.adapter import PUBLIC_KEY, Adapter, site_jwt
from tests.support.stores import store_on


class CockpitSite:
    def __init__(self, site, client):
        self.site, self.store, self.client = site, site.store, client
        self.adapter = Adapter(client, site_jwt("api", sub="adapter"))

    def token(self, *identity, **named):
        return self.store.credentials.create_token(Identity(*identity, **named))

    def ask(self, method, path, body=None, token=site_jwt("api")):  # noqa: B008 - text
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return self.client.request(method, path, content=content, headers=headers)

    def get(self, path, **options):
        answer = self.ask("GET", path, **options)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def id_of(self, job_id):
        return next(job["id"] for job in self.get("/api/jobs/")["jobs"] if job["jobId"] == job_id)

    def jobs(self, job_id):
        """Each run, as the store has it."""
        return [run.job for run in self.store.runs.find(Identity("admin"), str(job_id))]

    def contents(self):
        with self.store.database.read() as connection:
            return {name: connection.execute(table.select()).all() for name, table in metadata.tables.items()}

    def clear(self):
        """Far quicker than a new server."""
        with self.store.database.write() as connection:
            for table in (runs, *metadata.sorted_tables):
                if table not in (credentials, collected_series):  # the server remembers these
                    connection.execute(delete(table))
        self.store._frames = FrameWriter(self.store.database)  # it remembers nodes and layouts


@contextmanager
def cockpit_site(folder, backend="sqlite"):
    with store_on(backend, folder) as store:
        site = Site(store, Limits(), jwt_public_key=PUBLIC_KEY)
        with TestClient(create_app(site), follow_redirects=False) as client:
            yield CockpitSite(site, client)
