"""A larger request for memory, after a job reached its limit or came close."""

import math

from jobgauge.analysis.findings.finding import Evidence
from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.suggestions.fewer_cpus import FewerCpus
from jobgauge.analysis.suggestions.job_options import memory_option
from jobgauge.analysis.suggestions.less_memory import MemoryRequest, memory_for_fewer
from jobgauge.analysis.suggestions.rounding import MIB, round_memory, with_memory_headroom
from jobgauge.analysis.usage.steps import was_killed_for_memory
from jobgauge.model.job import Job, Step

_FACTOR = 2  # a kill does not show how much was missing
_ROUNDING = 0.01


def more_memory(measured: MeasuredJob, cpus: FewerCpus | None, is_far_short: bool) -> MemoryRequest | None:
    """None if its nodes have no more, or if the limit was not the job's."""
    job = measured.job
    if not job.memory_bytes or not job.nodes or _ran_into_own_limit(job):
        return None
    option, had, count = _as_asked(measured, job.memory_bytes, job.nodes)
    if cpus and option == "mem-per-cpu":
        kept = memory_for_fewer(measured, cpus, is_too_much=False)
        option, had, count = kept.option, kept.amount, kept.per_node // kept.amount
    seen = measured.memory.on_one_node if measured.memory and measured.memory.source == "agent" else 0
    # Where nothing enforces the limit, a job can need more than it had.
    wanted = max(with_memory_headroom(max(had * count, seen)), _FACTOR * had * count if is_far_short else 0)
    amount = round_memory(wanted / count)
    if job.site and job.site.node_memory_bytes:
        amount = min(amount, job.site.node_memory_bytes // count // MIB * MIB)
    total = round(job.memory_bytes * amount / had)
    return MemoryRequest(option, amount, amount * count, total) if amount > had else None


def outgrows_its_limit(job: Job, growth: Evidence, run_s: int | None) -> bool:
    """Whether memory that keeps growing would reach the limit within a run of that length."""
    limit_time = growth.figures.get("limit_time")
    return bool(limit_time and run_s and job.start_time and limit_time <= job.start_time + run_s)


def _ran_into_own_limit(job: Job) -> bool:
    """Whether every step that was killed had asked for less than the job had, as `srun --mem` does."""
    killed = [step for step in job.steps if was_killed_for_memory(step) and step.step_id != "extern"]
    return bool(killed) and all(_has_own_limit(job, step) for step in killed)


def _has_own_limit(job: Job, step: Step) -> bool:
    limit, given, option = step.memory_bytes, job.memory_bytes, memory_option(job)
    if not limit or not given or step.step_id in ("batch", "interactive"):
        return False
    if limit / (step.nodes or 1) >= (1 - _ROUNDING) * given / (job.nodes or 1):
        return False
    # Otherwise a step gets the job's amount for each of its own CPUs or GPUs.
    if option == "mem-per-gpu":
        gpus = limit * (job.gpus or 1) / given
        return not math.isclose(gpus, round(gpus), rel_tol=_ROUNDING)
    if option == "mem":
        return True
    return bool(step.cpus and job.cpus and limit / step.cpus < (1 - _ROUNDING) * given / job.cpus)


def _as_asked(measured: MeasuredJob, given: int, nodes: int) -> tuple[str, float, int]:
    """The option, its amount, and by how much Slurm multiplies that on the fullest node."""
    job, option = measured.job, memory_option(measured.job)
    if option == "mem-per-gpu" and job.gpus:
        return option, given / job.gpus, math.ceil(job.gpus / nodes)
    # Where the option is unknown, the first node shows whether each had the same amount.
    first = next((step for step in job.steps if step.step_id == "batch"), Step("batch"))
    is_uneven = first.memory_bytes and not math.isclose(first.memory_bytes, given / nodes, rel_tol=_ROUNDING)
    if job.cpus and (option == "mem-per-cpu" or (option is None and is_uneven)):
        fullest = max(*measured.spread.counts, first.cpus or 0, math.ceil(job.cpus / nodes))
        # Under --threads-per-core, Slurm counts only the threads in use.
        each = job.memory_per_cpu_bytes or given / job.cpus
        return "mem-per-cpu", each, max(1, round(fullest * given / job.cpus / each))
    return "mem", given / nodes, 1
