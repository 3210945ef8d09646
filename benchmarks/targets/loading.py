"""One metric of a 32-node, 4-hour job, for each hardware thread, from a server into arrays."""

import io
import statistics
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from benchmarks.load.cluster import INTERVAL_S, Cluster, joined, ticks_of_past_hours
from benchmarks.load.processes import wait_until_idle
from benchmarks.load.schedule import THREADS, Booking, node_name
from benchmarks.load.server import Server
from benchmarks.peer.feeding import feed
from benchmarks.peer.imports import ROUTES
from benchmarks.peer.queries import QUERIES, Arrays
from benchmarks.peer.victoria import Victoria
from benchmarks.targets.rows import Bench, Row, progress, require

METRIC = "flops_any"
_NODES, _TICKS, _JOB = 32, 480, 1000
_ROUNDS = 5
_IMPORT = ROUTES["remote write"]  # any leaves the same files


class Load(NamedTuple):
    """Medians of the wall time."""

    answer_s: float  # until the last byte
    arrays_s: float


def measure_loading(bench: Bench) -> list[Row]:
    cluster = one_job(bench.scaled(_NODES), _TICKS)
    progress(f"storing a job of {len(cluster.nodes)} nodes in jobgauge")
    ours, values = load_from_jobgauge(bench.scratch / "ours", cluster)
    progress("storing it in the peer")
    peers = load_from_peer(bench.scratch / "peer", cluster, values)
    ratios = {name: load.arrays_s / ours.arrays_s for name, load in peers.items()}
    notes = (
        f"{len(values):,} series of {_TICKS} values of {METRIC}, the same from both",
        *(
            f"{name}: {load.answer_s * 1000:.1f} ms to the last byte, {load.arrays_s * 1000:.1f} ms to arrays"
            for name, load in {"jobgauge": ours, **peers}.items()
        ),
    )
    against = ", ".join(f"{name} {ratio:.1f}" for name, ratio in ratios.items())
    figure = f"{ours.arrays_s * 1000:.0f} ms. Times faster: {against}"
    measure = f"Loading one metric of a {len(cluster.nodes)}-node, 4-hour job"
    return [Row(measure, figure, "10 times faster than the peer", min(ratios.values()) >= 10, notes)]


def one_job(nodes: int, count: int) -> Cluster:
    ticks = ticks_of_past_hours(count)
    return Cluster(nodes, ticks, [Booking(ticks[0] - INTERVAL_S, ticks[-1], range(nodes), id=_JOB)])


def load_from_jobgauge(data: Path, cluster: Cluster) -> tuple[Load, Arrays]:
    server = Server(data)
    with closing(server.open_store()) as store:
        for node in cluster.nodes:
            store.add_samples([joined(list(cluster.batches(node)))])
    with server:
        server.compact()
        server.report(cluster.jobs(cluster.ticks[-1]))
        server.wait_for_archives()
        run_id = msgspec.json.decode(server.get(f"/api/v1/jobs/{_JOB}"))["jobs"][0]["run_id"]
        wait_until_idle(server.pid)
        path = f"/api/v1/runs/{run_id}/series.npy?metric={METRIC}"
        load, job = _timed(partial(server.get, path), lambda body: np.load(io.BytesIO(body)))
    require(job["values"].shape == (len(cluster.nodes) * THREADS, len(cluster.ticks)), "samples are missing")
    places = zip(job["node"].tolist(), job["id"].tolist(), strict=True)
    return load, dict(zip(places, job["values"], strict=True))


def load_from_peer(data: Path, cluster: Cluster, ours: Arrays) -> dict[str, Load]:
    selector = f'{METRIC}{{hostname=~"{"|".join(map(node_name, cluster.nodes))}"}}'
    span, loads = {"start": cluster.ticks[0], "end": cluster.ticks[-1]}, {}
    with Victoria(data, *_IMPORT.options) as peer:
        feed(peer, cluster, _IMPORT)
        peer.merge()
        for name, route in QUERIES.items():
            parameters: dict[str, object] = {route.selector: selector, **span, **dict(route.parameters)}
            loads[name], theirs = _timed(partial(peer.get, route.path, parameters), route.read)
            is_same = theirs.keys() == ours.keys() and all(np.array_equal(theirs[k], ours[k]) for k in ours)
            require(is_same, f"the peer's {name} gives other values than jobgauge")
    return loads


def _timed(ask: Callable[[], bytes], read: Callable[[bytes], Any]) -> tuple[Load, Any]:
    answers_s, arrays_s = [], []
    for _ in range(_ROUNDS):
        began = time.perf_counter()
        body = ask()
        answers_s.append(time.perf_counter() - began)
        arrays = read(body)
        arrays_s.append(time.perf_counter() - began)
    return Load(statistics.median(answers_s), statistics.median(arrays_s)), arrays
