"""The time limit to ask for next time."""

from jobgauge.analysis.suggestions.fewer_cpus import SLOWER_RUN_HEADROOM, FewerCpus
from jobgauge.analysis.suggestions.rounding import round_time, safe_time
from jobgauge.model.job import Job

_AFTER_A_TIMEOUT = 2  # how much work was left is unknown


def less_time(job: Job, cpus: FewerCpus | None) -> int | None:
    slower = round_time(cpus.longest_run_s * SLOWER_RUN_HEADROOM) if cpus else 0
    time_limit = max(safe_time(job.elapsed_s or 0), slower)
    return time_limit if time_limit < (job.time_limit_s or 0) else None


def more_time(job: Job) -> int | None:
    """None if its partition allows no more."""
    had = job.time_limit_s or job.elapsed_s
    if not had:
        return None
    wanted = round_time(_AFTER_A_TIMEOUT * had)
    time_limit = min(wanted, (job.site and job.site.longest_time_s) or wanted)
    return time_limit if time_limit > had else None
