"""The job ended long before its time limit."""

from jobgauge.analysis.findings.finding import Evidence, Finding
from jobgauge.analysis.limits import Limits
from jobgauge.analysis.measured import MeasuredJob
from jobgauge.analysis.suggestions.rounding import safe_time
from jobgauge.analysis.wording import duration, percent

_LEAST_SAVING_S = 10 * 60


def time_overrequest(measured: MeasuredJob, limits: Limits) -> Finding | None:
    job = measured.job
    if job.elapsed_s is None or not job.time_limit_s:
        return None
    share = job.elapsed_s / job.time_limit_s
    if share >= limits.time_threshold or job.time_limit_s - safe_time(job.elapsed_s) < _LEAST_SAVING_S:
        return None
    used, allowed = duration(job.elapsed_s), duration(job.time_limit_s)
    return Finding(
        id="time-overrequest",
        severity="note",
        title="More time than it needed",
        excess_of="time",
        message=f"It ran for {used} of the {allowed} allowed ({percent(share)}).",
        advice="Ask for less time: Slurm fits short jobs into gaps, so they start sooner.",
        cost="No hours, since unused time is not charged. It may have waited longer to start.",
        evidence=Evidence("accounting", {"elapsed_s": job.elapsed_s, "time_limit_s": job.time_limit_s}),
    )
