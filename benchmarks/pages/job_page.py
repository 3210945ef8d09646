"""What the page of a running job costs: 32 nodes of 256 threads and 4 GPUs, with every metric.

Run it as `python -m benchmarks page [HOURS]`.
"""

import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from fastapi.testclient import TestClient

from jobgauge.analysis.limits import Limits
from jobgauge.server.app import create_app
from jobgauge.server.site import Site
from jobgauge.store.access import Identity
from jobgauge.store.store import Store
from tests.analysis.builders import on_nodes
from tests.support.every_metric import as_batches, make_every_metric
from tests.support.jobs import make_job

_ROUNDS = 3
_PATHS = ("/jobs/100", "/jobs/100?scope=core", "/api/v1/jobs/100", "/api/v1/runs/1/charts?scope=all")


def fill(store: Store, hours: float) -> None:
    job = make_job(**on_nodes(*[256] * 32), gpus=128, state="RUNNING", elapsed_s=round(hours * 3600))
    store.runs.record([job])
    for node in job.node_names:
        series = make_every_metric([node], cores=128, gpus=4, samples=round(hours * 120))
        store.add_samples(list(as_batches(series)))


def main(hours: float) -> None:
    with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder))) as store:
        fill(store, hours)
        token = store.credentials.create_token(Identity("admin"))
        client = TestClient(create_app(Site(store, Limits())), headers={"Authorization": f"Bearer {token}"})
        for path in _PATHS:
            costs = []
            for _ in range(_ROUNDS):
                began = time.process_time()
                answer = client.get(path).raise_for_status()
                costs.append(time.process_time() - began)
            print(f"{path:34} {min(costs):5.2f} s of CPU  {len(answer.content) / 1e6:5.1f} MB")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 1)
