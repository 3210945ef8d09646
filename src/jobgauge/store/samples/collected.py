"""The series that collectors sent."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from sqlalchemy import Connection, select

from jobgauge.model.job import Job
from jobgauge.model.topology import Topology
from jobgauge.series.attribution import COLLECTOR, from_source, kernel_threads, share_of
from jobgauge.series.block import Block, JobSeries, Span
from jobgauge.series.collected import NodeSent, blocks_from_sent, node_totals, sent_by_name
from jobgauge.store.engines.in_parts import in_parts
from jobgauge.store.samples.chunks import read_pieces
from jobgauge.store.samples.collected_chunks import COLLECTORS
from jobgauge.store.samples.collected_series import read_series
from jobgauge.store.samples.reading import topology_in
from jobgauge.store.schema.sample_tables import collected_nodes as nodes


def read_sent(
    connection: Connection,
    cluster: str | None,
    names: Sequence[str],
    span_ms: Span,
    also_thinned: bool = True,
) -> Iterator[NodeSent]:
    """Of each of these nodes that has any, under the name that was asked for."""
    # Slurm may know a node by its full name, and the collector by its short one.
    asked = {**{name.partition(".")[0]: name for name in names}, **{name: name for name in names}}
    query = select(nodes.c.id, nodes.c.name, nodes.c.cluster, nodes.c.topology)
    found = {
        node.id: node
        for some in in_parts(list(asked))
        for node in connection.execute(query.where(nodes.c.name.in_(some)))
        if not cluster or node.cluster in ("", cluster)
    }
    for node_id, pieces in read_pieces(connection, COLLECTORS, [*found], span_ms, also_thinned=also_thinned):
        series = read_series(connection, list({number for piece in pieces for number in piece.ids}))
        if by_name := sent_by_name(pieces, series):
            node = found[node_id]
            topology = topology_in(node.topology) if node.topology else None
            yield NodeSent(node.cluster, asked[node.name], by_name, topology)


def read_job_series(
    connection: Connection, job: Job, span_ms: tuple[int, int], of_agents: JobSeries
) -> JobSeries:
    # An agent tells user mode apart just on the threads that no other job can use.
    cpusets = {
        one.key.node: set(one.ids)
        for one in of_agents.at_any_scope("cpu_user")
        if one.key.scope == "hwthread"
    }
    blocks, topologies = [], {}
    for node in read_sent(connection, job.cluster, job.node_names, span_ms, also_thinned=False):
        whole = blocks_from_sent(node)
        if topology := of_agents.topologies.get(node.node) or _checked_topology(node, whole):
            topologies[node.node] = topology
        own = share_of(job, node.node, whole, topology, cpusets.get(node.node, set()))
        blocks += own + node_totals(node, own)
    return replace(from_source(COLLECTOR, blocks), topologies=topologies)


def node_series(found: Iterable[NodeSent]) -> JobSeries:
    blocks, topologies = [], {}
    for node in found:
        whole = blocks_from_sent(node)
        blocks += whole + node_totals(node, whole)
        if topology := _checked_topology(node, whole):
            topologies[node.node] = topology
    return replace(from_source(COLLECTOR, blocks), topologies=topologies)


def _checked_topology(node: NodeSent, blocks: Sequence[Block]) -> Topology | None:
    """A cluster.json may describe other hardware than the node has today."""
    threads = kernel_threads(blocks)
    return node.topology if node.topology and threads in (set(), set(node.topology.parents("core"))) else None
