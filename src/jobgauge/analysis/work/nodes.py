"""Each node's figures over a part of the run."""

from collections import defaultdict
from functools import partial

import numpy as np

from jobgauge.analysis.limits import Limits
from jobgauge.analysis.work.allocation import cores_of
from jobgauge.analysis.work.course import Course, Table, known, mean_of_known, row_medians, smoothed
from jobgauge.analysis.work.summary import Core, Metadata, NodeWork
from jobgauge.series.block import Block
from jobgauge.series.scopes import has_scope

_Shares = dict[str, float]  # by hardware thread
_MOST_OF_A_SOCKET = 0.9
_NOTHING_RUNS = 0.5  # a load


def nodes_of(course: Course, span: slice, limits: Limits) -> list[NodeWork]:
    def mean(table: Table) -> list[float | None]:
        return list(map(known, mean_of_known(table[:, span], axis=1)))

    def median(table: Table) -> list[float | None]:
        return list(map(known, row_medians(table[:, span])))

    # One stalled thread is all that the kernel's share of time proves.
    blocked = np.fmax(
        np.array(mean(course.table("threads_blocked")), float),
        np.array(mean(course.table("io_pressure")), float),
    )
    columns = {
        "peak_busy": list(map(known, np.nanmax(smoothed(course.busy)[:, span], axis=1))),
        "running": median(course.table("threads_running")),
        "allowed": median(course.table("cpus_allowed")),
        "blocked": list(map(known, blocked)),
        "own_bytes": mean(course.total("io_read_bw", "io_write_bw")),
        "storage_bytes": mean(course.total("io_storage_read_bw", "io_storage_write_bw")),
        "usual_storage_bytes": median(course.total("io_storage_read_bw", "io_storage_write_bw")),
        "load": median(course.table("cpu_load")),
        "cpu_pressure": mean(course.table("cpu_pressure")),
        "file_system_bytes": mean(course.if_alone("fs_read_bw", "fs_write_bw")),
    }
    if course.metric == "cpu_user":
        columns["may_run"] = mean(course.if_alone("cpu_load"))
    elif course.metric == "cpu_load":  # it already stands for the busy CPUs, and cannot be set against them
        del columns["load"]
    nodes = {}
    for row, (name, busy) in enumerate(zip(course.nodes, mean(course.busy), strict=True)):
        if busy is not None:
            cpus = None if np.isnan(course.cpus[row]) else int(course.cpus[row])
            cores = cpus and cores_of(course.measured, cpus)
            node = nodes[name] = NodeWork(name, cpus, cores, busy, is_alone=bool(course.is_alone[row]))
            vars(node).update({figure: values[row] for figure, values in columns.items()})
            node.may_hide_ranks = name in course.vacant and (node.load is None or node.load >= _NOTHING_RUNS)
    for block in course.series.of("threads_running"):
        if block.key.node in nodes:
            node = nodes[block.key.node]
            node.least_running, node.most_running = (
                known(course.over(block, span, partial(np.nanquantile, q=share, method="higher"))[0])
                for share in (0.1, 0.95)
            )
    _add_counters(course, span, nodes, _add_threads(course, span, nodes))
    _add_metadata(course, span, nodes, limits)
    return list(nodes.values())


def _means(course: Course, span: slice, metric: str, finest: bool = True) -> dict[str, tuple[Block, Table]]:
    """By node, of each part."""
    blocks = sorted(course.series.at_any_scope(metric), key=lambda block: len(block.ids), reverse=not finest)
    chosen = {block.key.node: block for block in blocks}
    return {node: (block, course.over(block, span, mean_of_known)) for node, block in chosen.items()}


def _add_threads(course: Course, span: slice, nodes: dict[str, NodeWork]) -> dict[str, _Shares]:
    used, user = _means(course, span, "cpu_used"), _means(course, span, "cpu_user", finest=False)
    counts_the_kernel = bool(used or course.series.of("cpu_busy"))
    threads: dict[str, _Shares] = {}
    for name, node in nodes.items():
        if name in user and counts_the_kernel:
            shares = user[name][1]
            in_user = known(shares.mean() * max(len(shares), node.cpus or np.nan))
            node.in_kernel = None if in_user is None else max(0.0, node.busy - in_user)
        if name in (used or user):
            block, shares = (used or user)[name]
            # Where Slurm does not confine jobs, these are the whole node's.
            if block.key.scope == "hwthread" and len(shares) == node.cpus and not np.isnan(shares).any():
                threads[name] = dict(zip(block.ids, shares.tolist(), strict=True))
                node.by_core = _by_core(course, block, threads[name])
            elif block.key.scope == "core" and len(shares) == node.cores and not np.isnan(shares).any():
                count = (node.cpus or 0) // len(shares)
                node.by_core = [
                    _core_of(*core, count) for core in zip(block.ids, shares.tolist(), strict=True)
                ]
    return threads


def _add_counters(
    course: Course, span: slice, nodes: dict[str, NodeWork], threads: dict[str, _Shares]
) -> None:
    clock, ipc, vectorized, flops, bandwidth = (
        _means(course, span, metric)
        for metric in ("clock", "ipc", "vectorization_ratio", "flops_any", "mem_bw")
    )
    for name, node in nodes.items():
        shares = threads.get(name, {})
        node.clock, node.ipc, node.vectorized = (
            _where_it_worked(*means[name], shares) if name in means else None
            for means in (clock, ipc, vectorized)
        )
        if name in flops and not np.isnan(flops[name][1]).all():
            node.flops = float(np.nansum(flops[name][1]))
        if name in bandwidth and (node.is_alone or _holds_its_sockets(course, bandwidth[name][0], shares)):
            node.memory_bandwidth = known(bandwidth[name][1].sum())


def _by_core(course: Course, block: Block, shares: _Shares) -> list[Core]:
    topology = course.series.topologies.get(block.key.node)
    if topology is None or not has_scope(block, "core", topology):
        return [
            Core(name, (share,)) for name, share in shares.items() if course.measured.threads_per_core == 1
        ]
    cores: dict[int, list[float]] = defaultdict(list)
    for thread in topology.threads:
        if (share := shares.get(str(thread.id))) is not None:
            cores[thread.core].append(share)
    return [Core(str(core), tuple(cores[core])) for core in sorted(cores)]


def _core_of(name: str, share: float, threads: int) -> Core:
    """From the mean of its threads. The work is taken to be on as few of them as it needs."""
    return Core(name, tuple([min(1.0, max(0.0, share * threads - thread)) for thread in range(threads)]))


def _where_it_worked(block: Block, values: Table, shares: _Shares) -> float | None:
    """An idle thread's clock or ratio says nothing of the work."""
    is_by_thread = bool(shares) and block.key.scope == "hwthread"
    weights = np.array([shares.get(name, 0) if is_by_thread else 1 for name in block.ids])
    return known(np.nansum(values * weights) / weights[~np.isnan(values)].sum())


def _holds_its_sockets(course: Course, block: Block, shares: _Shares) -> bool:
    topology = course.series.topologies.get(block.key.node)
    if topology is None or block.key.scope != "socket":
        return False
    on_sockets = sum(str(thread.socket) in block.ids for thread in topology.threads)
    return len(shares) >= _MOST_OF_A_SOCKET * on_sockets > 0


def _add_metadata(course: Course, span: slice, nodes: dict[str, NodeWork], limits: Limits) -> None:
    """Of each node's busiest file system."""
    rates: dict[tuple[str, str], dict[str, Table]] = defaultdict(dict)
    for metric in ("fs_accesses", "fs_open", "fs_close", "fs_create"):
        for block in course.series.of(metric):
            if block.key.node in nodes:
                rates[block.key.node, block.key.device][metric] = np.nan_to_num(
                    course.grid.rows([block])[0, span].astype(np.float64)
                )
    for (name, device), by_metric in rates.items():
        apart = by_metric.get("fs_open", 0) + by_metric.get("fs_close", 0)
        total = np.maximum(by_metric.get("fs_accesses", 0), apart) + by_metric.get("fs_create", 0)
        is_high = total >= limits.metadata_rate
        if is_high.any():
            found = Metadata(
                device.partition(":")[2] or device, float(total[is_high].mean()), float(is_high.mean())
            )
            nodes[name].metadata = max(
                nodes[name].metadata or found, found, key=lambda one: one.share_of_time
            )
