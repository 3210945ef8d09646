"""A server whose samples lie on the three shared shards."""

from contextlib import closing, contextmanager

from fastapi.testclient import TestClient
from sqlalchemy import select, update

from jobgauge.analysis.limits import Limits
from jobgauge.model.batch import SAMPLES_PATH, encode_batch
from jobgauge.server.app import create_app
from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.server.site import Site
from jobgauge.store.access import Identity
from jobgauge.store.derived.archive import read_archive
from jobgauge.store.samples.partitions import by_shard
from jobgauge.store.schema.run_tables import runs
from jobgauge.store.schema.sample_tables import nodes
from jobgauge.store.store import Store
from tests.support.jobs import START, make_job
from tests.support.samples import make_batch
from tests.support.shards import shared_shards


class ShardedSite:
    def __init__(self, site, client):
        self.site, self.store, self._client = site, site.store, client
        self._tokens = {
            role: self.store.credentials.create_token(Identity(role)) for role in ("agent", "admin")
        }

    def send(self, node, second, job=100, **values):
        body = encode_batch(make_batch([second], node, job, **(values or {"mem_used": second})))
        return self._client.post(SAMPLES_PATH, content=body, headers=self._as("agent"))

    def write(self, lines):
        return self._client.post("/api/write", content=lines, headers=self._as("agent"))

    def get(self, path):
        return self._client.get(path, headers=self._as("admin"))

    def stored(self, node, job=100):
        """Each sample's second and value."""
        job = make_job(job_id=str(job), node_names=(node,))
        blocks = self.store.latest_series(job, START).blocks
        return [
            (at // 1000 - START, value)
            for block in blocks
            for at, value in zip(block.times_ms.tolist(), block.values.ravel().tolist(), strict=True)
        ]

    def nodes_by_shard(self, table=nodes):
        with self.store.database.read() as connection:
            names = dict(connection.execute(select(table.c.id, table.c.name)).all())
        return [[names[one] for one in group] for group in by_shard(self.store.database, names)]

    def archives(self):
        """After a round of summaries: the values in each job's archive, by node."""
        with self.store.database.write() as connection:
            connection.execute(update(runs).values(refresh_after=0))  # as if every pause were over
        summarise_stale_runs(self.site)
        with self.store.database.read() as connection:
            return {
                job_id: {block.key.node: block.values.ravel().tolist() for block in blocks}
                for run_id, job_id in connection.execute(select(runs.c.id, runs.c.job_id)).all()
                if (blocks := read_archive(connection, run_id).blocks)
            }

    def _as(self, role):
        return {"Authorization": f"Bearer {self._tokens[role]}"}


@contextmanager
def sharded_site(folder):
    with closing(Store(folder, shared_shards().new_database())) as store:
        site = Site(store, Limits())
        with TestClient(create_app(site)) as client:
            yield ShardedSite(site, client)
