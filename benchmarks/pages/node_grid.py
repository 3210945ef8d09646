"""Times the grid of 10,000 made-up nodes, which have agents or else collectors."""

import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median

import numpy as np
from fastapi.testclient import TestClient

from benchmarks.timing import print_load
from jobgauge.analysis.limits import Limits
from jobgauge.model.batch import Batch
from jobgauge.model.catalogue import CATALOGUE
from jobgauge.model.frames import Frame, Layout, SeriesKey
from jobgauge.series.collected import NodeTicks, SentSeries, Tick
from jobgauge.server.app import create_app
from jobgauge.server.site import Site
from jobgauge.store.access import Identity
from jobgauge.store.store import Store

NODES = [f"node{number}" for number in range(10_000)]
PARTS = {"node": 1, "socket": 2, "memoryDomain": 2, "accelerator": 4, "hwthread": 128}
KEYS = [
    SeriesKey(name, metric.scope, "" if metric.scope == "node" else str(part))
    for name, metric in CATALOGUE.items()
    for part in range(PARTS[metric.scope])
]
VALUES = np.random.default_rng(1).random((len(NODES), len(KEYS)), np.float32)


def send_as_agents(store: Store, now_ms: int) -> None:
    layout = Layout.of(KEYS)
    frames = [Frame(now_ms, layout.id, row.tobytes()) for row in VALUES]
    batches = [Batch(node, (frame,), "a", (layout,)) for node, frame in zip(NODES, frames, strict=True)]
    week = (Frame(now_ms - 30_000 * age, layout.id, frames[age % 1000].values) for age in range(7 * 2880))
    for refusal in filter(None, store.add_samples([*batches, Batch("node7", tuple(week), "a", (layout,))])):
        raise refusal


def send_as_collectors(store: Store, now_ms: int) -> None:
    series = [SentSeries(key.metric, key.scope, key.scope_id, metric=key.metric) for key in KEYS]
    ids = np.arange(len(series))
    ticks = ([Tick(now_ms - 60_000, ids, row), Tick(now_ms, ids, row)] for row in VALUES)
    store.collected.add([[NodeTicks("a", node, series, own) for node, own in zip(NODES, ticks, strict=True)]])


def measure(send: Callable[[Store, int], None], *more: str) -> None:
    with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder))) as store:
        send(store, int(time.time() * 1000))
        headers = {"Authorization": f"Bearer {store.credentials.create_token(Identity('support'))}"}
        client = TestClient(create_app(Site(store, Limits())), headers=headers)
        for path in ("/nodes", "/api/v1/nodes", *more):
            walls, cpus = [], []
            for _ in range(5):
                wall, cpu = time.perf_counter(), time.process_time()
                answer = client.get(path).raise_for_status()
                walls.append(time.perf_counter() - wall)
                cpus.append(time.process_time() - cpu)
            sizes = f"{answer.num_bytes_downloaded / 1e3:,.0f} kB sent"
            print(f"{send.__name__:20}{path:22}{median(walls):6.2f} s, {median(cpus):5.2f} s of CPU, {sizes}")


if __name__ == "__main__":
    print(f"{len(NODES):,} nodes with {len(KEYS):,} series each. Medians of five")
    measure(send_as_agents, "/nodes/node7", "/nodes/node7?since=7d")
    measure(send_as_collectors)
    print_load()
