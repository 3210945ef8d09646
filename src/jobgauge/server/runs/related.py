"""Reports and arrays' summaries, in the light of the related runs that a viewer may see."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import msgspec

from jobgauge.analysis.arrays.indices import array_of
from jobgauge.analysis.arrays.summary import ArraySummary
from jobgauge.analysis.arrays.tasks import arrays_in
from jobgauge.analysis.repeats import same_job
from jobgauge.analysis.repeats.outcome import Outcome, outcome_of
from jobgauge.analysis.repeats.together import Together, seen_together, summarise_array
from jobgauge.analysis.report import Report, analyse
from jobgauge.model.job import Job, is_job_id
from jobgauge.model.run import Run
from jobgauge.server.runs.at_hand import series_of_unsummarised
from jobgauge.server.site import Site
from jobgauge.store.access import Identity
from jobgauge.store.queries import related

MOST_TASKS = 50_000
_MOST_EARLIER_TASKS = 2000
_MOST_JOBS_WITH_HISTORY = 20  # of one answer, which has more only where a job was requeued that often
_RUNS_PER_QUERY = 500
_DECODER = msgspec.json.Decoder(Outcome)


def informed(
    site: Site, viewer: Identity, analysed: Sequence[tuple[Report, Job]], whole_array: str | None = None
) -> Together:
    """`whole_array` is an id that names none but these. If it is an array's, that is summed up."""
    pairs = [(report, outcome_of(report, job, site.limits)) for report, job in analysed]
    own = [outcome for _, outcome in pairs]
    advised = {array_of(run.job_id) for run in own if run.suggestion.sbatch} - {whole_array}
    siblings = [task for number in advised if number for task in _tasks(site, viewer, number)]
    jobs = [run for run in own if run.started and run.is_over and not array_of(run.job_id)]
    submissions = [same_job.Submission.of(run) for run in jobs[-_MOST_JOBS_WITH_HISTORY:]]
    tasks = [run for run in own if array_of(run.job_id) == whole_array]
    submissions += [array.submission for array in arrays_in((*tasks, *siblings))]
    reports, arrays = seen_together(pairs, (*siblings, *_earlier(site, viewer, submissions)))
    return Together(reports, [array for array in arrays if array.job_id == whole_array])


def array_summaries(site: Site, viewer: Identity, number: str) -> list[ArraySummary]:
    """From stored summaries. One for each cluster that has an array of this number, if it is one."""
    if not (is_job_id(number) and number.isdecimal()):
        return []
    return [
        summarise_array(array, list(_earlier(site, viewer, [array.submission])))
        for array in arrays_in(_tasks(site, viewer, number))
        if array.task_count > 1
    ]


def _tasks(site: Site, viewer: Identity, number: str) -> list[Outcome]:
    found = related.tasks_of(site.store.database, viewer, int(number), MOST_TASKS + 1)
    return _outcomes(site, viewer, found) if len(found) <= MOST_TASKS else []


def _earlier(site: Site, viewer: Identity, submissions: Iterable[same_job.Submission]) -> Iterator[Outcome]:
    for run, tasks, submit_time in submissions:
        if not (same_job.may_have_earlier_runs(run) and run.user and run.name and submit_time):
            continue
        is_array = bool(array_of(run.job_id))
        times = submit_time - same_job.RECENT_S, submit_time
        same = related.SameJob(
            run.cluster,
            run.user,
            run.name,
            run.partition,
            is_array,
            run.nodes,
            same_job.similar_cpus(run),
            times,
        )
        limit = _MOST_EARLIER_TASKS + len(tasks) if is_array else same_job.MOST_LOOKED_AT
        yield from _outcomes(site, viewer, related.earlier_runs(site.store.database, viewer, same, limit))


def _outcomes(site: Site, viewer: Identity, found: list[related.RelatedRun]) -> list[Outcome]:
    outcomes = {run.run_id: _stored(run) for run in found}
    missing = [run_id for run_id, outcome in outcomes.items() if outcome is None]
    for start in range(0, len(missing), _RUNS_PER_QUERY):
        jobs = related.jobs_of(site.store.database, viewer, missing[start : start + _RUNS_PER_QUERY])
        series_of = series_of_unsummarised(site.store, jobs)
        for run_id, job in jobs.items():
            outcomes[run_id] = outcome_of(
                analyse(Run.first_seen(job), series_of(run_id), site.limits), job, site.limits
            )
    return list(filter(None, outcomes.values()))


def _stored(run: related.RelatedRun) -> Outcome | None:
    with suppress(msgspec.DecodeError):  # another release may have made it
        outcome = _DECODER.decode(run.outcome) if run.outcome else None
        if outcome and (outcome.job_id, outcome.state) == (run.job_id, run.state):
            return outcome
    return None
