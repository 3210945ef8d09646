"""A job together with what is known of its usage: the input of every finding."""

from dataclasses import replace
from typing import NamedTuple

from jobgauge.analysis.suggestions.spread import Spread, spread_of
from jobgauge.analysis.usage.cpu import CpuUse, combined_cpu, measure_cpu
from jobgauge.analysis.usage.gpu import measure_gpu
from jobgauge.analysis.usage.gpu_use import GpuUse
from jobgauge.analysis.usage.memory import measure_memory
from jobgauge.analysis.usage.memory_use import MemoryUse
from jobgauge.analysis.usage.origin import judged_series
from jobgauge.model.job import Job, Jobstats
from jobgauge.series.block import JobSeries


class MeasuredJob(NamedTuple):
    job: Job
    cpu: CpuUse | None
    memory: MemoryUse | None
    gpu: GpuUse | None
    spread: Spread
    threads_per_core: int | None
    series: JobSeries

    @property
    def hours(self) -> float:
        return (self.job.elapsed_s or 0) / 3600

    @property
    def requested_cpus(self) -> int:
        """Slurm gives whole cores or whole nodes, and so may give more than this. 0 if unknown."""
        given = self.job.cpus or 0
        return min(given, self.job.requested_tres.get("cpu") or given)


def measure(job: Job, series: JobSeries) -> MeasuredJob:
    if job.jobstats and None in (job.cpus, job.memory_bytes, job.gpus):
        job = _with_allocation_from(job.jobstats, job)
    if not job.nodes and (nodes := _implied_nodes(job)):
        job = replace(job, nodes=nodes)
    threads = job.threads_per_core or None
    for topology in series.topologies.values():
        threads = max(threads or 0, topology.threads_per_core or 0) or None
    series = judged_series(job, series)
    spread = spread_of(job, series)
    measured = MeasuredJob(
        job,
        measure_cpu(job, series),
        measure_memory(job, series, spread),
        measure_gpu(job, series),
        spread,
        threads,
        series,
    )
    return _with_hardware_use(measured) if series.sources or (series.blocks and job.is_archived) else measured


def _with_hardware_use(measured: MeasuredJob) -> MeasuredJob:
    """It speaks only where the job's own counters do not."""
    from jobgauge.analysis.usage.hardware_use import cpu_from_shares, memory_from_samples

    cpu, memory = measured.cpu, measured.memory
    if not measured.series.at_any_scope("cpu_time"):
        cpu = combined_cpu(measured.job, cpu_from_shares(measured), cpu)
    if not (memory and memory.is_whole) and (sampled := memory_from_samples(measured)):
        memory = sampled if memory is None or sampled.peak > memory.at_most else memory
    return measured._replace(cpu=cpu, memory=memory)


def _implied_nodes(job: Job) -> int | None:
    if job.node_names:
        return len(job.node_names)
    # The batch step holds the job's CPUs on its first node.
    first_node = next((step.cpus for step in job.steps if step.step_id == "batch"), None)
    if job.cpus and job.cpus in (1, first_node):
        return 1
    summarised = job.jobstats.nodes if job.jobstats else ()
    return len(summarised) if sum(node.cpus or 0 for node in summarised) == job.cpus else None


def _with_allocation_from(summary: Jobstats, job: Job) -> Job:
    """For output with little more than the AdminComment column."""
    nodes = summary.nodes
    if not nodes or len(nodes) < (job.nodes or len(job.node_names)):
        return job
    cpus, memory = [node.cpus or 0 for node in nodes], [node.memory_bytes or 0 for node in nodes]
    if job.cpus and all(cpus) and job.cpus != sum(cpus):
        return job  # it lacks a node, or shows whole nodes where jobs are not confined
    return replace(
        job,
        cpus=job.cpus or (sum(cpus) if all(cpus) else None),
        memory_bytes=job.memory_bytes or (sum(memory) if all(memory) else None),
        gpus=job.gpus or sum(len(node.gpus) for node in nodes) or job.gpus,
    )
