"""What the agents' samples cost to store, in CPU time and in bytes, here and in the peer."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from benchmarks.load.cluster import Cluster, ticks_of_past_hours
from benchmarks.load.processes import cpu_s, wait_until_idle
from benchmarks.load.sender import agent_posts, send
from benchmarks.load.server import Server
from benchmarks.peer.feeding import costs_by_route, feed
from benchmarks.peer.imports import ROUTES
from benchmarks.peer.victoria import Victoria
from benchmarks.targets.checksums import checksums, held_by_peer, held_by_store, sent_by
from benchmarks.targets.rows import Bench, Row, progress, rate_against_peer, require

_NODES, _TICKS = 128, 240
_TRIAL_NODES, _TRIAL_TICKS = 16, 60


class Ours(NamedTuple):
    receiving_s: float  # of CPU, for all ticks but the first
    compacting_s: float
    jobs_s: float  # for their summaries and archives
    node_bytes: int
    job_bytes: int


def measure_storing(bench: Bench) -> list[Row]:
    progress("trying the peer's import routes")
    costs = costs_by_route(bench.scaled(_TRIAL_NODES, 2), _TRIAL_TICKS)
    route = next(iter(costs))
    cluster = Cluster(bench.scaled(_NODES, 2), ticks_of_past_hours(_TICKS))
    sent = checksums(sent_by(cluster))
    samples = sum(count for count, _ in sent.values())
    timed = samples - sum(
        one.values.size for node in cluster.nodes for one in cluster.stretches(node, cluster.ticks[:1])
    )
    progress(f"sending {samples:,} samples to the peer, as {route}")
    with Victoria(bench.scratch / "peer", *ROUTES[route].options) as peer:
        peer_s = feed(peer, cluster, ROUTES[route])
        peer.merge()
        require(checksums(held_by_peer(peer, cluster)) == sent, "the peer does not hold what was sent")
    peer_bytes, index_bytes = peer.sizes()
    progress("sending them to jobgauge")
    ours = store_frames(bench.scratch / "ours", cluster)
    own_s = ours.receiving_s + ours.compacting_s
    speed = Row(
        "Samples stored per CPU-second, our frames",
        rate_against_peer(timed, own_s, peer_s),
        "5 times the peer",
        peer_s >= 5 * own_s,
        (
            f"{len(cluster.nodes)} nodes, {_TICKS} ticks, {samples:,} samples, all read back from both",
            f"CPU: receiving {ours.receiving_s:.2f} s, compacting {ours.compacting_s:.2f} s, "
            f"peer {peer_s:.2f} s",
            f"With {ours.jobs_s:.2f} s for judging and archiving {len(cluster.bookings)} jobs, "
            f"which the peer does not do: {peer_s / (own_s + ours.jobs_s):.1f} times the peer",
            "The peer's routes in a trial: " + ", ".join(f"{name} {s:.2f} s" for name, s in costs.items()),
        ),
    )
    size = Row(
        "Bytes per stored sample of a node",
        f"{ours.node_bytes / samples:.2f}, peer {peer_bytes / samples:.2f}; "
        f"jobs' copies {ours.job_bytes / samples:.2f}",
        "fewer than the peer",
        ours.node_bytes < peer_bytes,
        (f"Ours has its layouts and indexes. The peer's index would add {index_bytes / samples:.2f}",),
    )
    return [speed, size]


def store_frames(data: Path, cluster: Cluster) -> Ours:
    posts = [list(agent_posts(cluster.batches(node))) for node in cluster.nodes]
    with Server(data) as server:
        empty = _size(server)
        for part in (slice(1), slice(1, None)):
            wait_until_idle(server.pid)
            began = cpu_s(server.pid)
            send(server.frames, [of_node[part] for of_node in posts])
        compacting_s = server.compact()
        wait_until_idle(server.pid)
        received, compacted = cpu_s(server.pid), _size(server)
        # Those that still run end here, so that all of their samples are copied.
        end = cluster.ticks[-1]
        server.report([one._replace(end=min(one.end, end)).as_job(end) for one in cluster.bookings])
        server.wait_for_archives()
        jobs_s, archived = cpu_s(server.pid) - received, _size(server)
    with closing(server.open_store()) as store:
        is_whole = checksums(held_by_store(store)) == checksums(sent_by(cluster))
    require(is_whole, "jobgauge does not hold what was sent")
    return Ours(received - began, compacting_s, jobs_s, compacted - empty, archived - compacted)


def _size(server: Server) -> int:
    with closing(server.open_store()) as store:
        return store.database.size_bytes()
