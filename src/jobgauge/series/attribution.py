"""A job's part of series that carry no job id, and one source for each metric of a node."""

from collections.abc import Collection, Iterator, Sequence, Set

import numpy as np

from jobgauge.model.catalogue import CATALOGUE, NODE_PREFIX, NOT_MEASURED, metric_named
from jobgauge.model.job import Job
from jobgauge.model.topology import Topology
from jobgauge.series.assemble import join_blocks
from jobgauge.series.block import Block, BlockKey, JobSeries
from jobgauge.series.holdings import own_gpus, own_threads

COLLECTOR, PROMETHEUS = "collector", "prometheus"
_RANKS = {None: 0, COLLECTOR: 1, PROMETHEUS: 2}  # the agent's and an archive's series name no source
_UNKNOWN_THREADS = "the node was shared, and nothing says which hardware threads were the job's"
_REASONS = {
    "hwthread": _UNKNOWN_THREADS,
    "core": _UNKNOWN_THREADS,
    "accelerator": "nothing says which of the node's GPUs were the job's",
}
_ONLY_OF_THE_NODE = "the node was shared, and only all its jobs together were measured"


def share_of(
    job: Job,
    node: str,
    blocks: Sequence[Block],
    topology: Topology | None = None,
    cpuset: Set[str] = frozenset(),
) -> list[Block]:
    """All of a node that it has alone. Else its own threads and GPUs, and the rest marked as shared.

    `cpuset` holds its hardware threads where an agent saw them.
    """
    threads = cpuset or own_threads(job, node, topology)
    is_alone = bool(job.whole_nodes) or _holds_every_thread(job, threads, kernel_threads(blocks))
    gpus = {name for block in blocks if block.key.scope == "accelerator" for name in block.ids}
    # Alone on a node, no other job's work can be on its GPUs.
    own = {"accelerator": own_gpus(job, node, gpus) or (gpus if is_alone and job.gpus != 0 else set())}
    if not is_alone:
        own |= _parts_with(threads, topology)
    kept, left_out = [], []
    for block in blocks:
        metric, scope = block.key.metric, block.key.scope
        if scope in own and (scope in _REASONS or not own[scope].isdisjoint(block.ids)):
            block = _only(block, own[scope])
        if not block.ids:
            left_out += [(block, _REASONS[scope])] if job.gpus or scope != "accelerator" else []
        elif is_alone or scope in _REASONS or metric_named(metric).shared:
            kept.append(block)
        else:
            left_out.append((block, _ONLY_OF_THE_NODE))
    measured = {block.key.metric for block in kept}
    left_out = [(block, reason) for block, reason in left_out if block.key.metric not in measured]
    return join_blocks([*kept, *_in_place_of(left_out)])


def kernel_threads(blocks: Sequence[Block]) -> set[str]:
    """Hardware counters may be read on some threads only. The kernel's figures list all."""
    of_kernel = (block for block in blocks if block.key.metric in ("cpu_user", "cpu_used"))
    return {name for block in of_kernel if block.key.scope == "hwthread" for name in block.ids}


def reason_block(node: str, metric: str, reason: str, time_ms: int) -> Block:
    key = BlockKey(node, NOT_MEASURED, "node", reason)
    return Block(key, (metric,), np.array([time_ms], np.int64), np.ones((1, 1), np.float32))


def from_source(source: str, blocks: Sequence[Block]) -> JobSeries:
    return JobSeries(tuple(blocks), sources={block.key[:2]: source for block in blocks})


def one_source_each(*parts: JobSeries) -> JobSeries:
    """A metric of a node comes from its best source alone. Within that, the first known value stands."""
    filled = [part for part in parts if part.blocks]
    topologies = {node: topology for part in reversed(parts) for node, topology in part.topologies.items()}
    if len(filled) == 1 and not filled[0].sources:  # as with agents alone: there is nothing to join
        return JobSeries(filled[0].blocks, topologies)
    best: dict[tuple[str, str], str | None] = {}
    for part in filled:
        for block in part.blocks:
            place, source = block.key[:2], part.sources.get(block.key[:2])
            best[place] = min(source, best.get(place, source), key=_RANKS.__getitem__)
    blocks = (
        block
        for part in filled
        for block in part.blocks
        if best[block.key[:2]] == part.sources.get(block.key[:2])
    )
    sources = {place: source for place, source in best.items() if source}
    return JobSeries(tuple(_without_answered(join_blocks(blocks), sources, best)), topologies, sources)


def before(archived: JobSeries, fresh: Sequence[JobSeries]) -> JobSeries:
    """What was derived again replaces what was archived: a late device changes a sum, a late fact a share."""
    if not archived.sources:
        return archived
    starts: dict[tuple[str, str | None], int] = {}
    for part in fresh:
        for block in part.blocks:
            if source := part.sources.get(block.key[:2]):
                first = int(block.times_ms[0])
                starts[block.key.node, source] = min(first, starts.get((block.key.node, source), first))
    blocks = []
    for block in archived.blocks:
        start = starts.get((block.key.node, archived.sources.get(block.key[:2])), 2**62)
        if end := int(block.times_ms.searchsorted(start)):
            blocks.append(Block(block.key, block.ids, block.times_ms[:end], block.values[:, :end]))
    return JobSeries(tuple(blocks), archived.topologies, archived.sources)


def _without_answered(
    blocks: list[Block], sources: Collection[tuple[str, str]], measured: Collection[tuple[str, str]]
) -> Iterator[Block]:
    """Why one source lacks a metric does not matter where another has it."""
    for block in blocks:
        if block.key.metric != NOT_MEASURED or not sources:
            yield block
            continue
        answered = measured if block.key[:2] in sources else sources
        if lacking := {metric for metric in block.ids if (block.key.node, metric) not in answered}:
            yield _only(block, lacking)


def _parts_with(threads: Set[str], topology: Topology | None) -> dict[str, set[str]]:
    parts = {"hwthread": set(threads), "core": set[str]()}
    if topology:
        for scope in ("core", "memoryDomain", "socket"):
            parts[scope] = {part for thread, part in topology.parents(scope).items() if thread in threads}
    return parts


def _only(block: Block, ids: Set[str]) -> Block:
    rows = [row for row, name in enumerate(block.ids) if name in ids]
    return Block(block.key, tuple(block.ids[row] for row in rows), block.times_ms, block.values[rows])


def _in_place_of(left_out: list[tuple[Block, str]]) -> Iterator[Block]:
    """Why the job has no figure of its own, and the node's under a name that no finding reads."""
    for block, reason in left_out:
        key = block.key
        if key.metric in CATALOGUE:
            yield reason_block(key.node, key.metric, reason, int(block.times_ms[0]))
        if block.ids:
            yield Block(
                key._replace(metric=NODE_PREFIX + key.metric), block.ids, block.times_ms, block.values
            )


def _holds_every_thread(job: Job, own: Set[str], present: Set[str]) -> bool:
    """Slurm's own count, where it is known, comes first."""
    is_known_shared = job.whole_nodes is False and job.site is not None
    return bool(present) and present <= own and not is_known_shared
