"""The page of a job of 512 nodes and 24 hours in Chromium, and what it costs to prepare and to zoom.

Run it as `python -m benchmarks large-page FOLDER [--nodes N] [--hours H] [--cores C] [--running]`.
A folder that has its job already is only measured.
"""

import argparse
import itertools
import resource
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import uvicorn

from benchmarks.timing import print_load
from jobgauge.analysis.limits import Limits
from jobgauge.server.app import create_app
from jobgauge.server.background.summarise import summarise_stale_runs
from jobgauge.server.site import Site
from jobgauge.store.access import Identity
from jobgauge.store.derived.archive import packed, write_packed
from jobgauge.store.store import Store
from tests.analysis.builders import on_nodes
from tests.support.browser import chromium
from tests.support.every_metric import as_batches, make_every_metric
from tests.support.jobs import make_job

_ROUNDS = 5
# Every chart in view is drawn, with its heat map.
_WHEN_DRAWN = """async () => {
    document.querySelector("figure").scrollIntoView();
    const isInView = (one) => one.getBoundingClientRect().top < innerHeight;
    const isDrawn = (one) => one.querySelector(".plot canvas") && one.ariaBusy !== "true";
    while (![...document.querySelectorAll("figure")].filter(isInView).every(isDrawn))
        await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return performance.now() / 1000;
}"""
_BYTES = """() => ["navigation", "resource"].flatMap((kind) => performance.getEntriesByType(kind))
    .reduce((sum, one) => sum + one.transferSize, 0)"""


def fill(store: Store, nodes: int, hours: float, cores: int, is_running: bool) -> None:
    seconds = round(hours * 3600)
    job = make_job(**on_nodes(*[2 * cores] * nodes), gpus=4 * nodes, elapsed_s=seconds, whole_nodes=True)
    end_time = None if is_running else job.start_time + seconds
    job = replace(job, state="RUNNING" if is_running else "COMPLETED", end_time=end_time, time_limit_s=None)
    (run_id,) = store.runs.record([job])
    series = make_every_metric(job.node_names, cores=cores, gpus=4, samples=seconds // 30)
    print(f"{sum(block.values.size for block in series.blocks):,} values", flush=True)
    if is_running:
        for batch in as_batches(series):
            store.add_samples([batch])
    else:
        with store.database.write() as connection:
            write_packed(connection, run_id, packed(series, quickly=True))


@contextmanager
def timed(what: str) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    print(f"{what}: {time.perf_counter() - wall:.2f} s, {time.process_time() - cpu:.2f} s of CPU", flush=True)


@contextmanager
def serving(site: Site) -> Iterator[str]:
    server = uvicorn.Server(uvicorn.Config(create_app(site), port=0, log_level="warning"))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        while not server.started and thread.is_alive():
            time.sleep(0.05)
        yield f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()


def measure(site: Site) -> None:
    admin = Identity("admin")
    headers = {"Authorization": f"Bearer {site.store.credentials.create_token(admin)}"}
    start = site.store.runs.find(admin, "100")[0].job.start_time or 0
    with serving(site) as url, chromium() as browser:
        visits = []
        for _ in range(_ROUNDS):
            with browser.new_context(extra_http_headers=headers) as context:  # with an empty cache
                page = context.new_page()
                page.wait_for_timeout(1000)  # until the browser has finished opening the window
                cpu = time.process_time()
                devtools = context.new_cdp_session(page)
                devtools.send("Performance.enable")
                page.goto(f"{url}/jobs/100", wait_until="domcontentloaded")
                drawn_s = page.evaluate(_WHEN_DRAWN)
                spent = {
                    one["name"]: one["value"] for one in devtools.send("Performance.getMetrics")["metrics"]
                }
                cpu = time.process_time() - cpu
                page.wait_for_load_state("networkidle")
                visits.append((drawn_s, cpu, spent["ProcessTime"], page.evaluate(_BYTES)))
        drawn, server_cpu, page_cpu, sizes = zip(*visits, strict=True)
        print(f"Drawn after {statistics.median(drawn):.2f} s (from {min(drawn):.2f} to {max(drawn):.2f} s)")
        print(f"CPU: server {statistics.median(server_cpu):.2f} s, page {statistics.median(page_cpu):.2f} s")
        print(f"Transferred: {max(sizes) / 1e6:.2f} MB")
        api = browser.new_context(extra_http_headers=headers).request
        for metric, hours in itertools.product(("cpu_busy", "cpu_user"), (1, 12)):
            zoom = {"metric": metric, "start": start + 60, "end": start + 60 + hours * 3600}
            with timed(f"Zoom to {hours} h of {metric}"):
                answer = api.get(f"{url}/api/v1/runs/1/charts", params=zoom, timeout=0)
                assert answer.json()["charts"]
    print_load()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--nodes", type=int, default=512)
    parser.add_argument("--hours", type=float, default=24)
    parser.add_argument("--cores", type=int, default=8, help="of each node, with two threads each")
    parser.add_argument("--running", action="store_true")
    options = parser.parse_args()
    with closing(Store(options.folder)) as store:
        site = Site(store, Limits())
        if not store.runs.find(Identity("admin"), "100"):
            fill(store, options.nodes, options.hours, options.cores, options.running)
        if store.count_stale_runs():
            with timed("Summarising and preparing"):
                summarise_stale_runs(site)
            print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB")
        measure(site)


if __name__ == "__main__":
    main()
