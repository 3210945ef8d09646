"""How many of a collector's lines the server reads in a second of CPU time.

python -m benchmarks lines
"""

import random
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from benchmarks.timing import print_load
from jobgauge.analysis.limits import Limits
from jobgauge.server.collecting.intake import Intake
from jobgauge.server.site import Site
from jobgauge.store.store import Store

NODES, TICKS, THREADS = 128, 8, 128
METRICS = ("cpu_user", "cpu_system", "cpu_iowait", "clock", "ipc", "flops_any", "flops_dp", "core_power")


def body_of(node: int, tick: int, noise: random.Random) -> bytes:
    return "".join(
        f"{name},cluster=alder,hostname=n{node:03},type=hwthread,type-id={thread} "
        f"value={noise.uniform(0, 100):.2f} {1_700_000_000 + 60 * tick}\n"
        for name in METRICS
        for thread in range(THREADS)
    ).encode()


def main() -> None:
    noise = random.Random(1)
    bodies = [body_of(node, tick, noise) for tick in range(TICKS) for node in range(NODES)]
    lines = len(bodies) * len(METRICS) * THREADS
    with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder))) as store:
        intake = Intake(Site(store, Limits()))
        steps: dict[str, Callable[[bytes], object]] = {
            "Splitting into words alone": bytes.split,
            "Parsing": lambda body: intake.read(body, ""),
            "Parsing and a commit for each body": lambda body: store.collected.add(
                [intake.read(body, "").nodes]
            ),
        }
        for title, step in steps.items():
            began = time.process_time()
            for body in bodies:
                step(body)
            print(f"{title}: {lines / (time.process_time() - began) / 1e6:.2f} million lines per CPU-second")
        store.close()
        print(f"On disk: {store.database.path.stat().st_size / lines:.1f} bytes for each sample")
    print_load()


if __name__ == "__main__":
    main()
