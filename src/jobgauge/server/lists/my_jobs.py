"""One user's jobs at a glance."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from jobgauge.analysis.repeats.followed import EndedRun, Saving, savings_in
from jobgauge.analysis.repeats.outcome import Outcome
from jobgauge.analysis.verdict import Verdict
from jobgauge.analysis.wording import counted
from jobgauge.model.job import ENDED_STATES, UNKNOWN_STATE
from jobgauge.model.job_query import JobQuery
from jobgauge.model.state_codes import STATE_CODES
from jobgauge.server.dashboards.choice import Choice
from jobgauge.server.dashboards.trend import Trend, trend_of
from jobgauge.server.lists.job_lists import DetailedRow, detailed_rows, listing_of
from jobgauge.server.site import Site
from jobgauge.store.access import Identity
from jobgauge.store.daily.reading import Selection
from jobgauge.store.queries.own_runs import count_standings, ended_outcomes

RECENT_DAYS, SAVING_DAYS = 7, 90
_ROWS, _MOST_RUNS_COMPARED, _SAVINGS_LISTED = 6, 1000, 5
ENDED = tuple(sorted({*ENDED_STATES, UNKNOWN_STATE}))
RUNNING = tuple(sorted(set(STATE_CODES.values()) - {*ENDED, "PENDING"}))
_DECODER = msgspec.json.Decoder(Outcome)


@dataclass(frozen=True)
class JobGroup:
    count: int
    failed: int
    with_findings: int  # of the others
    unmeasured: int
    jobs: list[DetailedRow]


@dataclass(frozen=True)
class SavedByRun:
    job_id: str
    run_id: int
    name: str | None
    advised_job_id: str
    advised_run_id: int
    resource: str
    before: float
    after: float
    hours: float


@dataclass(frozen=True)
class Saved:
    runs: int
    cpu_hours: float
    gpu_hours: float
    memory_gib_hours: float
    latest: list[SavedByRun]


@dataclass(frozen=True)
class MyJobs:
    user: str
    verdict: Verdict
    waiting: JobGroup
    running: JobGroup
    recent: JobGroup
    trend: Trend
    saved: Saved


def my_jobs(site: Site, viewer: Identity, user: str, now: int) -> MyJobs:
    with site.store.database.read() as connection:
        standings = count_standings(connection, viewer, user, now - RECENT_DAYS * 86400)
        ended = ended_outcomes(connection, viewer, user, now - SAVING_DAYS * 86400, _MOST_RUNS_COMPARED)
        trend = trend_of(connection, Selection(viewer, user=user), Choice().period)

    def group(states: tuple[str, ...], sort: str | None) -> JobGroup:
        own = [one for one in standings if one.state in states]
        failed = sum(one.runs for one in own if one.verdict_level == "failed")
        with_findings = sum(one.runs for one in own if one.has_findings and one.verdict_level != "failed")
        unmeasured = sum(one.runs for one in own if not one.is_measured)
        query = JobQuery(users=(user,), states=states, sort=sort, descending=True)
        rows = detailed_rows(listing_of(site, viewer, query, _ROWS))
        return JobGroup(sum(one.runs for one in own), failed, with_findings, unmeasured, rows)

    groups = group(("PENDING",), None), group(RUNNING, "findings"), group(ENDED, "end_time")
    return MyJobs(user, _verdict(*groups[:2]), *groups, trend, _summed(savings_in(list(_decoded(ended)))))


def _verdict(waiting: JobGroup, running: JobGroup) -> Verdict:
    """Of what can still be mended."""
    jobs = "running job" if running.count == 1 else counted(running.count, "running job")
    queue = f" {counted(waiting.count, 'job')} {'is' if waiting.count == 1 else 'are'} waiting."
    queue = queue if waiting.count else ""
    if flagged := running.with_findings:
        some = f"Your {jobs}" if flagged == running.count else f"{flagged:,} of your {jobs}"
        return Verdict("warning", f"{some} {'needs' if flagged == 1 else 'need'} a look.{queue}")
    if running.count > running.unmeasured:
        doubt = f", but the use of {running.unmeasured:,} is not measured" if running.unmeasured else ""
        return Verdict("active", f"No problem has been found with your {jobs}{doubt}.{queue}")
    if running.count:
        return Verdict("unknown", f"The use of your {jobs} has not been measured so far.{queue}")
    return Verdict("unknown", f"Nothing is running.{queue}")


def _decoded(ended: list[tuple[int, int, str]]) -> Iterator[EndedRun]:
    for run_id, end_time, outcome in ended:
        with suppress(msgspec.DecodeError):  # another release made it, and it is about to be made again
            yield EndedRun(run_id, end_time, _DECODER.decode(outcome))


def _summed(savings: list[Saving]) -> Saved:
    hours = (
        round(sum(one.hours for one in savings if one.resource == name), 6)
        for name in ("cpu", "gpu", "memory")
    )
    latest = [
        SavedByRun(
            *(later.outcome.job_id, later.run_id, later.outcome.name, advised.outcome.job_id, advised.run_id),
            *(resource, before, after, saved),
        )
        for resource, advised, later, before, after, saved in sorted(
            savings, key=lambda one: -one.later.end_time
        )[:_SAVINGS_LISTED]
    ]
    cpu, gpu, memory = hours
    return Saved(len({one.later.run_id for one in savings}), cpu, gpu, memory, latest)
