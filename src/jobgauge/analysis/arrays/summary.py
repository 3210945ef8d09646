"""The one summary of an array that every output renders. Its fields are the keys of its JSON."""

from collections import Counter
from dataclasses import dataclass

from jobgauge.analysis.arrays.distributions import Distribution, distributions_of
from jobgauge.analysis.arrays.failures import Failure, failures_of, has_failed
from jobgauge.analysis.arrays.indices import index_list
from jobgauge.analysis.arrays.outliers import Outliers, outliers_of
from jobgauge.analysis.arrays.tasks import Array
from jobgauge.analysis.suggestions.basis import Basis
from jobgauge.analysis.suggestions.suggestion import Suggestion
from jobgauge.model.job import UNKNOWN_STATE


@dataclass(frozen=True)
class CommonFinding:
    id: str
    title: str
    count: int


@dataclass(frozen=True)
class ArraySummary:
    job_id: str
    cluster: str | None
    user: str | None
    name: str | None
    tasks: int
    replaced_runs: int  # of tasks that were requeued
    states: dict[str, int]
    distributions: dict[str, Distribution]
    outliers: list[Outliers]
    failures: list[Failure]
    rerun: str | None
    findings: list[CommonFinding]
    suggestion: Suggestion
    suggestion_basis: Basis


def summary_of(array: Array, suggestion: Suggestion, basis: Basis) -> ArraySummary:
    usual, tasks, _ = array.submission
    states: Counter[str] = Counter()
    for task in tasks:
        states[task.state] += task.task_count
    # What a running task has used so far would pull the figures down. Output without states may hold any.
    ended = [task for task in tasks if task.started and (task.is_over or task.state == UNKNOWN_STATE)]
    failed = index_list(task.job_id for task in tasks if has_failed(task))
    titles = {name: title for task in tasks for name, title in task.findings.items()}
    findings = Counter(name for task in tasks for name in task.findings)
    return ArraySummary(
        job_id=array.job_id,
        cluster=usual.cluster,
        user=usual.user,
        name=usual.name,
        tasks=states.total(),
        replaced_runs=len(array.runs) - len(tasks),
        states=dict(states.most_common()),
        distributions=distributions_of(ended),
        outliers=list(outliers_of([task for task in tasks if task.completed])),
        failures=failures_of(tasks),
        rerun=f"--array={failed}" if failed else None,
        findings=[CommonFinding(name, titles[name], count) for name, count in findings.most_common()],
        suggestion=suggestion,
        suggestion_basis=basis,
    )
