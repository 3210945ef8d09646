"""One module per finding. Each is a pure function that speaks to the job's owner."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from jobgauge.analysis.findings.bad_pinning import bad_pinning
from jobgauge.analysis.findings.cost import wasted_in_words, weight
from jobgauge.analysis.findings.finding import Finding
from jobgauge.analysis.findings.gpu_hung import gpu_hung
from jobgauge.analysis.findings.gpu_starved import gpu_starved
from jobgauge.analysis.findings.idle_cpus import idle_cpus
from jobgauge.analysis.findings.idle_gpus import idle_gpus
from jobgauge.analysis.findings.idle_nodes import idle_nodes
from jobgauge.analysis.findings.io_bound import io_bound
from jobgauge.analysis.findings.load_imbalance import load_imbalance
from jobgauge.analysis.findings.low_gpu_use import low_gpu_use
from jobgauge.analysis.findings.low_vectorization import low_vectorization
from jobgauge.analysis.findings.memory_bound import memory_bound
from jobgauge.analysis.findings.memory_growth import may_reach_the_limit, memory_growth
from jobgauge.analysis.findings.memory_overrequest import memory_overrequest
from jobgauge.analysis.findings.metadata_storm import metadata_storm
from jobgauge.analysis.findings.near_memory_limit import near_memory_limit
from jobgauge.analysis.findings.of_command import of_command
from jobgauge.analysis.findings.out_of_memory import out_of_memory
from jobgauge.analysis.findings.oversubscription import oversubscription
from jobgauge.analysis.findings.serial_code import serial_code
from jobgauge.analysis.findings.slow_node import slow_node
from jobgauge.analysis.findings.slow_start import slow_start
from jobgauge.analysis.findings.stalled import stalled
from jobgauge.analysis.findings.time_overrequest import time_overrequest
from jobgauge.analysis.findings.timeout import timeout
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.usage.coverage import ran_to_completion
from jobgauge.analysis.work.accounted import accounted_work
from jobgauge.analysis.work.summary import Work
from jobgauge.model.job import UNKNOWN_STATE

# Why its CPUs or GPUs did less than they could. One cause gives one finding, so the first that fits stands.
_CAUSES = (
    idle_nodes,
    bad_pinning,
    metadata_storm,
    gpu_starved,
    oversubscription,
    io_bound,
    slow_node,
    serial_code,
    load_imbalance,
    idle_cpus,
    memory_bound,
    low_vectorization,
)
# Totals show no cause, and lists judge thousands of them.
_CAUSES_WITHOUT_NODES = (serial_code, idle_cpus)
# The rest of a run might have needed what its first part left unused.
_MAY_PASS = ("idle-cpus", "serial-code", "load-imbalance", "low-gpu-use", "idle-nodes")


def is_judged(measured: MeasuredJob, limits: Limits) -> bool:
    job = measured.job
    is_seen = job.recording.is_whole if job.recording else job.state != UNKNOWN_STATE
    return is_seen and job.elapsed_s is not None and job.elapsed_s >= limits.min_runtime


def find(measured: MeasuredJob, limits: Limits) -> list[Finding]:
    """The costliest first."""
    found = [one for one in _all(measured, limits) if one and one.id not in limits.disabled_findings]
    found.sort(key=lambda finding: weight(finding, measured), reverse=True)
    return [_completed(finding, measured, limits) for finding in found]


def _all(measured: MeasuredJob, limits: Limits) -> Iterator[Finding | None]:
    job = measured.job
    if not is_judged(measured, limits):  # a kill is a fact, however soon it came
        yield from (out_of_memory(Work(measured, "accounting", 0, None)), timeout(measured))
        return
    work = _work_of(measured, limits)
    yield None if work.stall or work.hang else timeout(measured)
    yield from (stalled(work), gpu_hung(work), slow_start(work), idle_gpus(work))
    causes = _CAUSES if work.nodes else _CAUSES_WITHOUT_NODES
    cause = _first((rule(work, limits) for rule in causes), limits)
    yield cause
    if cause is None or cause.id in ("idle-cpus", "idle-nodes", "serial-code"):
        yield low_gpu_use(work, limits)
    memory = _first((out_of_memory(work), memory_growth(work), near_memory_limit(work, limits)), limits)
    yield memory
    # A job that was cut short may not have reached the part that needs what it asked for.
    if ran_to_completion(job):
        is_needed = memory and (memory.id != "memory-growth" or may_reach_the_limit(measured.job, memory))
        yield None if is_needed else memory_overrequest(measured, limits)
        # The time limit is the whole job's, so it is never too long for a command.
        yield None if job.recording else time_overrequest(measured, limits)


def _first(findings: Iterable[Finding | None], limits: Limits) -> Finding | None:
    return next((one for one in findings if one and one.id not in limits.disabled_findings), None)


def _work_of(measured: MeasuredJob, limits: Limits) -> Work:
    if not measured.series.blocks:
        return accounted_work(measured)
    from jobgauge.analysis.work.sampled import sampled_work

    return sampled_work(measured, limits)


def _completed(finding: Finding, measured: MeasuredJob, limits: Limits) -> Finding:
    job, site = measured.job, limits.advice.get(finding.id)
    may_pass = finding.id in _MAY_PASS and not ran_to_completion(job) and job.state != "TIMEOUT"
    finding = replace(
        finding,
        severity="note" if may_pass else finding.severity,
        cost=finding.cost or wasted_in_words(finding),
        site_advice=site.text if site else None,
        link=site.link if site else None,
    )
    return of_command(finding, job) if job.recording else finding
