"""Reports in the light of each other: a suggestion fits a task's whole array, and a job's earlier runs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from jobgauge.analysis.arrays.indices import array_of
from jobgauge.analysis.arrays.summary import ArraySummary, summary_of
from jobgauge.analysis.arrays.tasks import Array, arrays_in
from jobgauge.analysis.repeats import explain
from jobgauge.analysis.repeats.outcome import Outcome
from jobgauge.analysis.repeats.same_job import History, Submission
from jobgauge.analysis.repeats.savings import with_savings
from jobgauge.analysis.repeats.shared_request import shared_request
from jobgauge.analysis.report import Report
from jobgauge.analysis.suggestions.basis import Basis
from jobgauge.analysis.suggestions.suggestion import Suggestion


class Together(NamedTuple):
    reports: list[Report]
    arrays: list[ArraySummary]


def seen_together(analysed: Sequence[tuple[Report, Outcome]], others: Iterable[Outcome] = ()) -> Together:
    """`others` inform the reports, and may repeat them. An array is summed up if no task is among those."""
    own = [outcome for _, outcome in analysed]
    known = set(map(_run_of, own))
    more = list({_run_of(run): run for run in others if _run_of(run) not in known}.values())
    arrays = list(arrays_in((*own, *more)))
    history = _history((*own, *more), arrays)
    places = {id(outcome): place for place, outcome in enumerate(own)}
    reports = [_informed(report, outcome, history) for report, outcome in analysed]
    summaries = []
    for array in arrays:
        reported = [places[id(run)] for run in array.runs if id(run) in places]
        if not reported or array.task_count == 1:
            continue
        suggestion, shared = _request_of(array, history)
        of_task = explain.of_task(array.job_id, array.task_count, shared, has_lines=bool(suggestion.sbatch))
        for place in reported:
            if own[place].suggestion.sbatch:
                for_task = with_savings(suggestion, [own[place]])
                reports[place] = replace(reports[place], suggestion=for_task, suggestion_basis=of_task)
        if len(reported) == len(array.runs):
            summaries.append(summary_of(array, suggestion, shared))
    return Together(reports, summaries)


def summarise_array(array: Array, others: Sequence[Outcome]) -> ArraySummary:
    """For a page, which needs no report on each task."""
    return summary_of(array, *_request_of(array, _history(others, arrays_in(others))))


def _run_of(run: Outcome) -> tuple[object, ...]:
    return run.cluster, run.job_id, run.submit_time, run.is_command


def _history(runs: Iterable[Outcome], arrays: Iterable[Array]) -> History:
    jobs = (Submission.of(run) for run in runs if not array_of(run.job_id))
    return History((*jobs, *(array.submission for array in arrays)))


def _request_of(array: Array, history: History) -> tuple[Suggestion, Basis]:
    tasks, earlier = array.submission.runs, history.before(array.submission)
    request = shared_request(array.submission, earlier)
    return with_savings(request.suggestion, tasks), explain.of_array(tasks, earlier, request)


def _informed(report: Report, run: Outcome, history: History) -> Report:
    if not (run.started and run.is_over) or array_of(run.job_id):
        return report
    submission = Submission.of(run)
    if not (earlier := history.before(submission)):
        return report
    request = shared_request(submission, earlier)
    if not run.suggestion.sbatch and not request.suggestion.sbatch:
        return report
    is_same = request.suggestion.sbatch == run.suggestion.sbatch
    return replace(
        report,
        suggestion=run.suggestion if is_same else with_savings(request.suggestion, [run]),
        suggestion_basis=explain.of_job(run, earlier, request),
    )
