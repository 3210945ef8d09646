"""Why a figure is missing, and what would give it."""

from jobgauge.analysis import command
from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.usage.coverage import has_started, lacks_main_steps, ran_out_of_memory
from jobgauge.analysis.usage.gpu import has_gpu_figures
from jobgauge.analysis.usage.gpu_kinds import count_shards, has_only_mig
from jobgauge.analysis.usage.origin import CPU_SHARES, doubts_of
from jobgauge.analysis.usage.steps import is_timed, launched_steps
from jobgauge.analysis.usage.unmeasured import UNREPORTED, unmeasured_in
from jobgauge.analysis.wording import listed
from jobgauge.model.catalogue import NOT_MEASURED
from jobgauge.model.job import UNKNOWN_STATE, UNNAMED_STEP, Job, is_job_id
from jobgauge.series.block import JobSeries

_NOT_STATED = "the saved text does not state it"
_STEPS_LEFT_OUT = "the steps that did its work are not in the output"
_METRICS_BEHIND = {
    "cpu_seconds": CPU_SHARES,
    "memory_peak_bytes": ("mem_used",),
    "gpu_efficiency": ("acc_utilization",),
}
_SAMPLING_S = 30  # Slurm's default interval
_SSTAT = "sstat -a -P -o JobID,NTasks,MaxRSS,TRESUsageInTot,TRESUsageInMax -j"


def why_not_measured(measured: MeasuredJob, series: JobSeries) -> dict[str, str]:
    """By the figure's key in the report's usage."""
    job, gpu, reasons = measured.job, measured.gpu, {}
    if job.recording:
        return _lacking_of_command(measured, series)
    if measured.cpu is None:
        reasons["cpu_seconds"] = _why_no_usage(job, series)
    if measured.memory is None:
        reasons["memory_peak_bytes"] = _why_no_memory(measured) or _why_no_usage(job, series)
    if not (gpu and gpu.share) and (
        job.gpus or (gpu and gpu.memory_peak) or count_shards(job.allocated_tres)
    ):
        reasons["gpu_efficiency"] = _why_no_gpu_use(job, series)
    if has_started(job) is not False:
        if job.elapsed_s is None:
            reasons["time_efficiency"] = "Slurm has not said how long it ran" if job.verified else _NOT_STATED
        elif not job.time_limit_s:
            # Saved output without the column and UNLIMITED read the same.
            reasons["time_efficiency"] = (
                "it has no limit" if job.verified else "the saved text gives no limit"
            )
    return _in_cockpits_terms(job, series, reasons) if job.cockpit and not job.verified else reasons


def _in_cockpits_terms(job: Job, series: JobSeries, reasons: dict[str, str]) -> dict[str, str]:
    """Such a job came from an archive or from the Slurm adapter, and not from saved text."""
    doubts = unmeasured_in(series, job).not_measured | doubts_of(job) if series.blocks else {}
    told = {}
    for key, metrics in _METRICS_BEHIND.items():
        if key not in reasons or has_started(job) is False:
            continue
        causes = [doubts[name] for name in metrics if doubts.get(name, UNREPORTED) != UNREPORTED]
        if any(map(series.at_any_scope, metrics)):
            causes.append("its series cover too few of its nodes, or the number of its CPUs is unknown")
        told[key] = next(iter(causes), "the archive lacks it" if job.is_archived else "no collector sent it")
    if "time_efficiency" in reasons and job.elapsed_s is not None:
        told["time_efficiency"] = "its limit is not known"
    return reasons | told


def hints_for(measured: MeasuredJob) -> list[str]:
    """What would give a fuller report."""
    job, hints = measured.job, []
    lacks_usage = measured.cpu is None or measured.memory is None
    if has_started(job) is False or job.recording or (job.is_archived and not job.verified):
        return []
    if job.verified or job.cockpit:
        return ["jobgauge agent on the nodes measures every job, also while it runs."] if lacks_usage else []
    if columns := _lacking_columns(measured):
        noun = "column" if len(columns) == 1 else "columns"
        has_steps = any(step.step_id != UNNAMED_STEP for step in job.steps)
        steps = ", without -X" if "MaxRSS" in columns and not has_steps else ""
        hints.append(f"For more, give sacct's output with the {noun} {listed(columns)}{steps}.")
    if job.is_active and lacks_usage:
        job_id = job.raw_id or (job.job_id if is_job_id(job.job_id) else "ID")
        hints.append(f"For its use so far: {_SSTAT} {job_id}")
    return hints


def _lacking_of_command(measured: MeasuredJob, series: JobSeries) -> dict[str, str]:
    figures = {"cpu_seconds": measured.cpu, "memory_peak_bytes": measured.memory}
    reasons = {key: command.CUT_SHORT for key, figure in figures.items() if figure is None}
    if measured.job.gpus and not (measured.gpu and measured.gpu.share):
        reasons["gpu_efficiency"] = _why_no_gpu_use(measured.job, series)
    return reasons


def _lacking_columns(measured: MeasuredJob) -> list[str]:
    job, memory, launched = measured.job, measured.memory, launched_steps(measured.job)
    is_final = not job.is_active  # until then, sacct has no usage
    lacks_gpu_use = bool(job.gpus) and measured.gpu is None
    lacks_memory = memory.is_of_one_step if memory else _why_no_memory(measured) is None
    is_vague = memory is not None and memory.source == "accounting"
    is_untimed = is_final and is_vague and len(launched) > 1 and not all(map(is_timed, launched))
    lacks = {
        "State": job.state == UNKNOWN_STATE,
        "Elapsed": job.elapsed_s is None,
        "Timelimit": not job.time_limit_s,
        "AllocTRES": not (job.cpus and job.memory_bytes and job.nodes),
        "TotalCPU": is_final and measured.cpu is None,
        "MaxRSS": is_final and lacks_memory,
        "NTasks": is_final and (lacks_memory or (is_vague and not all(s.tasks for s in launched))),
        "Start": is_untimed,
        "End": is_untimed,
        "TRESUsageInTot": is_final and lacks_gpu_use,
    }
    return [column for column, is_lacking in lacks.items() if is_lacking]


def _why_no_memory(measured: MeasuredJob) -> str | None:
    """A cause that no further column would mend."""
    job = measured.job
    if lacks_main_steps(job):
        return _STEPS_LEFT_OUT
    # Without any figure, the output may just lack the columns.
    if not (job.verified or any(step.cpu_seconds or step.largest_task_memory_bytes for step in job.steps)):
        return None
    if ran_out_of_memory(job):
        return "it ran out of memory, and no sample shows its peak"
    is_brief = job.has_ended and job.steps and job.elapsed_s is not None and job.elapsed_s < _SAMPLING_S
    return "it may have ended before Slurm took a sample" if is_brief else None


def _why_no_usage(job: Job, series: JobSeries) -> str:
    if has_started(job) is False:
        return "the job has not started" if job.is_active else "the job never started"
    sampled = {block.key.node for block in series.of("cpu_time") + series.of("mem_peak")}
    if 0 < len(sampled) < (job.nodes or 1):
        return f"agents saw only {len(sampled)} of its {job.nodes} nodes"
    if not job.verified:
        return _NOT_STATED
    if job.is_active:
        return "no agent or sstat has reported it yet"
    return "neither an agent nor Slurm's accounting recorded it"


def _why_no_gpu_use(job: Job, series: JobSeries) -> str:
    if has_started(job) is False:
        return _why_no_usage(job, series)
    if has_only_mig(job.allocated_tres):
        return "a MIG slice has no figure for it"
    if not job.gpus:
        is_shared = count_shards(job.allocated_tres)
        return "other jobs may use the same GPU" if is_shared else "the number of GPUs is unknown"
    has_reason = any("acc_utilization" in block.ids for block in series.at_any_scope(NOT_MEASURED))
    if has_reason and (reason := unmeasured_in(series, job).not_measured.get("acc_utilization")):
        return reason
    if any(step.step_id != "extern" and has_gpu_figures(step) for step in job.steps):
        if lacks_main_steps(job):
            return _STEPS_LEFT_OUT
        return "Slurm recorded none: no GPU was used, or the site does not gather it"
    return "no source gives GPU use"
