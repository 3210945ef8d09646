"""Warnings about running jobs: each finding once for each run, and one notice for an array's tasks."""

import logging
import random
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from jobgauge.analysis.findings.finding import Finding
from jobgauge.analysis.report import Report, analyse
from jobgauge.analysis.wording import counted, duration, listed
from jobgauge.model.run import Run
from jobgauge.notify.channel import MAIL
from jobgauge.notify.context import Context
from jobgauge.notify.idle_window import doubt_of
from jobgauge.notify.layout import job_path, moment_in_words
from jobgauge.notify.notice import MOST_IN_FULL, Message, Notice
from jobgauge.store.errors import ShardError
from jobgauge.store.people.notices import told_topics
from jobgauge.store.queries.owned_runs import Family, running_runs, running_with_untold

log = logging.getLogger(__name__)

# A job that has stalled leaves its GPUs idle too, under another name.
WITH_IDLE_GPUS = frozenset({"idle-gpus", "stalled"})
_THREAT = "will be cancelled"  # a topic of its own: a warning that did not say so permits nothing
_TROUBLES = {
    "near-memory-limit": "is close to its memory limit",
    "memory-growth": "is heading for its memory limit",
    "gpu-hung": "seems to hang on its GPUs",
    "stalled": "has stopped working",
    "idle-gpus": "leaves GPUs idle",
}
_FRESH_S = 600
_SIGNS_OF_LIFE = ("mem_used", "cpu_busy", "acc_utilization")
_CPU_PER_ROUND_S = 15  # then the other jobs wait for a later round
# Reading a job costs more the longer it has run, so a loop looks at it again after this share of that time.
_PAUSE_SHARE, _LONGEST_PAUSE_S = 0.02, 600


@dataclass(frozen=True)
class Alert:
    run: Run
    report: Report
    topics: tuple[str, ...]


class Watch:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._next_look: dict[int | None, float] = {}

    def alerts(self, now: int) -> Iterator[Alert]:
        settings = self._context.settings
        if not (settings.warnings or settings.cancel_idle_gpus):
            return
        with self._context.store.database.read() as connection:
            runs = [run for run in running_runs(connection) if not settings.exempts(run.job)]
            suspects = running_with_untold(connection, list(_TROUBLES))
        self._next_look = {run.run_id: self._next_look.get(run.run_id, 0) for run in runs}
        due = [run for run in runs if self._next_look[run.run_id] <= now]
        random.shuffle(due)  # or rounds from cron would always leave out the same jobs
        due.sort(key=lambda run: (run.run_id not in suspects, self._next_look[run.run_id]))
        until = time.thread_time() + _CPU_PER_ROUND_S
        for run in due:
            try:
                alert = self._alert(run, now)
            except ShardError as error:
                log.error("%s", error)
                alert = None
            except Exception:  # one job must not hold up the others
                log.exception("cannot judge job %s", run.job.job_id)
                alert = None
            pause_s = min(_LONGEST_PAUSE_S, _PAUSE_SHARE * (now - (run.job.start_time or now)))
            self._next_look[run.run_id] = now + pause_s
            if alert and alert.topics:
                yield alert
            if time.thread_time() >= until:
                return

    def _alert(self, run: Run, now: int) -> Alert | None:
        context, fresh_ms = self._context, (now - _FRESH_S) * 1000
        if prepared := context.prepared(run):
            series = context.store.part_of_series(run, _SIGNS_OF_LIFE, (fresh_ms, (now + _FRESH_S) * 1000))
        else:
            series = context.store.series_of(run)
        # Without samples of its own, a job may have ended while the follower was away.
        own = (block for metric in _SIGNS_OF_LIFE for block in series.of(metric))
        if max((block.times_ms[-1] for block in own), default=0) < fresh_ms:
            return None
        report = prepared or analyse(run, series, context.limits)
        found = [finding.id for finding in report.findings if _is_urgent(finding)]
        topics = found if context.settings.warnings else []
        if (
            context.settings.cancel_idle_gpus
            and WITH_IDLE_GPUS.intersection(found)
            and not doubt_of(context.store, run.job, now)
        ):
            topics = [*topics, _THREAT]
        return Alert(run, report, tuple(topics))


def warnings_due(context: Context, channel: str, alerts: list[Alert], now: int) -> Iterator[Notice]:
    families: dict[Family, list[Alert]] = defaultdict(list)
    with context.store.database.read() as connection:
        for alert in sorted(alerts, key=lambda alert: alert.run.run_id or 0):
            job, told = alert.run.job, told_topics(connection, channel, alert.run.run_id or 0)
            if channel != MAIL:  # only a mail reaches the owner
                told.add(_THREAT)
            if new := tuple(topic for topic in alert.topics if topic not in told):
                families[job.cluster, job.base_id or 0, job.user or ""].append(replace(alert, topics=new))
    for (_, _, user), same in families.items():
        threatened = [alert for alert in same if _THREAT in alert.topics]
        for group in filter(None, (threatened, [alert for alert in same if _THREAT not in alert.topics])):
            yield Notice(
                f"warning {group[0].run.run_id} {group[0].topics[0]}",
                "warning",
                user,
                [(alert.run.run_id or 0, topic) for alert in group for topic in alert.topics],
                partial(_message, context, group, now),
                threatened=[alert.run for alert in group if group is threatened],
            )


def _is_urgent(finding: Finding) -> bool:
    return finding.id in _TROUBLES and finding.severity == "warning"


def _message(context: Context, alerts: list[Alert], now: int) -> Message:
    first, job_ids = alerts[0].report, [alert.report.job_id for alert in alerts]
    topics = {topic for alert in alerts for topic in alert.topics}
    paragraphs = [f"This is about {listed(job_ids)}."] if len(alerts) > 1 else []
    if _THREAT in topics:
        grace_s = context.settings.cancel_grace
        trouble = f"leaves its GPUs idle, and will be cancelled in {duration(grace_s)}"
        paragraphs.append(
            f"A job whose GPUs all stay idle until {moment_in_words(now + grace_s)} will be cancelled, "
            "so that others can use them. Any work on one of its GPUs keeps it running."
        )
    else:
        trouble = listed([words for topic, words in _TROUBLES.items() if topic in topics])
    base_id = alerts[0].run.job.base_id
    others = f", like {counted(len(alerts) - 1, 'other task')}," if len(alerts) > 1 else ""
    return Message(
        headline=f"Job {first.job_id}{others} {trouble}",
        path=f"/jobs/{base_id}" if others else job_path(first.job_id, first.run_id),
        job_ids=job_ids,
        job_name=first.name,
        paragraphs=paragraphs,
        reports=[
            replace(alert.report, findings=list(filter(_is_urgent, alert.report.findings)))
            for alert in alerts[:MOST_IN_FULL]
        ],
    )
