"""A job's work as far as totals tell it: those of accounting, of jobstats, or of too few samples."""

from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.usage import caveats
from jobgauge.analysis.usage.coverage import jobstats_spans_the_run, steps_reached_every_node
from jobgauge.analysis.usage.gpu_kinds import has_only_mig
from jobgauge.analysis.work.allocation import cores_of, memory_limit_on
from jobgauge.analysis.work.summary import GpuWork, Memory, NodeWork, Work
from jobgauge.model.job import NodeUsage


def accounted_work(measured: MeasuredJob) -> Work:
    job, cpu = measured.job, measured.cpu
    work = Work(
        measured,
        source=cpu.source if cpu else "accounting",
        seconds=job.elapsed_s or 0,
        busy=cpu.busy if cpu and cpu.is_whole else None,
        gpu_bound=_gpu_bound(measured) if measured.gpu else None,
    )
    if job.jobstats and work.seconds and jobstats_spans_the_run(job):
        _add_jobstats(work, job.jobstats.nodes)
    return work


def _gpu_bound(measured: MeasuredJob) -> float | None:
    job, share = measured.job, measured.gpu and measured.gpu.share
    is_of_all_steps = share and share.caveat in (caveats.GPU_ACCOUNTED, caveats.GPU_ZERO)
    return (
        share.value if share and is_of_all_steps and job.has_ended and steps_reached_every_node(job) else None
    )


def _add_jobstats(work: Work, nodes: tuple[NodeUsage, ...]) -> None:
    measured = work.measured
    # Its summary has a zero also for a node whose exporter was down, but then no memory either.
    work.nodes = [
        NodeWork(
            node.node,
            node.cpus,
            cores_of(measured, node.cpus) if node.cpus else None,
            node.cpu_seconds / work.seconds,
        )
        for node in nodes
        if node.cpu_seconds is not None and (node.cpu_seconds or node.memory_peak_bytes)
    ]
    work.memory = [
        Memory(node.node, node.memory_peak_bytes, node.memory_bytes or memory_limit_on(measured, node.node))
        for node in nodes
        if node.memory_peak_bytes
    ]
    if not has_only_mig(measured.job.allocated_tres):
        work.gpus = [
            GpuWork(node.node, gpu.index, min(1.0, gpu.busy))
            for node in nodes
            for gpu in node.gpus
            if gpu.busy is not None
        ]
    if work.nodes or work.gpus:
        work.source = "jobstats"
