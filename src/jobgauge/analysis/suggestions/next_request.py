"""Which finding changes which part of a request, and which forbids that."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from jobgauge.analysis.findings.finding import Evidence, Finding
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.suggestions.fewer_cpus import FewerCpus, fewer_cpus, waits_with_one_thread
from jobgauge.analysis.suggestions.fewer_gpus import fewer_gpus
from jobgauge.analysis.suggestions.fewer_nodes import fewer_nodes
from jobgauge.analysis.suggestions.job_options import gets_whole_nodes, memory_option
from jobgauge.analysis.suggestions.less_memory import (
    MemoryRequest,
    far_less_memory,
    less_memory,
    memory_for_fewer,
)
from jobgauge.analysis.suggestions.more_cpus import more_cpus
from jobgauge.analysis.suggestions.more_memory import more_memory, outgrows_its_limit
from jobgauge.analysis.suggestions.resized import Resized
from jobgauge.analysis.suggestions.rounding import MIB
from jobgauge.analysis.suggestions.time_limit import less_time, more_time
from jobgauge.analysis.suggestions.unasked_memory import came_unasked
from jobgauge.analysis.usage.coverage import ran_to_completion

# Once their cause is mended, the job needs the CPUs that idled.
_KEEP_CPUS = ("oversubscription", "bad-pinning", "load-imbalance", "slow-node", "gpu-starved")
_KEEP_MEMORY = ("memory-growth", "near-memory-limit")
# It never did the rest of its work, and more time would only be more waiting.
_STOPPED = ("stalled", "gpu-hung")


class NextRequest(NamedTuple):
    options: dict[str, object]  # for nodes, tasks, CPUs and GPUs
    memory: MemoryRequest | None
    time_limit_s: int | None
    # The whole job's, changed or not.
    nodes: int | None
    cpus: int | None
    given_cpus: int | None  # Slurm gives whole cores
    gpus: int | None
    memory_bytes: int | None


class _Case(NamedTuple):
    measured: MeasuredJob
    findings: Mapping[str, Finding]
    limits: Limits

    def has(self, *finding_ids: str) -> bool:
        return not self.findings.keys().isdisjoint(finding_ids)

    def evidence(self, finding_id: str) -> Evidence | None:
        return self.findings[finding_id].evidence if finding_id in self.findings else None

    @property
    def may_shrink(self) -> bool:
        """A job that was cut short, or still runs, may not have reached the part that needs it all."""
        return ran_to_completion(self.measured.job) and not self.has("out-of-memory")


def next_request(measured: MeasuredJob, findings: list[Finding], limits: Limits) -> NextRequest:
    case = _Case(measured, {finding.id: finding for finding in findings}, limits)
    on_fewer_nodes = _nodes(case) or Resized(measured, {})
    before = on_fewer_nodes.measured
    after, options = _each_node(case, before) or Resized(before, {})
    cpus = fewer_cpus(after, limits) if _has_spare_cpus(case) else None
    time_limit_s = _time(case, cpus)
    memory = _more_memory(case, after, cpus, time_limit_s) or _no_more_memory(case, before, after, cpus)
    per_core = measured.threads_per_core or 1
    return NextRequest(
        on_fewer_nodes.options | options | (cpus.options if cpus else {}),
        memory,
        time_limit_s,
        nodes=after.job.nodes,
        cpus=cpus.cpus if cpus else after.job.cpus,
        given_cpus=math.ceil(cpus.cpus / per_core) * per_core if cpus else after.job.cpus,
        gpus=after.job.gpus,
        memory_bytes=memory.total if memory else after.job.memory_bytes,
    )


def _nodes(case: _Case) -> Resized | None:
    idle = case.evidence("idle-nodes")
    return fewer_nodes(case.measured, idle) if idle and case.may_shrink else None


def _each_node(case: _Case, measured: MeasuredJob) -> Resized | None:
    """Fewer GPUs, more CPUs, or both."""
    if gets_whole_nodes(case.measured):
        return None
    idle, starved = case.evidence("idle-gpus"), case.evidence("gpu-starved")
    fewer = fewer_gpus(measured, idle, case.measured.job.nodes) if idle and case.may_shrink else None
    if not starved or "cpu_share" not in starved.figures:
        return fewer
    more = more_cpus(fewer.measured if fewer else measured)
    return Resized(more.measured, fewer.options | more.options) if fewer and more else fewer or more


def _has_spare_cpus(case: _Case) -> bool:
    if not case.may_shrink or case.has(*_KEEP_CPUS) or gets_whole_nodes(case.measured):
        return False
    if case.has("io-bound"):
        return bool(case.findings["io-bound"].wasted_cpu_hours) and waits_with_one_thread(case.measured)
    return case.has("idle-cpus", "serial-code")


def _time(case: _Case, cpus: FewerCpus | None) -> int | None:
    if case.has(*_STOPPED):
        return None
    if case.has("timeout"):
        return more_time(case.measured.job)
    return less_time(case.measured.job, cpus) if case.has("time-overrequest") and case.may_shrink else None


def _more_memory(
    case: _Case, after: MeasuredJob, cpus: FewerCpus | None, time_limit_s: int | None
) -> MemoryRequest | None:
    growth, longer_run_s = case.evidence("memory-growth"), time_limit_s if case.has("timeout") else None
    if case.has("out-of-memory") or (growth and outgrows_its_limit(after.job, growth, longer_run_s)):
        return more_memory(after, cpus, is_far_short=True)
    # Growth takes the place of near-memory-limit where both hold.
    limit, use = growth and growth.figures.get("limit_bytes"), after.memory
    has_grown_near = limit and use and use.on_one_node >= case.limits.near_limit_threshold * limit
    return (
        more_memory(after, cpus, is_far_short=False)
        if has_grown_near or case.has("near-memory-limit")
        else None
    )


def _no_more_memory(
    case: _Case, before: MeasuredJob, after: MeasuredJob, cpus: FewerCpus | None
) -> MemoryRequest | None:
    given, option = after.job.memory_bytes, memory_option(after.job)
    if not given or given < MIB * max(after.job.nodes or 1, after.job.gpus or 1):  # --mem=0 asks for all
        return None
    has_more_workers = (after.job.cpus or 0) > (before.job.cpus or 0)
    may_shrink = case.may_shrink and not case.has(*_KEEP_MEMORY) and not has_more_workers
    is_too_much = may_shrink and case.has("memory-overrequest")
    would_lose_some = (cpus and option in (None, "mem-per-cpu")) or (
        after.job.gpus != before.job.gpus and option in (None, "mem-per-gpu")
    )
    if would_lose_some or cpus:
        # No one is blamed for memory that came unasked, but a smaller job need not ask for it all.
        if may_shrink and came_unasked(case.measured, case.limits):
            is_too_much = far_less_memory(after, case.limits) is not None
        return memory_for_fewer(after, cpus, is_too_much) if would_lose_some or is_too_much else None
    less = less_memory(after) if is_too_much else None
    return less.request if less and less.request.total < given else None
