"""What Slurm knows beyond the jobs that were named, where it bears on their suggestions."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from jobgauge.analysis.arrays.indices import array_of
from jobgauge.analysis.repeats.outcome import Outcome, outcome_of
from jobgauge.analysis.repeats.same_job import RECENT_S, may_have_earlier_runs
from jobgauge.analysis.report import analyse
from jobgauge.cli.sources.saved_input import tell
from jobgauge.model.job import Job
from jobgauge.model.run import Run
from jobgauge.series.block import JobSeries
from jobgauge.settings import Settings
from jobgauge.slurm.asking import related
from jobgauge.slurm.asking.commands import SlurmError

# A cluster without accounting, or a release before 21.08, would say so with every report.
_LASTING_CAUSES = ("accounting storage is disabled", "SubmitLine")


def related_in_slurm(
    asked: Sequence[tuple[Job, Outcome]],
    whole_arrays: Collection[str],
    settings: Settings,
    cluster: str | None,
) -> list[Outcome]:
    """In one call. A task's siblings come first, since they share its script."""
    ended = [(job, run) for job, run in asked if job.verified and run.started and run.is_over]
    parts = {
        number: job
        for job, run in ended
        if run.suggestion.sbatch and (number := array_of(run.job_id)) and number not in whole_arrays
    }
    repeated = [
        job
        for job, run in ended
        if may_have_earlier_runs(run) and related.can_be_looked_for(job)
        if array_of(run.job_id) in (None, *whole_arrays)
    ]
    try:
        if parts:
            found = related.tasks_of(parts, cluster, settings.slurm_timeout)
        elif repeated:
            found = related.namesakes_of(repeated, RECENT_S, cluster, settings.slurm_timeout)
        else:
            return []
    except SlurmError as error:
        if not any(cause in str(error) for cause in _LASTING_CAUSES):
            tell(f"{'other tasks' if parts else 'earlier runs'} do not inform the suggestion, since {error}")
        return []
    known = {(job.job_id, job.submit_time) for job, _ in asked}
    named = {(job.name, job.partition): job for job, _ in ended}
    return [
        _outcome(job, named.get((job.name, job.partition)), settings)
        for job in found
        if (job.job_id, job.submit_time) not in known
    ]


def _outcome(job: Job, like: Job | None, settings: Settings) -> Outcome:
    if like:  # or a request could rise beyond what the partition allows
        job = replace(job, threads_per_core=like.threads_per_core, site=like.site)
    return outcome_of(analyse(Run.first_seen(job), JobSeries(), settings), job, settings)
