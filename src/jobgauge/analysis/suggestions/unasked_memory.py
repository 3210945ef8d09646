"""Memory that a job did not choose: it came with whole nodes, or by default."""

from dataclasses import replace

from jobgauge.analysis.limits import Limits
from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.suggestions.job_options import (
    gets_whole_nodes,
    memory_option,
    more_nodes_than_asked,
    request_of,
)
from jobgauge.analysis.suggestions.less_memory import far_less_memory
from jobgauge.analysis.suggestions.rounding import MIB
from jobgauge.analysis.usage.gpu import gpus_to_feed

_ROUNDING = 1.01  # of saved sizes such as 62.50G


def came_unasked(measured: MeasuredJob, limits: Limits) -> bool:
    return _came_with_nodes(measured, limits) or _came_by_default(measured, limits)


def _came_with_nodes(measured: MeasuredJob, limits: Limits) -> bool:
    if gets_whole_nodes(measured) or _exceeds_its_request(measured, limits):
        return True
    job = measured.job
    if not job.whole_nodes:
        return False
    most = job.site and job.site.node_memory_bytes
    has_all_memory = most and (job.memory_bytes or 0) >= most * (job.nodes or 1)
    return bool(has_all_memory) or not _could_share_its_nodes(measured, limits)


def _could_share_its_nodes(measured: MeasuredJob, limits: Limits) -> bool:
    """Beside a job that needs every CPU, no other could have used the memory."""
    job, cpu = measured.job, measured.cpu
    if cpu is None or cpu.busy is None or not cpu.is_whole or gpus_to_feed(job):
        return False
    return cpu.busy < limits.cpu_threshold * (job.cpus or 0) / (measured.threads_per_core or 2)


def _exceeds_its_request(measured: MeasuredJob, limits: Limits) -> bool:
    job = measured.job
    asked = job.requested_tres.get("mem", 0) * more_nodes_than_asked(job)
    if not asked or (job.memory_bytes or 0) <= _ROUNDING * asked:
        return False
    if memory_option(job) == "mem-per-gpu" or request_of(job).cpus_per_gpu:
        return False  # Slurm leaves what follows the GPUs out of the request
    # A large amount for each CPU is not excused by the second thread of each core.
    is_from_cores = (job.memory_bytes or 0) <= _ROUNDING * asked * (measured.threads_per_core or 2)
    as_asked = measured._replace(job=replace(job, memory_bytes=round(asked)))
    return not (is_from_cores and far_less_memory(as_asked, limits))


def _came_by_default(measured: MeasuredJob, limits: Limits) -> bool:
    job = measured.job
    # The setting comes first, since a site's submit plugin fills in a default as if the user had.
    if per_cpu := limits.default_memory_per_cpu * MIB:
        given = job.memory_bytes or 0
        defaults = (per_cpu * cpus for cpus in (job.cpus or 0, measured.requested_cpus))
        if any(default / _ROUNDING <= given <= default * _ROUNDING for default in defaults):
            return True
    sets_memory = request_of(job).sets_memory
    return bool(job.site and job.site.memory_is_default) if sets_memory is None else not sets_memory
