"""A request for memory that covers the job's need, in the option that the job itself used if that is safe."""

import math
from dataclasses import dataclass

from jobgauge.analysis.limits import Limits
from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.suggestions.fewer_cpus import FewerCpus
from jobgauge.analysis.suggestions.job_options import gpus_on_each_node, memory_option
from jobgauge.analysis.suggestions.rounding import (
    MIB,
    round_memory,
    safe_memory,
    sbatch_size,
    with_memory_headroom,
)

_LEAST_SAVING_PER_NODE = 256 * MIB


@dataclass(frozen=True)
class MemoryRequest:
    option: str
    amount: int
    per_node: int  # on the fullest node
    total: int  # over all nodes

    @property
    def options(self) -> dict[str, object]:
        return {self.option: sbatch_size(self.amount)}


@dataclass(frozen=True)
class LessMemory:
    request: MemoryRequest
    needed: float  # over all nodes, if each is given what the neediest needs

    @property
    def follows_cpus(self) -> bool:
        return self.request.option == "mem-per-cpu"


def far_less_memory(measured: MeasuredJob, limits: Limits) -> LessMemory | None:
    """Only where the job needed so little of its memory that a change is worth making."""
    job, less = measured.job, less_memory(measured)
    if less is None or not job.memory_bytes or not job.nodes:
        return None
    saves_enough = job.memory_bytes - less.request.total >= _LEAST_SAVING_PER_NODE * job.nodes
    return less if saves_enough and less.needed < limits.memory_threshold * job.memory_bytes else None


def less_memory(measured: MeasuredJob) -> LessMemory | None:
    """For the same CPUs as before. It is for the caller to see whether it saves anything."""
    job, use = measured.job, measured.memory
    if use is None or not use.is_whole or not job.nodes:
        return None
    if not _follows_cpus(measured):
        gpus = gpus_on_each_node(job) if memory_option(job) == "mem-per-gpu" else None
        amount = (
            round_memory(with_memory_headroom(use.per_node) / gpus) if gpus else safe_memory(use.per_node)
        )
        request = _alike("mem-per-gpu" if gpus else "mem", amount, gpus or 1, job.nodes)
        return LessMemory(request, use.per_node * job.nodes)
    if not use.per_cpu or not job.cpus:
        return None
    # Slurm multiplies by the CPUs that it gave, or by fewer under --threads-per-core.
    fewest, most = measured.requested_cpus, job.cpus
    if job.memory_per_cpu_bytes and job.memory_bytes:
        fewest = most = min(job.cpus, max(1, round(job.memory_bytes / job.memory_per_cpu_bytes)))
    needed = use.per_cpu * job.cpus
    amount = round_memory(with_memory_headroom(needed / job.nodes) * job.nodes / fewest)
    fullest = max(measured.spread.counts, default=math.ceil(job.cpus / job.nodes))
    per_node = amount * math.ceil(fullest * most / job.cpus)
    return LessMemory(MemoryRequest("mem-per-cpu", amount, per_node, amount * most), needed)


def memory_for_fewer(measured: MeasuredJob, cpus: FewerCpus | None, is_too_much: bool) -> MemoryRequest:
    """Memory that came with CPUs or GPUs must not leave with them. `measured` already has the fewer GPUs."""
    job, use, nodes = measured.job, measured.memory, measured.job.nodes or 1
    given = (job.memory_bytes or 0) // nodes // MIB * MIB
    wanted = min(given, with_memory_headroom(use.per_node)) if use and is_too_much else given
    option, count = memory_option(job), None
    if option == "mem-per-gpu":
        count = gpus_on_each_node(job)
    # A task with half a core may be charged for one thread or for both, so only --mem is exact there.
    elif option == "mem-per-cpu" and cpus and cpus.cpus_of_each % (measured.threads_per_core or 2) == 0:
        count = cpus.cpus // nodes
    if option and count:
        for amount in (round_memory(wanted / count), math.ceil(wanted / count / MIB) * MIB):
            if amount * count <= given:
                return _alike(option, amount, count, nodes)
        if option == "mem-per-gpu":  # short by less than a MiB for each GPU
            return _alike(option, given // count // MIB * MIB, count, nodes)
    return _alike("mem", min(given, round_memory(wanted)), 1, nodes)


def _follows_cpus(measured: MeasuredJob) -> bool:
    job, use, option = measured.job, measured.memory, memory_option(measured.job)
    if use is None or use.assumes_even_spread:
        return True  # no figure per node is safe
    if option in ("mem", "mem-per-gpu") or not use.per_cpu:
        return False
    # Accounting does not tell the option. Over several nodes, tasks may fall otherwise next time.
    return option == "mem-per-cpu" or (job.nodes != 1 and measured.requested_cpus == job.cpus)


def _alike(option: str, amount: int, count: int, nodes: int) -> MemoryRequest:
    """The same on every node, where Slurm multiplies the amount by `count`."""
    return MemoryRequest(option, amount, amount * count, amount * count * nodes)
