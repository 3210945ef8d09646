"""The sentence that opens a report."""

from dataclasses import dataclass
from typing import Literal

from jobgauge.analysis.findings import is_judged
from jobgauge.analysis.findings.finding import Finding
from jobgauge.analysis.history.slurm_terms import exit_in_words, reason_in_words, state_in_words
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.usage.coverage import has_started, ran_out_of_memory, ran_to_completion
from jobgauge.analysis.usage.gpu_kinds import count_shards
from jobgauge.analysis.wording import counted, duration, exact_duration, listed, number, size_range
from jobgauge.analysis.work.summary import IDLE_CPUS
from jobgauge.model.job import UNKNOWN_STATE, Job, Recording

Level = Literal["good", "note", "warning", "failed", "active", "unknown"]
# For a finding that is no excess of a resource. Each follows "it".
_FAULTS = {
    "serial-code": "ran on one CPU",
    "oversubscription": "ran more threads than it had CPUs",
    "bad-pinning": "crowded its threads onto a few cores",
    "load-imbalance": "spread its work unevenly",
    "slow-node": "was held back by a slow node",
    "out-of-memory": "lost a process for lack of memory",
    "near-memory-limit": "had little or no memory to spare",
    "memory-growth": "kept growing in memory",
    "stalled": "stalled",
    "slow-start": "took long to start",
    "idle-gpus": "left GPUs idle",
    "low-gpu-use": "made little use of its GPUs",
    "gpu-starved": "kept its GPUs waiting",
    "gpu-hung": "hung on a GPU",
    "io-bound": "waited for files",
    "metadata-storm": "opened too many files",
    "memory-bound": "waited for main memory",
    "low-vectorization": "made little use of vector instructions",
}
# For any number of jobs, where the above is missing or fits only one.
_FAULTS_OF_ANY = _FAULTS | {
    "oversubscription": "ran more threads than CPUs",
    "bad-pinning": "crowded threads onto a few cores",
    "load-imbalance": "spread work unevenly",
    "slow-node": "had a slow node",
    "low-gpu-use": "made little use of GPUs",
    "gpu-starved": "kept GPUs waiting",
    "idle-cpus": "left CPUs idle",
    "idle-nodes": "left nodes idle",
    "memory-overrequest": "asked for too much memory",
    "time-overrequest": "asked for too much time",
    "timeout": "ran out of time",
}
_MOST_FAULTS = 2
_RESOURCES: tuple[str, ...] = ("nodes", "CPUs", "memory", "time")
_LEFT_UNSEEN = "Left the queue unseen: Slurm has not said how it ended."
_STATE_NOT_GIVEN = "The saved output does not give its state, so it is not judged."
_NEXT_STEP = {
    "OUT_OF_MEMORY": "Ask for more memory next time.",
    "TIMEOUT": "Ask for more time next time, or save checkpoints.",
}


@dataclass(frozen=True)
class Verdict:
    level: Level
    text: str


def verdict_on(measured: MeasuredJob, findings: list[Finding], limits: Limits) -> Verdict:
    job = measured.job
    if job.recording:
        return _on_command(measured, job.recording, findings, limits)
    if job.state == UNKNOWN_STATE:
        return Verdict("unknown", _LEFT_UNSEEN if job.verified else _STATE_NOT_GIVEN)
    if has_started(job) is False:
        return _unstarted(job)
    if job.is_active:
        return _on_running(measured, findings)
    if not ran_to_completion(job):
        return _on_cut_short(job, findings)
    if findings:
        return Verdict(_level(findings), f"Completed, but {_faults(findings)}.")
    if job.elapsed_s is None:
        return Verdict("unknown", "Completed. Without its run time it cannot be judged.")
    if not is_judged(measured, limits):
        shortest = duration(limits.min_runtime)
        return Verdict("unknown", f"{_ended(job)}. Jobs under {shortest} are too short to judge.")
    return _without_findings(measured, limits)


def fault_in_words(finding_id: str) -> str:
    """What jobs with this finding did."""
    return _FAULTS_OF_ANY.get(finding_id, f"had the finding {finding_id}")


def _on_running(measured: MeasuredJob, findings: list[Finding]) -> Verdict:
    job, state = measured.job, state_in_words(measured.job.state)
    so_far = "" if job.elapsed_s is None else f", {duration(job.elapsed_s)} so far"
    text = f"{state}{so_far}{_use_so_far(measured)}."
    if findings:
        text += f" In that time, it {_faults(findings, 'left {} idle')}."
    return Verdict("warning" if _level(findings) == "warning" else "active", text)


def _on_cut_short(job: Job, findings: list[Finding]) -> Verdict:
    level: Level = "failed" if job.state not in ("CANCELLED", "REQUEUED", "RESIZING") else "unknown"
    ending, next_step = _ending(job)
    is_ending = {"timeout", "out-of-memory"} if ran_out_of_memory(job) else {"timeout"}
    if others := [finding for finding in findings if finding.id not in is_ending]:
        is_first = job.state == "TIMEOUT" and _level(others) == "warning"
        remedy = ", so look into that before asking for more time." if is_first else f". {next_step}"
        next_step = f"It {_faults(others)}{remedy}"
    return Verdict(level, f"{ending} {next_step}".strip())


def _level(findings: list[Finding]) -> Level:
    return "warning" if any(finding.severity == "warning" for finding in findings) else "note"


def _faults(findings: list[Finding], excess: str = "was given more {} than it needed") -> str:
    """The costliest, and then all that it had too much of."""
    faults = [_FAULTS[finding.id] for finding in findings if finding.id in _FAULTS][:_MOST_FAULTS]
    resources = {finding.excess_of for finding in findings if finding.id not in _FAULTS}
    if too_much := [name for name in _RESOURCES if name in resources]:
        faults.append(excess.format(listed(too_much)))
    return ", and ".join(faults) if len(faults) == 2 and len(too_much) > 1 else listed(faults)


def _on_command(
    measured: MeasuredJob, recording: Recording, findings: list[Finding], limits: Limits
) -> Verdict:
    job = measured.job
    took = exact_duration(recording.seconds or 0)
    if job.state == UNKNOWN_STATE:
        when = f"after {took}" if recording.seconds else "before its first sample"
        return Verdict("unknown", f"The recording was cut short {when}, or is still being written.")
    if job.state != "COMPLETED":
        level: Level = "failed" if job.state == "FAILED" else "unknown"
        return Verdict(
            level, f"{state_in_words(job.state)} after {took}: {exit_in_words(job.exit_code or '')}."
        )
    if findings:
        return Verdict(_level(findings), f"Completed in {took}, but {_faults(findings, 'left {} unused')}.")
    if is_judged(measured, limits) and job.cpus and job.elapsed_s and not _lacks_gpu_use(measured):
        return Verdict("good", f"Completed in {took}, and looks healthy.")
    return Verdict("unknown", f"Completed in {took}.")


def _unstarted(job: Job) -> Verdict:
    state = state_in_words(job.state)
    if job.has_ended:
        return Verdict("unknown", f"{state} before it started.")
    return Verdict(
        "active", f"{state}: {reason_in_words(job.reason)}." if job.reason else f"{state} to start."
    )


def _use_so_far(measured: MeasuredJob) -> str:
    cpu, memory, parts = measured.cpu, measured.memory, []
    if cpu and cpu.busy is not None and measured.job.cpus:
        parts.append(f"{number(cpu.busy)} of {counted(measured.job.cpus, 'CPU')} busy")
    if memory:
        parts.append(f"a memory peak of {size_range(memory.peak, memory.at_most)}")
    return f", with {listed(parts)}" if parts else ""


def _ended(job: Job) -> str:
    state = state_in_words(job.state)
    if job.elapsed_s is None:
        return state
    return f"{state} {'in' if job.state == 'COMPLETED' else 'after'} {duration(job.elapsed_s)}"


def _ending(job: Job) -> tuple[str, str]:
    if ran_out_of_memory(job) and job.state != "OUT_OF_MEMORY":
        return f"{_ended(job)}; a step ran out of memory.", _NEXT_STEP["OUT_OF_MEMORY"]
    if job.state == "COMPLETED":
        return f"{_ended(job)}, but a step failed.", "So what it used may be less than it needs."
    cause = (
        f": {exit_in_words(job.exit_code)}"
        if job.state == "FAILED" and job.exit_code and job.exit_code != "0:0"
        else ""
    )
    return f"{_ended(job)}{cause}.", _NEXT_STEP.get(job.state, "")


def _without_findings(measured: MeasuredJob, limits: Limits) -> Verdict:
    job, cpu, memory = measured.job, measured.cpu, measured.memory
    # What a source missed cannot turn a resource that was well used into a wasted one.
    fills_cpus = cpu and job.cpus and (cpu.busy or 0) >= limits.cpu_threshold * job.cpus
    fills_memory = memory and job.memory_bytes and memory.peak >= limits.memory_threshold * job.memory_bytes
    is_vague = memory and (
        memory.is_of_one_step or (memory.assumes_tasks and memory.at_most > 1.1 * memory.peak)
    )
    # ClusterCockpit seldom knows the request, and a node's memory comes with the node.
    has_request = job.memory_bytes or (job.cockpit and job.whole_nodes)
    known = {
        "CPU": fills_cpus or (job.cpus and cpu and cpu.is_whole and cpu.busy is not None),
        "memory": fills_memory or (has_request and memory and memory.is_whole and not is_vague),
        "GPU": not _lacks_gpu_use(measured),
    }
    missing = [name for name, is_known in known.items() if not is_known]
    if missing:
        doubt = f"its {listed(missing)} use is not fully known"
        return Verdict("unknown", f"{_ended(job)}. Nothing to change was found, but {doubt}.")
    if not job.gpus and cpu and cpu.busy is not None and cpu.busy < IDLE_CPUS:
        return Verdict("note", f"{_ended(job)}. It hardly used its CPU.")
    if not job.time_limit_s and not job.verified:
        return Verdict("good", f"{_ended(job)}, and looks healthy: its CPUs and memory need no change.")
    return Verdict("good", f"{_ended(job)}, and looks healthy: nothing needs to change.")


def _lacks_gpu_use(measured: MeasuredJob) -> bool:
    job, share = measured.job, measured.gpu and measured.gpu.share
    return bool(job.gpus or count_shards(job.allocated_tres)) and not (share and share.is_whole)
