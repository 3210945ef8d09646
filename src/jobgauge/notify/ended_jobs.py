"""The report at a job's end. An array, or a job that was requeued, gets one when all of it has ended."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from jobgauge.analysis.arrays.indices import array_of
from jobgauge.analysis.arrays.summary import ArraySummary
from jobgauge.analysis.history.slurm_terms import state_in_words
from jobgauge.analysis.report import Report
from jobgauge.analysis.suggestions.suggestion import Suggestion
from jobgauge.analysis.wording import counted
from jobgauge.model.job import Job
from jobgauge.model.run import Run
from jobgauge.notify.context import Context
from jobgauge.notify.layout import job_path
from jobgauge.notify.notice import MOST_IN_FULL, Message, Notice
from jobgauge.render.array_view import view_of
from jobgauge.store.queries.owned_runs import REPORT, unreported_families, unreported_runs

_LONGEST_BACKLOG_S = 3600
_LONGEST_INTERVAL_S = 3600


def reports_due(context: Context, channel: str, since: int, now: int) -> Iterator[Notice]:
    with context.store.database.read() as connection:
        families = unreported_families(connection, channel, since)
    last_samples = {(node.cluster, node.name): node.last_sample_ms // 1000 for node in context.store.nodes()}
    for family, submitted in families.items():
        with context.store.database.read() as connection:
            runs = unreported_runs(connection, channel, family, submitted)
        if runs and all(
            _has_settled(run.job, context.settings.settle_time, last_samples, now) for run in runs
        ):
            topics = [(run.run_id or 0, REPORT) for run in runs]
            yield Notice(
                f"report {runs[0].run_id}",
                "report",
                family[2],
                topics,
                partial(_message, context, family[2], runs),
            )


def _has_settled(job: Job, settle_s: int, last_samples: dict[tuple[str, str], int], now: int) -> bool:
    """From when the follower last had news of it. An agent that is behind is waited for, for a while."""
    waited_s = now - max(job.end_time or 0, job.observed_at)
    if job.is_active or waited_s < settle_s:
        return False
    if waited_s >= settle_s + _LONGEST_BACKLOG_S or not (job.start_time and job.end_time):
        return True
    lasts = (
        max(last_samples.get((cluster, name), 0) for cluster in (job.cluster or "", "") for name in names)
        for names in ((node, node.partition(".")[0]) for node in job.node_names)
    )
    return not any(job.start_time - _LONGEST_INTERVAL_S < last < job.end_time for last in lasts)


def _message(context: Context, user: str, runs: list[Run]) -> Message | None:
    runs = [run for run in runs if not context.settings.exempts(run.job)]
    if not any(run.job.start_time for run in runs):
        return None
    reports, arrays = context.as_on_pages(user, runs, array_of(runs[0].job.job_id))
    if context.settings.reports == "findings" and not any(report.findings for report in reports):
        return None
    return _of_array(arrays[0], reports) if arrays else _of_job(reports)


def _of_job(reports: list[Report]) -> Message:
    """Several are its runs, or the parts of a heterogeneous job."""
    started = sorted((one for one in reports if one.started), key=lambda one: one.submit_time or 0)
    latest = list({report.job_id: report for report in started}.values())
    first, found = latest[0], sum(len(report.findings) for report in latest)
    earlier = len(started) - len(latest)
    return Message(
        headline=f"Job {first.job_id}: {state_in_words(first.state)}"
        + (f", with {counted(found, 'finding')}" if found else ""),
        path=job_path(first.job_id, first.run_id),
        job_ids=[report.job_id for report in latest],
        job_name=first.name,
        paragraphs=[f"Its page also has {counted(earlier, 'earlier run')}."] if earlier else [],
        reports=latest[:MOST_IN_FULL],
    )


def _of_array(array: ArraySummary, reports: list[Report]) -> Message:
    view = view_of(array)
    spreads = [
        (one.label, ", ".join(f"{name} {figure}" for name, figure in one.figures.items()))
        for one in view.histograms
    ]
    entries = [
        (entry.label, ". ".join([entry.tasks, *entry.lines]))
        for listed in view.lists.values()
        for entry in listed
    ]
    # Its findings come with their advice. One request for all tasks takes the place of its lines.
    commonest = array.findings[0].id if array.findings else None
    example = [report for report in reports if any(finding.id == commonest for finding in report.findings)][
        :1
    ]
    return Message(
        headline=f"Array {array.job_id}, {counted(array.tasks, 'task')}: {view.states}",
        path=f"/jobs/{array.job_id}",
        job_ids=list(dict.fromkeys(report.job_id for report in reports)),
        job_name=array.name,
        facts=[
            *spreads,
            *entries,
            *([("To run the failed tasks again", array.rerun)] if array.rerun else []),
        ],
        sbatch=array.suggestion.sbatch,
        notes=view.notes,
        reports=[replace(report, suggestion=Suggestion()) for report in example],
    )
