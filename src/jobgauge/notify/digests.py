"""Each user's jobs of a week or a day, in one notice."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from functools import partial

from jobgauge.analysis.findings.cost import in_words
from jobgauge.analysis.report import Report
from jobgauge.analysis.wording import counted, number, percent
from jobgauge.model.run import Run
from jobgauge.notify.context import Context
from jobgauge.notify.layout import moment_in_words
from jobgauge.notify.notice import MOST_IN_FULL, Message, Notice
from jobgauge.notify.settings import NotifySettings
from jobgauge.store.people.notices import digests_until
from jobgauge.store.queries.owned_runs import Brief, briefs_of, ended_runs, users_with_ended_runs

_DAY_S = 24 * 3600
_CPUS_PER_GPU, _GIB_PER_CPU = 32, 8  # as a report ranks its findings


def last_period(settings: NotifySettings, now: int) -> tuple[int, int]:
    """The last whole day, or week from Monday, in local time."""
    today = datetime.fromtimestamp(now - settings.settle_time).astimezone().date()
    end = today if settings.digests == "daily" else today - timedelta(today.weekday())
    start = end - timedelta(_days(settings))
    return int(datetime.combine(start, time()).timestamp()), int(datetime.combine(end, time()).timestamp())


def last_days(settings: NotifySettings, now: int) -> tuple[int, int]:
    return now - _days(settings) * _DAY_S, now - settings.settle_time


def digests_due(context: Context, channel: str, start: int, end: int) -> Iterator[Notice]:
    """No job is in two digests: each begins no sooner than the user's last one ended."""
    with context.store.database.read() as connection:
        users = users_with_ended_runs(connection, start, end) if start < end else {}
        starts = {user: digests_until(connection, channel, user, start) for user in users}
    for user, own_start in starts.items():
        if own_start < end:
            compose = partial(_message, context, user, users[user], own_start, end)
            yield Notice(f"digest {end} {user}", "digest", user, [], compose, covers_until=end)


def _days(settings: NotifySettings) -> int:
    return 1 if settings.digests == "daily" else 7


def _message(context: Context, user: str, submitted: int, start: int, end: int) -> Message | None:
    with context.store.database.read() as connection:
        ended = ended_runs(connection, user, submitted, start, end)
        stored = briefs_of(connection, user, submitted, start, end)
    runs = [run for run in ended if not context.settings.exempts(run.job)]
    if not runs:
        return None
    briefs = [(run, stored.get(run.run_id or 0) or _brief(context.report(run))) for run in runs]
    # Every run of a requeued job costs hours, but it counts as one job.
    jobs = {(run.job.cluster, run.job.job_id): (run.job, brief) for run, brief in sorted(briefs, key=_start)}
    findings = Counter(name for _, brief in jobs.values() for name in brief.findings)
    with_findings = sum(bool(brief.findings) for _, brief in jobs.values())
    states = Counter(job.state for job, _ in jobs.values())
    facts = [
        ("Jobs", ", ".join(f"{count:,} {state}" for state, count in states.most_common())),
        *_hours(briefs),
        *((name, counted(count, "job")) for name, count in findings.most_common()),
    ]
    costliest = context.as_on_pages(user, _costliest(briefs)).reports
    return Message(
        headline=f"Digest of {counted(len(jobs), 'job')}: {with_findings or 'none'} with findings",
        path="/",
        job_ids=[job_id for _, job_id in jobs],
        paragraphs=[
            f"These are your jobs that ended from {moment_in_words(start)} to {moment_in_words(end)}."
            + (" Those that cost most follow in full." if costliest else "")
        ],
        facts=facts,
        reports=costliest,
    )


def _start(pair: tuple[Run, Brief]) -> int:
    return pair[0].job.start_time or 0


def _brief(report: Report) -> Brief:
    found = report.findings
    return Brief(
        report.usage.cpu_efficiency,
        sum(finding.wasted_cpu_hours or 0 for finding in found),
        sum(finding.wasted_gpu_hours or 0 for finding in found),
        sum(finding.wasted_memory_gib_hours or 0 for finding in found),
        [finding.id for finding in found],
    )


def _hours(briefs: list[tuple[Run, Brief]]) -> Iterator[tuple[str, str]]:
    cpu_hours = [((run.job.cpus or 0) * (run.job.elapsed_s or 0) / 3600, brief) for run, brief in briefs]
    given = sum(hours for hours, _ in cpu_hours)
    measured = sum(hours for hours, brief in cpu_hours if brief.cpu_efficiency is not None)
    busy = sum(hours * (brief.cpu_efficiency or 0) for hours, brief in cpu_hours)
    whose = "" if measured == given else f" of the {number(measured)} that were measured"
    yield "CPU hours", number(given) + (f", {percent(busy / measured)} busy{whose}" if measured else "")
    if gpu_hours := sum((run.job.gpus or 0) * (run.job.elapsed_s or 0) / 3600 for run, _ in briefs):
        yield "GPU hours", number(gpu_hours)
    if wasted := in_words(
        sum(brief.cpu_hours for _, brief in briefs),
        sum(brief.gpu_hours for _, brief in briefs),
        sum(brief.memory_gib_hours for _, brief in briefs),
    ):
        yield "Wasted", wasted


def _costliest(briefs: list[tuple[Run, Brief]]) -> list[Run]:
    """One for each name, since an array's tasks and a job's repeats would say the same."""

    def cost(brief: Brief) -> float:
        return brief.cpu_hours + brief.gpu_hours * _CPUS_PER_GPU + brief.memory_gib_hours / _GIB_PER_CPU

    by_name: dict[str | None, Run] = {}
    for run, brief in sorted(briefs, key=lambda pair: -cost(pair[1])):
        if brief.findings:
            by_name.setdefault(run.job.name, run)
    return list(by_name.values())[:MOST_IN_FULL]
