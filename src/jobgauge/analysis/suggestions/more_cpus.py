"""A larger request for CPUs, for GPUs that waited for them."""

from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.suggestions.job_options import gpus_on_each_node, memory_option, request_of
from jobgauge.analysis.suggestions.resized import Resized
from jobgauge.analysis.usage.steps import launched_steps

_FACTOR = 2  # full CPUs do not show how many more are needed


def more_cpus(measured: MeasuredJob) -> Resized | None:
    """As many as fit on its nodes, with any memory that follows them."""
    job, counts = measured.job, measured.spread.counts
    if job.whole_nodes or not job.cpus or not job.nodes or len(counts) != 1:
        return None
    had, follows_cpus = counts[0], memory_option(job) == "mem-per-cpu"
    most = _FACTOR * had
    if job.site:
        most = min(most, job.site.node_cpus or most)
        if follows_cpus and job.memory_bytes and job.site.node_memory_bytes:
            most = min(most, job.site.node_memory_bytes * job.cpus // job.memory_bytes)
    if request_of(job).cpus_per_gpu:
        option, holders = "cpus-per-gpu", gpus_on_each_node(job)
    else:
        option, holders = "cpus-per-task", _tasks_on_each_node(measured)
    if not holders or most // holders * holders <= had:
        return None
    each = most // holders
    cpus = each * holders * job.nodes
    memory = job.memory_bytes * cpus // job.cpus if follows_cpus and job.memory_bytes else job.memory_bytes
    resized = measured._replace(spread=measured.spread._replace(counts=(each * holders,), by_node={}))
    return Resized.of(resized, {option: each}, cpus=cpus, memory_bytes=memory)


def _tasks_on_each_node(measured: MeasuredJob) -> int | None:
    job = measured.job
    tasks = job.tasks or max((step.tasks or 0 for step in launched_steps(job)), default=0)
    return tasks // job.nodes if job.nodes and tasks % job.nodes == 0 else None
