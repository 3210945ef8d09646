"""The same lines of a collector, into the server and into the peer."""

from benchmarks.server.line_protocol import compare
from benchmarks.targets.rows import Bench, Row, progress, rate_against_peer

_NODES, _TICKS = 64, 120


def measure_lines(bench: Bench) -> list[Row]:
    nodes = bench.scaled(_NODES, 2)
    progress(f"sending an hour of {nodes} nodes' lines to both")
    found = compare(nodes, _TICKS)
    figure = rate_against_peer(found.samples, found.ours.total_s, found.peers.total_s)
    notes = (
        f"{nodes} nodes, {_TICKS} ticks, {found.samples:,} samples, all counted in both",
        f"CPU: receiving {found.ours.taking_s:.2f} s, compacting {found.ours.compacting_s:.2f} s, "
        f"peer {found.peers.total_s:.2f} s",
    )
    return [Row("The same, line protocol into both", figure, "1.5 times the peer", found.ratio >= 1.5, notes)]
